package memory

import (
	"errors"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A request is a write that has not been stored yet.
type request struct {
	// operation is CREATE, UPDATE or DELETE.
	operation   string
	kind        kube.Kind
	subresource string
	// object is nil for a deletion, and old for a creation.
	object, old  kube.Object
	fromOperator bool
}

// review returns the object to store, in the given version. complete is called between the two kinds of webhook.
func (s *server) review(r request, version string, complete func(kube.Object) error) (_ kube.Object, err error) {
	if s.webhooks == nil {
		return r.object, complete(r.object)
	}
	mutated, err := s.webhooks.mutate(r)
	if err != nil {
		return nil, err
	}
	if mutated != r.object {
		if r.old != nil && kube.KeyOf(mutated) != kube.KeyOf(r.old) {
			return nil, errors.New("a webhook has changed the object's kind, namespace or name")
		}
		if err := r.kind.Normalize(mutated); err != nil {
			return nil, err
		}
		r.kind.DropEmptied(mutated, r.object)
		r.object = mutated
	}
	if err := complete(r.object); err != nil {
		return nil, err
	}
	if err := s.webhooks.validate(r); err != nil || r.object == nil {
		return nil, err
	}
	// What a conversion loses on the way to the stored version is lost.
	if stored, known := s.state.Kinds.Find(func(k kube.Kind) bool { return k.GroupKind() == r.kind.GroupKind() && k.Stored }); known {
		if r.object, err = s.inVersion(r.object, r.kind, stored.Version); err != nil {
			return nil, err
		}
	}
	return s.inVersion(r.object, r.kind, version)
}

func asItIs(kube.Object) error { return nil }

func (s *server) converts(kind kube.Kind) bool {
	return s.webhooks != nil && slices.Contains(s.webhooks.converted, kind.FullName())
}

// inVersion converts an object if its kind has a conversion webhook, and otherwise leaves it as it is.
func (s *server) inVersion(o kube.Object, kind kube.Kind, version string) (kube.Object, error) {
	if o == nil || o.GroupVersionKind().Version == version || !s.converts(kind) {
		return o, nil
	}
	kind.Version = version
	converted, err := s.webhooks.convert([]kube.Object{o}, kind)
	if err != nil {
		return nil, err
	}
	return converted[0], nil
}

// asWatched returns changes with the objects of a kind in that kind's version.
func (s *server) asWatched(changes []kube.Change, kind kube.Kind) ([]kube.Change, error) {
	if !s.converts(kind) {
		return changes, nil
	}
	var places []int
	var objects []kube.Object
	for i, change := range changes {
		if change.Key.GroupKind == kind.GroupKind() && change.After != nil {
			places = append(places, i)
			objects = append(objects, change.After)
		}
	}
	converted, err := s.webhooks.convert(objects, kind)
	changes = slices.Clone(changes)
	for i, o := range converted {
		changes[places[i]].After = o
	}
	return changes, err
}
