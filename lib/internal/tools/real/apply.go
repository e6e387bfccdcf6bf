package real

import (
	"context"
	"fmt"

	"github.com/hookset/hookset/lib/internal/tools/apiserver"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/real/operator"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// Apply edits Namespaces first, so that what happens in them is seen.
func (e *Engine) Apply(ctx context.Context, edits simulate.Edits) (kube.ChangeSet, error) {
	e.sim.Launch = e.sim.Launch.At(edits.Now)
	e.answerer.use(e.sim.Launch)
	err := e.cluster.As(ctx, edits.User.Name, edits.User.Groups, func() error {
		namespaces, others := splitNamespaces(edits)
		if err := e.edit(ctx, namespaces); err != nil {
			return err
		}
		if len(namespaces.Create)+len(namespaces.Patch) > 0 {
			if err := e.awaitNamespaces(ctx); err != nil {
				return err
			}
		}
		return e.edit(ctx, others)
	})
	e.unsynced = true // also if the edits have changed nothing, so that the cluster stops expecting them
	return e.finish(ctx, err)
}

// awaitNamespaces lets the label selectors of bindings and webhooks see the Namespaces as they are now.
func (e *Engine) awaitNamespaces(ctx context.Context) error {
	e.operator.Send(operator.Command{AwaitSnapshots: true})
	if err := e.awaitReport(ctx, operator.Reached); err != nil {
		return err
	}
	return e.cluster.AwaitIdle(ctx, e.operator.Process)
}

func splitNamespaces(edits simulate.Edits) (namespaces, others simulate.Edits) {
	partFor := func(o kube.Object) *simulate.Edits {
		if kube.KeyOf(o).GroupKind == kube.NamespaceKind {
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

// edit passes over a denial, of which the webhook's own run has told.
func (e *Engine) edit(ctx context.Context, edits simulate.Edits) error {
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
		if err := e.cluster.Patch(ctx, patch.Object, patch.Merge); err != nil && !apiserver.IsDenial(err) {
			return fmt.Errorf("the API server refuses the change to %s: %w", kube.KeyOf(patch.Object), err)
		}
	}
	for _, o := range edits.Delete {
		if err := e.cluster.Delete(ctx, o); err != nil && !apiserver.IsDenial(err) {
			return fmt.Errorf("the API server refuses to delete %s: %w", kube.KeyOf(o), err)
		}
	}
	return nil
}
