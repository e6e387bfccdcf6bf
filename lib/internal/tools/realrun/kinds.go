package realrun

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
)

func (e *engine) noteScopes(objects ...memcluster.Object) {
	for _, o := range objects {
		kind := memcluster.KeyOf(o).GroupKind
		e.namespaced[kind] = e.namespaced[kind] || o.GetNamespace() != ""
	}
}

// assume completes a custom kind that has no CRD: the plural is the one that a hook declares, and the
// scope is that of its objects.
func (e *engine) assume(apiVersion, name string) (memcluster.Kind, error) {
	kind, err := e.Cluster.Kind(apiVersion, name)
	if err != nil || !kind.IsGuessed() {
		return kind, err
	}
	kind = e.Declared(kind)
	if namespaced, seen := e.namespaced[kind.GroupKind()]; seen {
		kind.Namespaced = namespaced
	}
	return kind, nil
}

func (e *engine) kindsOf(objects []memcluster.Object) (kinds []memcluster.Kind, _ error) {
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
func (e *engine) defineWatched(ctx context.Context, hooks ...*hookState) error {
	var kinds []memcluster.Kind
	for _, h := range hooks {
		for _, binding := range h.config.OnKubernetesEvents {
			_, served, err := e.cluster.Kind(ctx, binding.Monitor.ApiVersion, binding.Monitor.Kind)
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
			e.WarnOfDoubt(h.Name, binding.BindingName, kind)
			kinds = append(kinds, kind)
		}
	}
	return e.cluster.Define(ctx, kinds...)
}

// defineWritten gives a CRD to each custom kind that operations name, unless they create CRDs themselves.
func (e *engine) defineWritten(ctx context.Context, operations []operation.Operation) error {
	subjects := map[schema.GroupVersionKind]memcluster.Object{}
	for _, op := range operations {
		subject := op.Entry().Subject()
		if subject.GetKind() == "CustomResourceDefinition" {
			return nil
		}
		subjects[subject.GroupVersionKind()] = subject
	}
	for _, subject := range subjects {
		_, served, err := e.cluster.Kind(ctx, subject.GetAPIVersion(), subject.GetKind())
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
