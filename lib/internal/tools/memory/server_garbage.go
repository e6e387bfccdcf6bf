package memory

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// collectGarbage does what Kubernetes' garbage collector would do about the objects that have gone since
// the last call. An owner that the server has never had may exist outside the state, and so keeps its children.
func (s *server) collectGarbage() {
	for len(s.gone) > 0 {
		owner := s.gone[0]
		s.gone = s.gone[1:]
		for _, child := range s.childrenOf(owner) {
			if released := withoutOwner(child, owner); len(released.GetOwnerReferences()) > 0 {
				s.store(kube.KeyOf(child), released)
			} else {
				s.delete(kube.KeyOf(child))
			}
		}
	}
}

func (s *server) orphanChildren(owner types.UID) {
	for _, child := range s.childrenOf(owner) {
		s.store(kube.KeyOf(child), withoutOwner(child, owner))
	}
}

func (s *server) childrenOf(owner types.UID) (children []kube.Object) {
	for _, key := range slices.SortedFunc(maps.Keys(s.ids.dependents[owner]), kube.Key.Compare) {
		if child := s.state.Objects[key]; child != nil && slices.ContainsFunc(child.GetOwnerReferences(), names(owner)) {
			children = append(children, child)
		}
	}
	return children
}

func names(owner types.UID) func(metav1.OwnerReference) bool {
	return func(reference metav1.OwnerReference) bool { return reference.UID == owner }
}

func withoutOwner(child kube.Object, owner types.UID) kube.Object {
	others := slices.DeleteFunc(child.GetOwnerReferences(), names(owner))
	if len(others) == 0 {
		others = nil // which removes the field
	}
	child = kube.Without(child)
	child.SetOwnerReferences(others)
	return child
}
