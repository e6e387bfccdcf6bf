package memory

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// A server is an API server in memory, for the operator's own patcher to write to. It is not kube-client's
// fake, which has no status subresources, finalizers or field selectors.
type server struct {
	state *kube.State
	// webhooks is nil if no hook has one. Garbage and the content of a deleted Namespace go without them.
	webhooks *webhooks
	// events are the writes that no binding has seen yet.
	events         []kube.Change
	drops          []drop
	generatedNames int
	ids            *identities
	// gone holds the uids of deleted objects, until collectGarbage.
	gone []types.UID
	// clock is the time of creations and deletions. Zero means the real time.
	clock time.Time
}

// newServer gives the objects a uid, a generation and a creationTimestamp if they lack them, which is no change.
func newServer(state *kube.State, clock time.Time) *server {
	s := &server{state: state, ids: newIdentities(), clock: clock}
	objects := state.Objects.Sorted()
	s.ids.note(objects...)
	now := s.now() // one for all, or chance would decide whether a Pod is older than its Node
	for _, o := range objects {
		state.Objects[kube.KeyOf(o)] = s.identified(o, now)
	}
	return s
}

func (s *server) fetch(ctx context.Context, kind kube.Kind, namespace string, options metav1.ListOptions) error {
	objects, err := s.state.Fetch(ctx, kind, namespace, options)
	s.ids.note(objects...)
	return err
}

// store deletes if next is nil.
func (s *server) store(key kube.Key, next kube.Object) {
	before := s.state.Objects[key]
	if reflect.DeepEqual(before, next) {
		return
	}
	s.state.Put(key, next)
	s.events = append(s.events, kube.Change{Key: key, Before: before, After: next})
	s.ids.note(next)
	if next == nil && before.GetUID() != "" {
		s.gone = append(s.gone, before.GetUID())
	}
}

// apply makes the changes that do not come from the operator. A denial is a result of the step, and no failure.
func (s *server) apply(edits simulate.Edits) error {
	unlessDenied := func(o kube.Object, edit func(kube.Kind, kube.Object) error) error {
		kind, err := s.state.Kinds.Of(o)
		if err == nil {
			err = edit(kind, o)
		}
		if _, isDenial := errors.AsType[program.Denial](err); isDenial || err == nil {
			return nil
		}
		return fmt.Errorf("%s: %w", kube.KeyOf(o), err)
	}
	for _, o := range edits.Create {
		if err := unlessDenied(o, s.add); err != nil {
			return err
		}
	}
	for _, patch := range edits.Patch {
		if err := unlessDenied(patch.Object, func(kind kube.Kind, o kube.Object) error { return s.merge(kind, o, patch.Merge) }); err != nil {
			return err
		}
	}
	for _, o := range edits.Delete {
		if err := unlessDenied(o, s.requestDeletion); err != nil {
			return err
		}
	}
	return nil
}

// add creates an object with all that it has, such as its uid and status.
func (s *server) add(kind kube.Kind, o kube.Object) error {
	next, err := s.review(request{operation: "CREATE", kind: kind, object: o}, kind.Version, asItIs)
	if err == nil {
		s.store(kube.KeyOf(next), s.identified(next, s.now()))
	}
	return err
}

// merge patches the existing object that o names, status included.
func (s *server) merge(kind kube.Kind, o kube.Object, patch []byte) error {
	stored := s.state.Objects[kube.KeyOf(o)]
	s.ids.note(stored)
	current, err := s.inVersion(stored, kind, kind.Version)
	if err != nil {
		return err
	}
	next, err := kind.Merge(current, patch)
	if err == nil {
		_, err = s.update(request{operation: "UPDATE", kind: kind, object: next, old: current}, stored)
	}
	return err
}

func (s *server) requestDeletion(kind kube.Kind, o kube.Object) error {
	_, err := s.review(request{operation: "DELETE", kind: kind, old: o}, "", asItIs)
	if err == nil {
		s.delete(kube.KeyOf(o))
	}
	return err
}

// delete deletes an object, or marks one that has finalizers. A Namespace takes its objects with it.
func (s *server) delete(key kube.Key) {
	current := s.state.Objects[key]
	if current == nil || current.GetDeletionTimestamp() != nil {
		return
	}
	if key.GroupKind == kube.NamespaceKind {
		for _, inside := range s.state.Objects.Where(func(other kube.Key) bool { return other.Namespace == key.Name }) {
			s.delete(kube.KeyOf(inside))
		}
	}
	next := kube.Without(current)
	next.SetDeletionTimestamp(new(s.now()))
	s.storeUnlessFinalized(next)
}
