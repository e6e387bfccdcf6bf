package realrun

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// namespaceDelay lets the operator begin to watch a namespace that has come to match a label selector.
const namespaceDelay = 500 * time.Millisecond

// Change edits Namespaces first, so that what happens in them is seen.
func (e *engine) Change(ctx context.Context, edits simulate.Edits) error {
	namespaces, others := splitNamespaces(edits)
	if err := e.edit(ctx, namespaces); err != nil {
		return err
	}
	if len(namespaces.Create)+len(namespaces.Patch) > 0 && slices.ContainsFunc(e.hooks, (*hookState).selectsNamespaces) {
		time.Sleep(namespaceDelay)
	}
	if err := e.edit(ctx, others); err != nil {
		return err
	}
	e.unsynced = true // also if the edits have changed nothing, so that the cluster stops expecting them
	return e.sync(ctx)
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
		if err := e.cluster.Patch(ctx, patch.Object, patch.Merge); err != nil {
			return fmt.Errorf("the API server refuses the change to %s: %w", memcluster.KeyOf(patch.Object), err)
		}
	}
	for _, o := range edits.Delete {
		if err := e.cluster.Delete(ctx, o); err != nil {
			return fmt.Errorf("the API server refuses to delete %s: %w", memcluster.KeyOf(o), err)
		}
	}
	return nil
}
