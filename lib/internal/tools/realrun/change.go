package realrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/realcluster"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// namespaceDelay lets the operator and the API server see that a namespace has come to match a label selector.
const namespaceDelay = 500 * time.Millisecond

func (e *engine) Change(ctx context.Context, edits simulate.Edits) error {
	e.answerer.use(e.Launch) // a step may have moved the clock
	err := e.cluster.As(ctx, edits.User.Name, edits.User.Groups, func() error { return e.editInOrder(ctx, edits) })
	if err == nil {
		e.unsynced = true // also if the edits have changed nothing, so that the cluster stops expecting them
		err = e.sync(ctx)
	}
	return cmp.Or(e.takeAnswers(), err)
}

// editInOrder edits Namespaces first, so that what happens in them is seen.
func (e *engine) editInOrder(ctx context.Context, edits simulate.Edits) error {
	namespaces, others := splitNamespaces(edits)
	if err := e.edit(ctx, namespaces); err != nil {
		return err
	}
	if len(namespaces.Create)+len(namespaces.Patch) > 0 && (len(e.Admissions) > 0 || slices.ContainsFunc(e.hooks, (*hookState).selectsNamespaces)) {
		time.Sleep(namespaceDelay)
	}
	return e.edit(ctx, others)
}

func splitNamespaces(edits simulate.Edits) (namespaces, others simulate.Edits) {
	partFor := func(o memcluster.Object) *simulate.Edits {
		if o.GetAPIVersion() == "v1" && o.GetKind() == "Namespace" {
			return &namespaces
		}
		return &others
	}
	for _, o := range edits.Create {
		part := partFor(o)
		part.Create = append(part.Create, o)
	}
	for _, patch := range edits.Patch {
		part := partFor(patch.Object)
		part.Patch = append(part.Patch, patch)
	}
	others.Delete = edits.Delete
	return namespaces, others
}

func (h *hookState) selectsNamespaces() bool {
	for _, binding := range h.config.OnKubernetesEvents {
		if scope := binding.Monitor.NamespaceSelector; scope != nil && scope.LabelSelector != nil {
			return true
		}
	}
	return false
}

// edit passes over a denial, of which the webhook's own run has told.
func (e *engine) edit(ctx context.Context, edits simulate.Edits) error {
	if len(edits.Create) > 0 {
		kinds, err := e.kindsOf(edits.Create)
		if err != nil {
			return err
		}
		if err := e.cluster.Add(ctx, edits.Create, kinds); err != nil {
			return err
		}
	}
	for _, patch := range edits.Patch {
		if err := e.cluster.Patch(ctx, patch.Object, patch.Merge); err != nil && !realcluster.IsDenial(err) {
			return fmt.Errorf("the API server refuses the change to %s: %w", memcluster.KeyOf(patch.Object), err)
		}
	}
	for _, o := range edits.Delete {
		if err := e.cluster.Delete(ctx, o); err != nil && !realcluster.IsDenial(err) {
			return fmt.Errorf("the API server refuses to delete %s: %w", memcluster.KeyOf(o), err)
		}
	}
	return nil
}
