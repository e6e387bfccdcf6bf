package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A store has the objects of one source, as its watch has last told of them.
type store struct {
	source
	manager *Manager
	stop    context.CancelFunc
	// users is guarded by the manager's mutex.
	users int
	// tried is closed when the first list has come or has failed.
	tried     chan struct{}
	markTried func()

	// mutex also guards the views, and is held while they are told of a change.
	mutex        sync.Mutex
	isListed     bool
	firstListErr error
	// failure is why the watch is not running.
	failure string
	objects map[types.NamespacedName]*object
	// version is how far the watch has come.
	version   uint64
	observers []observer
	// sortsKeys is set once a binding wants whole objects.
	sortsKeys bool
	// written and deleted have this operator's writes until the watch has told of them.
	written map[types.NamespacedName]write
	deleted map[types.UID]time.Time
}

// An observer hears of each change of a store.
type observer interface {
	// text is the object's, in any order of its keys.
	changed(o *object, text string)
	removed(o *object)
}

func startStore(m *Manager, from source) *store {
	ctx, stop := context.WithCancel(m.ctx)
	s := &store{
		source: from, manager: m, stop: stop, tried: make(chan struct{}),
		objects: map[types.NamespacedName]*object{}, written: map[types.NamespacedName]write{}, deleted: map[types.UID]time.Time{},
	}
	s.markTried = sync.OnceFunc(func() { close(s.tried) })
	m.running.Go(func() { s.reflect(ctx) })
	return s
}

// Add and the four methods below are for the Reflector.
func (s *store) Add(added any) error { return s.Update(added) }

func (s *store) Update(updated any) error {
	s.onEvent(updated.(*object), s.put)
	return nil
}

func (s *store) Delete(deleted any) error {
	s.onEvent(deleted.(*object), s.remove)
	return nil
}

func (s *store) Resync() error { return nil }

// Replace takes a whole list, and tells the observers how it differs from what they know.
func (s *store) Replace(list []any, resourceVersion string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.adoptWrites(versionOf(resourceVersion))
	listed := make(map[types.NamespacedName]*object, len(list))
	for _, item := range list {
		listed[item.(*object).key()] = item.(*object)
	}
	for key, known := range s.objects {
		if listed[key] == nil {
			s.remove(known)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(listed), compareNames) {
		if known := s.objects[key]; known == nil || known.ResourceVersion != listed[key].ResourceVersion || known.UID != listed[key].UID {
			s.put(listed[key])
		}
	}
	s.version = versionOf(resourceVersion)
	s.forgetWrites()
	s.isListed = true
	s.markTried()
	return nil
}

// Bookmark comes about once a minute, and tells how far a watch without events has come.
func (s *store) Bookmark(resourceVersion string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.version = versionOf(resourceVersion)
	s.forgetWrites()
	return nil
}

func (s *store) onEvent(o *object, apply func(*object)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.version = versionOf(o.ResourceVersion)
	if s.written[o.key()].version <= s.version {
		delete(s.written, o.key())
	}
	apply(o)
}

func (s *store) put(o *object) {
	if known := s.objects[o.key()]; known != nil && known.UID != o.UID {
		s.remove(known)
	}
	stored := s.asStored(o)
	s.objects[o.key()] = stored
	for _, observer := range s.observers {
		observer.changed(stored, o.text())
	}
}

func (s *store) remove(o *object) {
	delete(s.objects, o.key())
	o = s.asStored(o)
	for _, observer := range s.observers {
		observer.removed(o)
	}
}

func (s *store) asStored(o *object) *object {
	if s.sortsKeys {
		return o.sorted()
	}
	return o.packed()
}

// keepKeysSorted spares each run the sorting of whole objects.
func (s *store) keepKeysSorted() {
	if s.sortsKeys {
		return
	}
	s.sortsKeys = true
	for key, o := range s.objects {
		s.objects[key] = o.sorted()
	}
}

func (s *store) stopTelling(o observer) {
	s.observers = slices.DeleteFunc(s.observers, func(other observer) bool { return other == o })
}
