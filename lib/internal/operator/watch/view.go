package watch

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/flant/shell-operator/pkg/metrics"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
)

// A view is one store as one binding sees it.
type view struct {
	monitor *monitor
	store   *store
	// items are in the order of a snapshot, which spares each run most of the sorting.
	items []*Item
	// unfiltered has the objects on whose newest version the filter fails.
	unfiltered map[types.NamespacedName]bool
}

func (v *view) find(key types.NamespacedName) (index int, isFound bool) {
	return slices.BinarySearchFunc(v.items, key, func(item *Item, key types.NamespacedName) int { return v.monitor.compare(item.NamespacedName, key) })
}

// fill has the view follow its store, with no events for the objects that are there.
func (v *view) fill() error {
	v.store.mutex.Lock()
	defer v.store.mutex.Unlock()
	objects := v.attach()
	items, failures := make([]*Item, len(objects)), make([]error, len(objects))
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), len(objects), func(i int) {
		if items[i], failures[i] = v.itemOf(objects[i], objects[i].text()); failures[i] != nil {
			giveUp()
		}
	})
	for i, err := range failures {
		if err != nil {
			return fmt.Errorf("apply filter for '%s/%s': %w", v.monitor.config.Metadata.DebugName, objects[i].Name, err)
		}
	}
	v.items = items
	v.monitor.count("", len(items))
	return nil
}

// announce is fill with an event for each object.
func (v *view) announce() {
	v.store.mutex.Lock()
	defer v.store.mutex.Unlock()
	for _, o := range v.attach() {
		v.changed(o, o.text())
	}
}

func (v *view) attach() []*object {
	if v.monitor.config.KeepFullObjectsInMemory {
		v.store.keepKeysSorted()
	}
	v.store.observers = append(v.store.observers, v)
	return slices.SortedFunc(maps.Values(v.store.objects), func(a, b *object) int { return v.monitor.compare(a.key(), b.key()) })
}

// close gives an event for each object, unless the monitor has stopped.
func (v *view) close() {
	v.store.mutex.Lock()
	defer v.store.mutex.Unlock()
	v.store.stopTelling(v)
	for _, item := range v.items {
		v.reportDeleted(item)
	}
	v.items = nil
	v.store.manager.release(v.store)
}

// changed keeps the earlier Item if the filter fails, as the stock operator does. Without one, the object would pass for deleted.
func (v *view) changed(o *object, text string) {
	defer v.monitor.observe(metrics.KubeEventDurationSeconds, time.Now())
	item, err := v.itemOf(o, text)
	v.setUnfiltered(o.key(), err != nil)
	if err != nil {
		v.store.manager.Logger.Error("handleWatchEvent: applyFilter error", "debugName", v.monitor.config.Metadata.DebugName, "name", o.Name, log.Err(err))
		return
	}
	index, isKnown := v.find(o.key())
	if !isKnown {
		v.items = slices.Insert(v.items, index, item)
		v.monitor.count(eventtypes.WatchEventAdded, 1)
		v.monitor.emit(eventtypes.WatchEventAdded, item)
		return
	}
	earlier := v.items[index]
	v.items[index] = item
	v.monitor.count(eventtypes.WatchEventModified, 0)
	if !earlier.Matches(item) {
		v.monitor.emit(eventtypes.WatchEventModified, item)
	}
}

func (v *view) removed(o *object) {
	defer v.monitor.observe(metrics.KubeEventDurationSeconds, time.Now())
	v.setUnfiltered(o.key(), false)
	index, isKnown := v.find(o.key())
	if !isKnown {
		return
	}
	item, err := v.itemOf(o, o.text())
	if err != nil {
		item = v.items[index]
	}
	v.items = slices.Delete(v.items, index, index+1)
	v.reportDeleted(item)
}

func (v *view) reportDeleted(item *Item) {
	v.monitor.count(eventtypes.WatchEventDeleted, -1)
	v.monitor.emit(eventtypes.WatchEventDeleted, item)
}

// newest is an object's Item after this operator's writes, or nil.
func (v *view) newest(key types.NamespacedName) *Item {
	o := v.store.newest(key)
	if o == nil {
		return nil
	}
	if o != v.store.objects[key] {
		if item, err := v.itemOf(v.store.asStored(o), o.text()); err == nil {
			return item
		}
	}
	if index, isKnown := v.find(key); isKnown && v.items[index].UID == o.UID {
		return v.items[index]
	}
	return nil
}

func (v *view) appendItems(items []*Item) []*Item {
	s := v.store
	s.mutex.Lock()
	defer s.mutex.Unlock()
	items = slices.Grow(items, len(v.items))
	for _, item := range v.items {
		if _, isWritten := s.written[item.NamespacedName]; !isWritten && !s.isDeleted(item.UID) {
			items = append(items, item)
		}
	}
	for key := range s.written {
		if item := v.newest(key); item != nil {
			items = append(items, item)
		}
	}
	return items
}
