package real

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// defineWatched gives a CRD to each watched kind that lacks one.
func (e *Engine) defineWatched(ctx context.Context, hooks ...*program.Hook) error {
	var kinds []kube.Kind
	for _, h := range hooks {
		for _, binding := range h.Config.OnKubernetesEvents {
			served, err := e.cluster.Serves(ctx, binding.Monitor.ApiVersion, binding.Monitor.Kind)
			if err != nil {
				return err
			}
			if served {
				continue
			}
			kind, err := e.sim.State.Kinds.Resolve(binding.Monitor.ApiVersion, binding.Monitor.Kind)
			if err != nil {
				return fmt.Errorf("%s: binding %q would block the operator's start: %w", h.Name, binding.BindingName, err)
			}
			e.journal.WarnOfDoubt(h, binding.BindingName, e.sim.State.Doubt(kind))
			kinds = append(kinds, kind)
		}
	}
	return e.cluster.Define(ctx, kinds...)
}

// defineWritten gives a CRD to each custom kind that operations name, unless they create CRDs themselves.
func (e *Engine) defineWritten(ctx context.Context, operations []program.Operation) error {
	subjects := map[schema.GroupVersionKind]kube.Object{}
	for _, op := range operations {
		subject := op.Subject()
		if subject.GetKind() == kube.CRDKind {
			return nil
		}
		subjects[subject.GroupVersionKind()] = subject
	}
	for _, subject := range subjects {
		served, err := e.cluster.Serves(ctx, subject.GetAPIVersion(), subject.GetKind())
		if err != nil {
			return err
		}
		if served {
			continue
		}
		_, nameErr := e.sim.State.Kinds.Resolve(subject.GetAPIVersion(), subject.GetKind())
		kind, err := e.sim.State.Kinds.Of(subject)
		if err := cmp.Or(nameErr, err); err != nil {
			return fmt.Errorf("an operation fails: %w", err)
		}
		if err := e.cluster.Define(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}
