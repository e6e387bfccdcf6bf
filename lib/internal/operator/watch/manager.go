// Package watch keeps the snapshots of hookset-operator's bindings. It implements shell-operator's KubeEventsManager
// on client-go's Reflector, the part of an informer that lists and watches.
//
// All bindings with the same resource, namespace and selectors share one store, which holds each object once, as
// JSON text. A binding's monitor has a view of each store that it needs, and a view holds the results of its filter.
package watch

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	kubeclient "github.com/flant/kube-client/client"
	"github.com/flant/shell-operator/pkg/hook/types"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Options are what a Manager works with.
type Options struct {
	// Kinds resolves a binding's kind, and Server answers in JSON.
	Kinds    *kubeclient.Client
	Server   rest.Interface
	Bindings []types.OnKubernetesEventConfig
	Metrics  metricsstorage.Storage
	Logger   *log.Logger
}

// A Manager cannot be used again after Stop.
type Manager struct {
	Options
	events          chan eventtypes.KubeEvent
	failuresChanged chan struct{}
	ctx             context.Context
	stop            context.CancelFunc
	running         sync.WaitGroup

	mutex    sync.Mutex
	monitors map[string]*monitor
	stores   map[schema.GroupResource]map[source]*store
}

var _ kubeevents.KubeEventsManager = (*Manager)(nil)

// NewManager starts no watch yet.
func NewManager(options Options) *Manager {
	m := &Manager{
		Options: options, events: make(chan eventtypes.KubeEvent), failuresChanged: make(chan struct{}, 1),
		monitors: map[string]*monitor{}, stores: map[schema.GroupResource]map[source]*store{},
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	return m
}

// AddMonitor starts a binding's watches, and returns once it has their first lists.
func (m *Manager) AddMonitor(config *kubeevents.MonitorConfig) error {
	added := newMonitor(m, config)
	if err := added.CreateInformers(); err != nil {
		added.Stop()
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.monitors[config.Metadata.MonitorId] = added
	return nil
}

func (m *Manager) monitor(id string) *monitor {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.monitors[id]
}

// HasMonitor reports whether a binding has its first lists.
func (m *Manager) HasMonitor(id string) bool { return m.monitor(id) != nil }

// GetMonitor returns nil unless HasMonitor.
func (m *Manager) GetMonitor(id string) kubeevents.Monitor {
	if found := m.monitor(id); found != nil {
		return found
	}
	return nil
}

// StartMonitor has a binding follow the labels of namespaces.
func (m *Manager) StartMonitor(id string) { m.monitor(id).Start(m.ctx) }

// StopMonitor ends those of a binding's watches that no other binding shares.
func (m *Manager) StopMonitor(id string) error {
	m.mutex.Lock()
	stopped := m.monitors[id]
	delete(m.monitors, id)
	m.mutex.Unlock()
	if stopped != nil {
		stopped.Stop()
	}
	return nil
}

// Ch gives the events. The FilterResult of an event's object is an *Item.
func (m *Manager) Ch() chan eventtypes.KubeEvent { return m.events }

// WithMetricStorage replaces that of the Options.
func (m *Manager) WithMetricStorage(storage metricsstorage.Storage) { m.Metrics = storage }

// MetricStorage returns that of the Options.
func (m *Manager) MetricStorage() metricsstorage.Storage { return m.Metrics }

// Stop ends all watches.
func (m *Manager) Stop() { m.stop() }

// Wait returns when they have ended.
func (m *Manager) Wait() { m.running.Wait() }

// acquire returns the store of a source, which watches until each who has acquired it has released it.
func (m *Manager) acquire(from source) *store {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	resource := from.resource.GroupResource()
	if m.stores[resource] == nil {
		m.stores[resource] = map[source]*store{}
	}
	s := m.stores[resource][from]
	if s == nil {
		s = startStore(m, from)
		m.stores[resource][from] = s
	}
	s.users++
	return s
}

func (m *Manager) release(s *store) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	s.users--
	if s.users == 0 {
		s.stop()
		delete(m.stores[s.resource.GroupResource()], s.source)
	}
}

func (m *Manager) storesOf(resource schema.GroupResource) []*store {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Collect(maps.Values(m.stores[resource]))
}

// IsCurrent reports whether a binding's snapshot has the versions that new lists give.
func (m *Manager) IsCurrent(config *kubeevents.MonitorConfig) bool {
	fresh, watching := NewManager(m.Options), m.monitor(config.Metadata.MonitorId)
	defer fresh.Stop()
	return watching != nil && fresh.AddMonitor(config) == nil &&
		slices.EqualFunc(watching.items(), fresh.Items(config.Metadata.MonitorId), func(a, b *Item) bool { return a.UID == b.UID && a.Version == b.Version })
}
