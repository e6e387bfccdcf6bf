package watch

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Failure says why a binding's snapshot is out of date, and is "" if it is not.
func (m *Manager) Failure(id string) string {
	found := m.monitor(id)
	if found == nil {
		return ""
	}
	for _, views := range found.openViews() {
		for _, v := range views {
			if failure := v.failure(); failure != "" {
				return failure
			}
		}
	}
	return ""
}

// FailuresChanged has a value if a Failure may have begun or ended.
func (m *Manager) FailuresChanged() <-chan struct{} { return m.failuresChanged }

func (m *Manager) noteFailureChange() {
	select {
	case m.failuresChanged <- struct{}{}:
	default:
	}
}

// failure leaves the filter's error to the log, since it can quote the object.
func (v *view) failure() string {
	v.store.mutex.Lock()
	defer v.store.mutex.Unlock()
	if v.store.failure != "" || len(v.unfiltered) == 0 {
		return v.store.failure
	}
	first := slices.MinFunc(slices.Collect(maps.Keys(v.unfiltered)), compareNames)
	return "its jqFilter fails on " + v.store.kind + " " + strings.TrimPrefix(first.String(), "/") + ", so it does not see that object as it is"
}

func (s *store) setFailure(failure string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != failure {
		s.failure = failure
		s.manager.noteFailureChange()
	}
}

func (v *view) setUnfiltered(key types.NamespacedName, fails bool) {
	switch {
	case fails == v.unfiltered[key]:
		return
	case !fails:
		delete(v.unfiltered, key)
	case v.unfiltered == nil:
		v.unfiltered = map[types.NamespacedName]bool{key: true}
	default:
		v.unfiltered[key] = true
	}
	v.store.manager.noteFailureChange()
}
