package memcluster

import (
	"context"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file has the changes that do not come from the operator.

// Manifest returns a copy of an object without the metadata that an API server sets.
func Manifest(o Object) Object {
	o = o.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o
}

// Get returns nil for an object that does not exist, or has not been read from the Origin.
func (c *Cluster) Get(key Key) Object { return c.current[key] }

// Named returns the first object whose Key reads as name, or nil.
func (c *Cluster) Named(name string) Object {
	keys := c.keysWhere(func(key Key) bool { return key.String() == name })
	if len(keys) == 0 {
		return nil
	}
	return c.current[keys[0]]
}

// keysWhere returns the keys of existing objects in order, and sorts only those that it takes.
func (c *Cluster) keysWhere(takes func(Key) bool) (keys []Key) {
	for key, o := range c.current {
		if o != nil && takes(key) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, Key.Compare)
	return keys
}

// Lookup returns the object that o names, or nil.
func (c *Cluster) Lookup(ctx context.Context, o Object) (Object, error) {
	kind, err := c.resolve(o.GetAPIVersion(), o.GetKind())
	if err != nil {
		return nil, err
	}
	return c.lookup(ctx, kind, KeyOf(o))
}

// Add creates an object from Admit with all that it has, such as its uid and status.
func (c *Cluster) Add(o Object) error {
	kind, err := c.resolve(o.GetAPIVersion(), o.GetKind())
	if err != nil {
		return err
	}
	next, err := c.review(Request{Operation: "CREATE", Kind: kind, Object: o}, kind.Version, asItIs)
	if err == nil {
		c.store(KeyOf(next), c.identified(next, c.now()))
	}
	return err
}

// Patch applies a merge patch to the existing object that o names, status included.
func (c *Cluster) Patch(o Object, patch []byte) error {
	kind, err := c.resolve(o.GetAPIVersion(), o.GetKind())
	if err != nil {
		return err
	}
	stored := c.current[KeyOf(o)]
	current, err := c.InVersion(stored, kind, kind.Version)
	if err != nil {
		return err
	}
	document, err := current.MarshalJSON()
	if err != nil {
		return err
	}
	next, err := viaJSON(jsonpatch.MergePatch(document, patch))
	if err != nil {
		return err
	}
	dropEmptied(kind, next, current)
	_, err = c.update(Request{Operation: "UPDATE", Kind: kind, Object: next, Old: current}, stored)
	return err
}

// RequestDeletion is Delete for an existing object, if the webhooks agree.
func (c *Cluster) RequestDeletion(o Object) error {
	kind, err := c.resolve(o.GetAPIVersion(), o.GetKind())
	if err == nil {
		_, err = c.review(Request{Operation: "DELETE", Kind: kind, Old: o}, "", asItIs)
	}
	if err == nil {
		c.Delete(KeyOf(o))
	}
	return err
}

// Delete deletes an object, or marks one that has finalizers. A Namespace takes its objects with it.
func (c *Cluster) Delete(key Key) {
	current := c.current[key]
	if current == nil || current.GetDeletionTimestamp() != nil {
		return
	}
	if key.Group == "" && key.Kind == "Namespace" {
		for _, inside := range c.keysWhere(func(other Key) bool { return other.Namespace == key.Name }) {
			c.Delete(inside)
		}
	}
	next := current.DeepCopy()
	next.SetDeletionTimestamp(new(c.now()))
	c.storeUnlessFinalized(next)
}

// Record notes a change that was made in another cluster. No binding hears of it.
func (c *Cluster) Record(change Change) {
	c.adopt(change.Key, change.Before)
	c.current[change.Key] = change.After
}

// A Mark is the content of a Cluster at one moment.
type Mark map[Key]Object

// Mark returns the present moment.
func (c *Cluster) Mark() Mark { return maps.Clone(c.current) }

// Since returns a copy to read from, whose Changes are those after the mark.
func (c *Cluster) Since(mark Mark) *Cluster {
	initial := maps.Clone(c.initial) // for the objects that have become known later
	maps.Copy(initial, mark)
	return &Cluster{initial: initial, current: maps.Clone(c.current), ids: c.ids}
}
