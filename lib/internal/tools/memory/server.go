package memory

import (
	"context"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/internal/tools/kube"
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

// apply makes a change that does not come from the operator. A new object keeps all that it has, such as its
// uid and status, and a patch reaches the status too.
func (s *server) apply(edit simulate.Edit) error {
	kind, err := s.state.Kinds.Of(edit.Object)
	if err != nil {
		return err
	}
	if edit.Deletes {
		return s.requestDeletion(request{operation: "DELETE", kind: kind, old: edit.Object}, nil)
	}
	if edit.MergePatch == nil {
		next, err := s.review(request{operation: "CREATE", kind: kind, object: edit.Object}, kind.Version, asItIs)
		if err == nil {
			s.store(kube.KeyOf(next), s.identified(next, s.now()))
		}
		return err
	}
	stored := s.state.Objects[kube.KeyOf(edit.Object)]
	s.ids.note(stored)
	current, err := s.inVersion(stored, kind, kind.Version)
	if err != nil {
		return err
	}
	next, err := kind.Merge(current, edit.MergePatch)
	if err == nil {
		_, err = s.update(request{operation: "UPDATE", kind: kind, object: next, old: current}, stored)
	}
	return err
}

func (s *server) requestDeletion(r request, policy *metav1.DeletionPropagation) error {
	if _, err := s.review(r, "", asItIs); err != nil {
		return err
	}
	if policy != nil && *policy == metav1.DeletePropagationOrphan {
		s.orphanChildren(r.old.GetUID())
	}
	s.delete(kube.KeyOf(r.old))
	return nil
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
