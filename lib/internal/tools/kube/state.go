package kube

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A State is what is known of one cluster. It is not safe for concurrent use.
type State struct {
	Kinds Resolver
	// Objects are changed through Put.
	Objects Objects

	// live, if set, is asked for each object when that is first needed.
	live *Live
	// before holds what each object was at the last TakeChanges, if it has been Put since.
	before Objects
}

// NewState returns an empty one, or one that reads from a live cluster if that is not nil.
func NewState(live *Live) *State {
	s := &State{Objects: Objects{}, live: live, before: Objects{}}
	if live != nil {
		s.Kinds = live.Kinds
	}
	return s
}

// A Source is an object and where it was read.
type Source struct {
	Object   Object
	Location string
}

// Load adds the objects that exist from the start, and takes them over.
func (s *State) Load(sources []Source) error {
	objects, err := s.Normalize(sources)
	for _, o := range objects {
		s.Adopt(KeyOf(o), o)
	}
	return err
}

// Normalize checks objects, learns their kinds, and returns each once in the form in which it would be stored.
func (s *State) Normalize(sources []Source) (objects []Object, _ error) {
	for _, source := range sources {
		if source.Object.GetKind() == CRDKind {
			s.Kinds.Defined = append(s.Kinds.Defined, KindsOfCRD(source.Object)...)
		}
	}
	seen := map[Key]Source{}
	for _, source := range sources {
		o := source.Object
		kind, err := s.Kinds.Of(o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.Location, err)
		}
		if kind.Namespaced && !kind.Guessed && o.GetNamespace() == "" {
			o.SetNamespace(metav1.NamespaceDefault)
		}
		if err := kind.Normalize(o); err != nil {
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

// Adopt adds an object that has existed all along, unless it is known already.
func (s *State) Adopt(key Key, o Object) {
	if _, known := s.Objects[key]; !known {
		s.Objects[key] = o
	}
}

// Fetch adopts the matching objects of the live cluster, if there is one, and returns them.
func (s *State) Fetch(ctx context.Context, kind Kind, namespace string, options metav1.ListOptions) ([]Object, error) {
	if s.live == nil {
		return nil, nil
	}
	objects, err := s.live.List(ctx, kind, namespace, options)
	for _, o := range objects {
		s.Adopt(KeyOf(o), o)
	}
	return objects, err
}

// Get returns nil for an object that does not exist.
func (s *State) Get(ctx context.Context, kind Kind, namespace, name string) (Object, error) {
	key := Key{kind.GroupKind(), namespace, name}
	if _, known := s.Objects[key]; !known && s.live != nil {
		o, err := s.live.Get(ctx, kind, namespace, name)
		if err != nil {
			return nil, err
		}
		s.Adopt(key, o)
	}
	return s.Objects[key], nil
}

// Lookup is Get for the object that o names.
func (s *State) Lookup(ctx context.Context, o Object) (Object, error) {
	kind, err := s.Kinds.Of(o)
	if err != nil {
		return nil, err
	}
	return s.Get(ctx, kind, o.GetNamespace(), o.GetName())
}

// Put deletes if o is nil.
func (s *State) Put(key Key, o Object) {
	if _, changed := s.before[key]; !changed {
		s.before[key] = s.Objects[key]
	}
	s.Objects[key] = o
}

// TakeChanges returns what has been Put since the last call.
func (s *State) TakeChanges() ChangeSet {
	defer clear(s.before)
	return Compare(s.before, s.Objects)
}
