// Package kube has objects, their kinds, and change sets. It reads objects from files as people have them,
// and from a live cluster through a connection that cannot write.
package kube

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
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

// Objects are the content of a cluster. A nil entry is an object that is known to be absent.
type Objects map[Key]Object

// Where returns the objects whose keys match, in order of keys.
func (all Objects) Where(matches func(Key) bool) (objects []Object) {
	var keys []Key
	for key, o := range all {
		if o != nil && matches(key) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, Key.Compare)
	for _, key := range keys {
		objects = append(objects, all[key])
	}
	return objects
}

// Sorted returns every object, in order of keys.
func (all Objects) Sorted() []Object { return all.Where(func(Key) bool { return true }) }

// Named returns the first object whose Key reads as name, or nil.
func (all Objects) Named(name string) Object {
	return cmp.Or(all.Where(func(key Key) bool { return key.String() == name })...)
}

// NewObject returns one that has only an address.
func NewObject(apiVersion, kind, name string) Object {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}

// DecodeObject keeps large integers, and gives an empty object for JSON of another shape.
func DecodeObject(document []byte) Object {
	fields := map[string]any{}
	_ = utiljson.Unmarshal(document, &fields)
	return &unstructured.Unstructured{Object: fields}
}

// Decode takes the results of a call that gives JSON, and refuses anything but an object with a kind.
func Decode(document []byte, err error) (Object, error) {
	o := &unstructured.Unstructured{}
	if err == nil && o.UnmarshalJSON(document) != nil {
		err = errors.New("the result is not a Kubernetes object") // the decoder's own error quotes all of it
	}
	return o, err
}

// Without returns a copy that lacks some fields of the metadata. The copy's metadata and top level may be changed.
func Without(o Object, metadataFields ...string) Object {
	fields := maps.Clone(o.Object)
	if metadata, isObject := fields["metadata"].(map[string]any); isObject {
		metadata = maps.Clone(metadata)
		for _, field := range metadataFields {
			delete(metadata, field)
		}
		fields["metadata"] = metadata
	}
	return &unstructured.Unstructured{Object: fields}
}

// Manifest returns a copy of an object without the metadata that an API server sets.
func Manifest(o Object) Object {
	return Without(o, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink").DeepCopy()
}

// MadeUpUID starts each uid that a cluster in memory gives. They are counted, so that a run gives the same result each time.
const MadeUpUID = "00000000-0000-4000-8000-"
