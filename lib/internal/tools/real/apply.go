package real

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/apiserver"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// Apply edits Namespaces first, so that what happens in them is seen.
func (e *Engine) Apply(ctx context.Context, edits simulate.Edits) (kube.ChangeSet, error) {
	e.sim.Launch = e.sim.Launch.At(edits.Now)
	e.answerer.use(e.sim.Launch)
	err := e.cluster.As(ctx, edits.User.Name, edits.User.Groups, func() error {
		isOther := func(edit simulate.Edit) bool {
			return edit.Deletes || kube.KeyOf(edit.Object).GroupKind != kube.NamespaceKind
		}
		if namespaces := slices.DeleteFunc(slices.Clone(edits.List), isOther); len(namespaces) > 0 {
			if err := e.editNamespaces(ctx, namespaces); err != nil {
				return err
			}
		}
		return e.edit(ctx, slices.DeleteFunc(edits.List, func(edit simulate.Edit) bool { return !isOther(edit) }))
	})
	return e.finish(ctx, err)
}

// editNamespaces returns once the label selectors of bindings and webhooks see the Namespaces as they are now.
func (e *Engine) editNamespaces(ctx context.Context, edits []simulate.Edit) error {
	if err := e.edit(ctx, edits); err != nil {
		return err
	}
	e.operator.Send(supervisor.Command{AwaitSnapshots: true})
	if err := e.awaitReport(ctx, supervisor.Reached); err != nil {
		return err
	}
	return e.cluster.AwaitIdle(ctx, e.operator.Process)
}

// edit passes over a denial, of which the webhook's own run has told.
func (e *Engine) edit(ctx context.Context, edits []simulate.Edit) error {
	var created []kube.Object
	for len(edits) > 0 && !edits[0].Deletes && edits[0].MergePatch == nil {
		created = append(created, edits[0].Object)
		edits = edits[1:]
	}
	if err := e.cluster.Add(ctx, created); err != nil {
		return err
	}
	for _, edit := range edits {
		if edit.Deletes {
			if err := e.cluster.Delete(ctx, edit.Object); err != nil && !apiserver.IsDenial(err) {
				return fmt.Errorf("the API server refuses to delete %s: %w", kube.KeyOf(edit.Object), err)
			}
		} else if err := e.cluster.Patch(ctx, edit.Object, edit.MergePatch); err != nil && !apiserver.IsDenial(err) {
			return fmt.Errorf("the API server refuses the change to %s: %w", kube.KeyOf(edit.Object), err)
		}
	}
	return nil
}
