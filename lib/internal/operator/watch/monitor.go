package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/flant/shell-operator/pkg/hook/types"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/flant/shell-operator/pkg/metrics"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/jq"
)

// A monitor serves one binding.
type monitor struct {
	manager  *Manager
	config   *kubeevents.MonitorConfig
	filter   jq.Filter
	hasGroup bool
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	// sources are those of the binding, without a namespace.
	sources []source
	// namespaces is nil unless the binding chooses them by their labels.
	namespaces *namespaces

	// mutex is never held while a store's is taken.
	mutex sync.Mutex
	// views are by namespace.
	views                map[string][]*view
	sinceStart, sinceAsk kubeevents.CachedObjectsInfo

	events eventQueue
}

func newMonitor(m *Manager, config *kubeevents.MonitorConfig) *monitor {
	mon := &monitor{manager: m, config: config, filter: jq.Compile(config.JqFilter), views: map[string][]*view{}}
	mon.hasGroup = slices.ContainsFunc(m.Bindings, func(b types.OnKubernetesEventConfig) bool { return b.Monitor == config && b.Group != "" })
	mon.ctx, mon.stop = context.WithCancel(m.ctx)
	return mon
}

// CreateInformers returns once each watch has its first list.
func (m *monitor) CreateInformers() (err error) {
	if m.config.Kind == "" && m.config.ApiVersion == "" {
		return nil
	}
	if m.sources, err = m.findSources(); err != nil {
		return err
	}
	names := []string{""}
	switch scope := m.config.NamespaceSelector; {
	case scope != nil && scope.LabelSelector != nil:
		if m.namespaces, err = watchNamespaces(m.ctx, m.manager, scope.LabelSelector); err != nil {
			return fmt.Errorf("list the namespaces: %w", err)
		}
		names = m.namespaces.names()
	case scope != nil && scope.NameSelector != nil && len(scope.NameSelector.MatchNames) > 0:
		names = slices.Compact(slices.Sorted(slices.Values(scope.NameSelector.MatchNames)))
	}
	var views []*view
	for _, namespace := range names {
		views = append(views, m.open(namespace)...)
	}
	for _, v := range views {
		if err = v.store.awaitFirstList(m.ctx); err == nil {
			err = v.fill()
		}
		if err != nil {
			return fmt.Errorf("load existing objects: %w", err)
		}
	}
	return nil
}

func (m *monitor) findSources() (sources []source, _ error) {
	config := m.config
	resource, err := m.manager.Kinds.APIResource(config.ApiVersion, config.Kind)
	if err != nil {
		return nil, fmt.Errorf("%s: Possibly CRD is not created: %w", config.Metadata.DebugName, err)
	}
	all := source{resource: schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name}, kind: resource.Kind}
	if all.labelSelector, err = kubeevents.FormatLabelSelector(config.LabelSelector); err != nil {
		return nil, fmt.Errorf("format label selector: %w", err)
	}
	if all.fieldSelector, err = kubeevents.FormatFieldSelector(config.FieldSelector); err != nil {
		return nil, fmt.Errorf("format field selector: %w", err)
	}
	if config.NameSelector == nil || len(config.NameSelector.MatchNames) == 0 || slices.Contains(config.NameSelector.MatchNames, "") {
		return []source{all}, nil
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(config.NameSelector.MatchNames))) {
		sources = append(sources, all.named(name))
	}
	return sources, nil
}

// open starts the watches in one namespace. Their views are still empty.
func (m *monitor) open(namespace string) (views []*view) {
	for _, from := range m.sources {
		from.namespace = namespace
		views = append(views, &view{monitor: m, store: m.manager.acquire(from)})
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.views[namespace] = views
	return views
}

func (m *monitor) close(namespace string) {
	m.mutex.Lock()
	views := m.views[namespace]
	delete(m.views, namespace)
	m.mutex.Unlock()
	for _, v := range views {
		v.close()
	}
}

func (m *monitor) openViews() map[string][]*view {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return maps.Clone(m.views)
}

func (m *monitor) Start(context.Context) {
	if m.namespaces != nil {
		m.running.Go(m.followNamespaces)
	}
}

func (m *monitor) Stop() {
	m.stop()
	m.Wait()
	for namespace := range m.openViews() {
		m.close(namespace)
	}
	if m.namespaces != nil {
		m.namespaces.close()
	}
}

func (m *monitor) Wait() { m.running.Wait() }

func (m *monitor) GetConfig() *kubeevents.MonitorConfig { return m.config }

// Items returns a binding's snapshot, which is empty unless HasMonitor.
func (m *Manager) Items(id string) []*Item {
	if found := m.monitor(id); found != nil {
		return found.items()
	}
	return nil
}

func (m *monitor) items() (items []*Item) {
	for _, views := range m.openViews() {
		for _, v := range views {
			items = v.appendItems(items)
		}
	}
	m.sort(items)
	return items
}

// Snapshot is for the command "hook snapshot". A run takes the Items, whose text it only copies.
func (m *monitor) Snapshot() []eventtypes.ObjectAndFilterResult {
	snapshot := []eventtypes.ObjectAndFilterResult{}
	for _, item := range m.items() {
		result, object, _ := item.JSON() // the filter has succeeded on this very object
		shown := eventtypes.ObjectAndFilterResult{Object: &unstructured.Unstructured{}}
		if result != "" {
			shown.Metadata.JqFilter = m.config.JqFilter
			shown.FilterResult = result
		}
		if numbers.Unmarshal([]byte(object), &shown.Object.Object) != nil {
			shown.RemoveFullObject()
		}
		snapshot = append(snapshot, shown)
	}
	return snapshot
}

func (m *monitor) SnapshotOperations() (sinceStart, sinceAsk *kubeevents.CachedObjectsInfo) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	sinceStart, sinceAsk = new(m.sinceStart), new(m.sinceAsk)
	m.sinceAsk = kubeevents.CachedObjectsInfo{}
	return sinceStart, sinceAsk
}

// count takes an event, or none, and the number of objects that the snapshot has gained.
func (m *monitor) count(event eventtypes.WatchEventType, gained int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, info := range []*kubeevents.CachedObjectsInfo{&m.sinceStart, &m.sinceAsk} {
		switch event {
		case eventtypes.WatchEventAdded:
			info.Added++
		case eventtypes.WatchEventModified:
			info.Modified++
		case eventtypes.WatchEventDeleted:
			info.Deleted++
		}
	}
	if gained != 0 {
		m.sinceStart.Count += uint64(gained)
		m.manager.Metrics.GaugeSet(metrics.KubeSnapshotObjects, float64(m.sinceStart.Count), m.config.Metadata.MetricLabels)
	}
}

func (m *monitor) observe(histogram string, began time.Time) {
	m.manager.Metrics.HistogramObserve(histogram, time.Since(began).Seconds(), m.config.Metadata.MetricLabels, nil)
}
