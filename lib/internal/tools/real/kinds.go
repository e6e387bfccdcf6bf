package real

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (e *Engine) noteScopes(objects ...kube.Object) {
	for _, o := range objects {
		kind := kube.KeyOf(o).GroupKind
		e.namespaced[kind] = e.namespaced[kind] || o.GetNamespace() != ""
	}
}

// assume gives a custom kind that has no CRD the scope of its objects.
func (e *Engine) assume(apiVersion, name string) (kube.Kind, error) {
	kind, err := e.sim.State.Kinds.Resolve(apiVersion, name)
	if namespaced, seen := e.namespaced[kind.GroupKind()]; seen && kind.Guessed {
		kind.Namespaced = namespaced
	}
	return kind, err
}

func (e *Engine) kindsOf(objects []kube.Object) (kinds []kube.Kind, _ error) {
	seen := map[schema.GroupVersionKind]bool{}
	for _, o := range objects {
		if seen[o.GroupVersionKind()] {
			continue
		}
		seen[o.GroupVersionKind()] = true
		kind, err := e.assume(o.GetAPIVersion(), o.GetKind())
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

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
			kind, err := e.assume(binding.Monitor.ApiVersion, binding.Monitor.Kind)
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
		e.noteScopes(subject)
		kind, err := e.assume(subject.GetAPIVersion(), subject.GetKind())
		if err != nil {
			return fmt.Errorf("an operation fails: %w", err)
		}
		if err := e.cluster.Define(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}
