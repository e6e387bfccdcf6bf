package memcluster

import (
	"errors"
	"slices"
)

// Webhooks are what a Cluster calls, as an API server would.
type Webhooks interface {
	Mutate(Request) (Object, error)
	Validate(Request) error
	// Converts reports whether a kind has a conversion webhook. Convert is called only for such a kind.
	Converts(Kind) bool
	Convert(objects []Object, to Kind) ([]Object, error)
}

// A Request is a write that has not been stored yet.
type Request struct {
	// Operation is CREATE, UPDATE or DELETE.
	Operation   string
	Kind        Kind
	Subresource string
	// Object is nil for a deletion, and Old for a creation.
	Object, Old Object
	// FromOperator is false for a change from outside.
	FromOperator bool
}

// CallWebhooks sends all later requests through webhooks. Garbage and the content of a deleted Namespace go without.
func (c *Cluster) CallWebhooks(webhooks Webhooks) { c.webhooks = webhooks }

// review returns the object to store, in the given version. complete is called between the two kinds of webhook.
func (c *Cluster) review(r Request, version string, complete func(Object) error) (_ Object, err error) {
	if c.webhooks == nil {
		return r.Object, complete(r.Object)
	}
	mutated, err := c.webhooks.Mutate(r)
	if err != nil {
		return nil, err
	}
	if mutated != r.Object {
		if r.Old != nil && KeyOf(mutated) != KeyOf(r.Old) {
			return nil, errors.New("a webhook has changed the object's kind, namespace or name")
		}
		if err := admit(r.Kind, mutated); err != nil {
			return nil, err
		}
		dropEmptied(r.Kind, mutated, r.Object)
		r.Object = mutated
	}
	if err := complete(r.Object); err != nil {
		return nil, err
	}
	if err := c.webhooks.Validate(r); err != nil || r.Object == nil {
		return nil, err
	}
	// What a conversion loses on the way to the stored version is lost.
	stored := slices.IndexFunc(c.kinds, func(k Kind) bool { return k.GroupKind() == r.Kind.GroupKind() && k.stored })
	if stored >= 0 {
		if r.Object, err = c.InVersion(r.Object, r.Kind, c.kinds[stored].Version); err != nil {
			return nil, err
		}
	}
	return c.InVersion(r.Object, r.Kind, version)
}

func asItIs(Object) error { return nil }

func (c *Cluster) converts(kind Kind) bool { return c.webhooks != nil && c.webhooks.Converts(kind) }

// InVersion converts an object if its kind has a conversion webhook, and otherwise leaves it as it is.
func (c *Cluster) InVersion(o Object, kind Kind, version string) (Object, error) {
	if o == nil || o.GroupVersionKind().Version == version || !c.converts(kind) {
		return o, nil
	}
	kind.Version = version
	converted, err := c.webhooks.Convert([]Object{o}, kind)
	if err != nil {
		return nil, err
	}
	return converted[0], nil
}

// AsWatched returns changes with the objects of a kind in that kind's version.
func (c *Cluster) AsWatched(changes []Change, kind Kind) ([]Change, error) {
	if !c.converts(kind) {
		return changes, nil
	}
	var places []int
	var objects []Object
	for i, change := range changes {
		if change.Key.GroupKind == kind.GroupKind() && change.After != nil {
			places = append(places, i)
			objects = append(objects, change.After)
		}
	}
	converted, err := c.webhooks.Convert(objects, kind)
	changes = slices.Clone(changes)
	for i, o := range converted {
		changes[places[i]].After = o
	}
	return changes, err
}
