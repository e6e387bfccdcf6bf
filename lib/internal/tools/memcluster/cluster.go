// Package memcluster is an API server in memory, for the operator's own patcher to write to.
//
// It takes its kinds from kube-client's fake cluster, and keeps the objects itself, because the
// fake has no status subresources, finalizers or field selectors.
package memcluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// An Object is never changed once it is stored, so it can be shared.
type Object = *unstructured.Unstructured

// A Key identifies an object in every version of its kind.
type Key struct {
	schema.GroupKind
	Namespace, Name string
}

// KeyOf returns an object's key.
func KeyOf(o Object) Key { return Key{o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName()} }

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by kind, namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Group, other.Group),
		cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// A Change has no Before if the object was created, and no After if it was deleted.
type Change struct {
	Key           Key
	Before, After Object
}

// An Origin is a live cluster. A Cluster reads from it what hooks watch or write, when they first do.
type Origin interface {
	Kind(apiVersion, name string) (Kind, error)
	// List reads all namespaces if namespace is empty.
	List(ctx context.Context, kind Kind, namespace string, options metav1.ListOptions) ([]Object, error)
	// Get returns nil for an object that does not exist.
	Get(ctx context.Context, kind Kind, namespace, name string) (Object, error)
}

// A Cluster is not safe for concurrent use.
type Cluster struct {
	origin           Origin
	kinds            []Kind
	initial, current map[Key]Object // a nil entry is an object known to be absent
	undrained        []Change
	drops            []Drop
	generatedNames   int
	ids              *identities
	webhooks         Webhooks
	// gone holds the uids of deleted objects, until CollectGarbage.
	gone []types.UID
	// Clock is the time of creations and deletions. Zero means the real time.
	Clock time.Time
}

// New returns an empty cluster, or one that mirrors origin if that is not nil.
func New(origin Origin) *Cluster {
	c := &Cluster{origin: origin, initial: map[Key]Object{}, current: map[Key]Object{}, ids: newIdentities()}
	if origin == nil {
		c.kinds = slices.Clone(currentKinds())
	}
	return c
}

// A Source is an object and where it was read.
type Source struct {
	Object   Object
	Location string
}

// Load adds the objects that exist from the start, and takes them over.
func (c *Cluster) Load(sources []Source) error {
	objects, err := c.Admit(sources)
	for _, o := range objects {
		c.adopt(KeyOf(o), o)
	}
	return err
}

// Admit checks objects, learns their kinds, and returns each once in the form in which it would be stored.
func (c *Cluster) Admit(sources []Source) (objects []Object, _ error) {
	for _, source := range sources {
		if source.Object.GetKind() == "CustomResourceDefinition" {
			c.kinds = append(c.kinds, KindsOfCRD(source.Object)...)
		}
	}
	seen := map[Key]Source{}
	for _, source := range sources {
		o := source.Object
		kind, err := c.resolve(o.GetAPIVersion(), o.GetKind())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.Location, err)
		}
		if kind.Namespaced && !kind.guessed && o.GetNamespace() == "" {
			o.SetNamespace(metav1.NamespaceDefault)
		}
		if err := admit(kind, o); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", source.Location, KeyOf(o), err)
		}
		key := KeyOf(o)
		earlier, isRepeated := seen[key]
		if isRepeated && !reflect.DeepEqual(earlier.Object, o) {
			return nil, fmt.Errorf("%s: %s is also in %s, with other content", source.Location, key, earlier.Location)
		}
		if !isRepeated {
			objects = append(objects, o)
		}
		seen[key] = source
	}
	return objects, nil
}

// Fetch reads the matching objects from the Origin, if there is one.
func (c *Cluster) Fetch(ctx context.Context, kind Kind, namespace string, options metav1.ListOptions) error {
	if c.origin == nil {
		return nil
	}
	objects, err := c.origin.List(ctx, kind, namespace, options)
	for _, o := range objects {
		c.adopt(KeyOf(o), o)
	}
	return err
}

func (c *Cluster) adopt(key Key, o Object) {
	if _, known := c.current[key]; !known {
		c.initial[key] = o
		c.current[key] = o
		c.ids.note(key, o)
	}
}

func (c *Cluster) lookup(ctx context.Context, kind Kind, key Key) (Object, error) {
	if _, known := c.current[key]; !known && c.origin != nil {
		o, err := c.origin.Get(ctx, kind, key.Namespace, key.Name)
		if err != nil {
			return nil, err
		}
		c.adopt(key, o)
	}
	return c.current[key], nil
}

// store deletes if next is nil.
func (c *Cluster) store(key Key, next Object) {
	before := c.current[key]
	if reflect.DeepEqual(before, next) {
		return
	}
	c.current[key] = next
	c.undrained = append(c.undrained, Change{key, before, next})
	c.ids.note(key, next)
	if next == nil && before.GetUID() != "" {
		c.gone = append(c.gone, before.GetUID())
	}
}

// Drain returns the writes since the last call, as a watch would deliver them.
func (c *Cluster) Drain() []Change {
	changes := c.undrained
	c.undrained = nil
	return changes
}

// HasUndrained reports whether Drain would return anything.
func (c *Cluster) HasUndrained() bool { return len(c.undrained) > 0 }

// Objects returns what exists now, in order of keys.
func (c *Cluster) Objects() (objects []Object) {
	for _, key := range slices.SortedFunc(maps.Keys(c.current), Key.Compare) {
		if o := c.current[key]; o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// Changes compares what exists now with what existed at the start.
func (c *Cluster) Changes() (changes []Change) {
	for _, key := range slices.SortedFunc(maps.Keys(c.current), Key.Compare) {
		if before, after := c.initial[key], c.current[key]; !reflect.DeepEqual(before, after) {
			changes = append(changes, Change{key, before, after})
		}
	}
	return changes
}

// Replace makes objects the whole content of the cluster.
func (c *Cluster) Replace(objects []Object) {
	for key := range c.current {
		c.current[key] = nil
	}
	for _, o := range objects {
		dropEmptied(Kind{}, o, c.initial[KeyOf(o)])
		c.current[KeyOf(o)] = o
	}
}
