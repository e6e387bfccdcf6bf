package watch

import (
	"slices"
	"sync"
	"sync/atomic"

	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
)

// An eventQueue holds a binding's events back until its Synchronization has run.
type eventQueue struct {
	mutex     sync.Mutex
	isEnabled bool
	held      []eventtypes.KubeEvent
	// hasRunAhead is set from an event until the hook's next run. The run of a group needs no second event, since it gets only snapshots.
	hasRunAhead atomic.Bool
}

func (m *monitor) emit(eventType eventtypes.WatchEventType, item *Item) {
	if m.ctx.Err() != nil || !slices.Contains(m.config.EventTypes, eventType) || m.hasGroup && m.events.hasRunAhead.Swap(true) {
		return
	}
	event := eventtypes.KubeEvent{
		MonitorId: m.config.Metadata.MonitorId, Type: eventtypes.TypeEvent,
		WatchEvents: []eventtypes.WatchEventType{eventType}, Objects: []eventtypes.ObjectAndFilterResult{{FilterResult: item}},
	}
	m.events.mutex.Lock()
	defer m.events.mutex.Unlock()
	if m.events.isEnabled {
		m.send(event)
	} else {
		m.events.held = append(m.events.held, event)
	}
}

func (m *monitor) send(event eventtypes.KubeEvent) {
	select {
	case m.manager.events <- event:
	case <-m.ctx.Done():
	}
}

func (m *monitor) EnableKubeEventCb() {
	m.events.mutex.Lock()
	defer m.events.mutex.Unlock()
	m.events.isEnabled = true
	for _, event := range m.events.held {
		m.send(event)
	}
	m.events.held = nil
}

// BeginRun must be called for each of a hook's bindings before a run takes its snapshots.
// A Synchronization shows the result of all events so far, so those are dropped.
func (m *Manager) BeginRun(id string, isSynchronization bool) {
	found := m.monitor(id)
	if found == nil {
		return
	}
	if isSynchronization {
		found.events.mutex.Lock()
		found.events.held = nil
		found.events.mutex.Unlock()
	}
	found.events.hasRunAhead.Store(false)
}
