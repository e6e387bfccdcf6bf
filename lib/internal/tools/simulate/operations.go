package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deckhouse/deckhouse/pkg/log"
	sdk "github.com/deckhouse/module-sdk/pkg"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/jq"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/yamlguard"
)

func (s *simulator) applyOperations(ctx context.Context, r *runner, operations []operation.Operation) error {
	patcher := objectpatch.NewObjectPatcher(s.Cluster.Client(), log.NewNop())
	for i, op := range operations {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.Tell("run %d: %s, operation %d of %d", s.runs, r.Name, i+1, len(operations))
		if err := s.apply(ctx, patcher, r, op); err != nil {
			description := objectpatch.NewFromOperationSpec(op.OperationSpec).Description()
			// Not wrapped: a webhook's denial or failure is this run's failure, and no allowed one.
			return fmt.Errorf("operation %d (%s) %s: %s", i+1, description, s.fateOfRefusal(r), yamlguard.Censor(err).Error())
		}
		if err := s.reportDrops(r, op); err != nil {
			return fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	// Nothing races with a hook here, so the hook itself is the cause.
	if !s.Cluster.HasUndrained() && slices.ContainsFunc(operations, isUpdate) {
		s.warn(r, "its Updates change nothing: a field has that value already, or the change does not fit the object's shape")
	}
	return nil
}

// isUpdate recognises the guard of hook.Output.Update.
func isUpdate(op operation.Operation) bool {
	return strings.HasPrefix(op.JQFilter, "if (try .metadata.uid catch null)==")
}

// apply uses the operator's own patcher, without its two waits that cannot be stopped: for jq, and after a Delete.
func (s *simulator) apply(ctx context.Context, patcher *objectpatch.ObjectPatcher, r *runner, op operation.Operation) error {
	if err := r.checkRights(op, s.Cluster); err != nil {
		return err
	}
	switch op.Operation {
	case objectpatch.JQPatch:
		return patcher.ExecuteOperation(s.stoppableJQPatch(ctx, op))
	case objectpatch.Delete:
		if err := patcher.ExecuteOperation(objectpatch.NewDeleteInBackgroundOperation(op.ApiVersion, op.Kind, op.Namespace, op.Name)); err != nil {
			return err
		}
		return patcher.ExecuteOperation(objectpatch.NewPatchWithMutatingFuncOperation(
			refuseSurvivor, op.ApiVersion, op.Kind, op.Namespace, op.Name, objectpatch.WithIgnoreMissingObject()))
	default:
		return patcher.ExecuteOperation(objectpatch.NewFromOperationSpec(op.OperationSpec))
	}
}

func refuseSurvivor(o memcluster.Object) (memcluster.Object, error) {
	return nil, fmt.Errorf("the finalizers %q keep the object, and Delete gives up after 20 seconds; DeleteInBackground does not wait", o.GetFinalizers())
}

func (s *simulator) stoppableJQPatch(ctx context.Context, op operation.Operation) sdk.PatchCollectorOperation {
	filter := func(o memcluster.Object) (memcluster.Object, error) {
		encoded, err := s.applyFilter(ctx, jq.Compile(op.JQFilter), o)
		if err != nil {
			return nil, fmt.Errorf("its jqFilter fails: %w", err)
		}
		result := &unstructured.Unstructured{}
		if _, _, err := unstructured.UnstructuredJSONScheme.Decode(encoded, nil, result); err != nil {
			return nil, errors.New("the jq filter's result is not a Kubernetes object") // the decoder's own error quotes all of it
		}
		return result, nil
	}
	options := []sdk.PatchCollectorOption{objectpatch.WithSubresource(op.Subresource)}
	if op.IgnoreMissingObject {
		options = append(options, objectpatch.WithIgnoreMissingObject())
	}
	return objectpatch.NewPatchWithMutatingFuncOperation(filter, op.ApiVersion, op.Kind, op.Namespace, op.Name, options...)
}

// applyFilter drops an error of jq that can quote part of a credential, which no search would then find.
func (s *simulator) applyFilter(ctx context.Context, filter jq.Filter, o memcluster.Object) ([]byte, error) {
	result, err := filter.Apply(ctx, s.TimeLimit(), o.Object)
	if err == nil || errors.Is(err, jq.ErrStopped) || !s.masker.ForObject(o).Guards() {
		return result, err
	}
	return nil, errors.New("the cause is withheld, since it can quote a credential")
}

// reportDrops returns an error for a write of which nothing is left, since the hook would repeat it for ever.
func (s *simulator) reportDrops(r *runner, op operation.Operation) error {
	drops := s.Cluster.TakeDrops()
	// It sends a whole object, which is not meant to replace the status.
	if op.Operation == objectpatch.CreateOrUpdate {
		return nil
	}
	for _, drop := range drops {
		cause := drop.Key.String() + ": " + drop.Cause
		switch {
		case drop.Whole:
			return errors.New("an API server would drop the write to " + cause)
		case drop.Uncertain:
			s.warn(r, "if its CRD has a status subresource, an API server would drop part of the write to "+cause+"; add the CRD to the state")
		default:
			s.warn(r, "an API server would drop part of the write to "+cause)
		}
	}
	return nil
}

func (s *simulator) fateOfRefusal(r *runner) string {
	if r.allowFailure || s.webhooks.depth > 0 {
		return "fails"
	}
	return "fails, and would block its queue"
}
