package memcluster

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// CollectGarbage does what Kubernetes' garbage collector would do about the objects that have gone since
// the last call. An owner that the Cluster has never had may exist outside the state, and so keeps its children.
func (c *Cluster) CollectGarbage() {
	for len(c.gone) > 0 {
		owner := c.gone[0]
		c.gone = c.gone[1:]
		for _, child := range c.childrenOf(owner) {
			if released := withoutOwner(child, owner); len(released.GetOwnerReferences()) > 0 {
				c.store(KeyOf(child), released)
			} else {
				c.Delete(KeyOf(child))
			}
		}
	}
}

func (c *Cluster) orphanChildren(owner types.UID) {
	for _, child := range c.childrenOf(owner) {
		c.store(KeyOf(child), withoutOwner(child, owner))
	}
}

func (c *Cluster) childrenOf(owner types.UID) (children []Object) {
	for _, key := range slices.SortedFunc(maps.Keys(c.ids.dependents[owner]), Key.Compare) {
		if child := c.current[key]; child != nil && slices.ContainsFunc(child.GetOwnerReferences(), names(owner)) {
			children = append(children, child)
		}
	}
	return children
}

func names(owner types.UID) func(metav1.OwnerReference) bool {
	return func(reference metav1.OwnerReference) bool { return reference.UID == owner }
}

func withoutOwner(child Object, owner types.UID) Object {
	others := slices.DeleteFunc(child.GetOwnerReferences(), names(owner))
	if len(others) == 0 {
		others = nil // which removes the field
	}
	child = withOwnMetadata(child)
	child.SetOwnerReferences(others)
	return child
}
