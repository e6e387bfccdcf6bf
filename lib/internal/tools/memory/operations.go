package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deckhouse/deckhouse/pkg/log"
	sdk "github.com/deckhouse/module-sdk/pkg"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/jq"
	"github.com/hookset/hookset/lib/internal/safeyaml"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (e *Engine) applyOperations(ctx context.Context, q *queue, run program.Run) error {
	patcher := objectpatch.NewObjectPatcher(client{server: e.server}, log.NewNop())
	for i, op := range run.Operations {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		e.journal.Progress("%s: operation %d of %d", q.hook.Name, i+1, len(run.Operations))
		if err := e.apply(ctx, patcher, q, op); err != nil {
			// Not wrapped: a webhook's denial or failure is this run's failure, and no allowed one.
			return fmt.Errorf("operation %d (%s) %s: %s", i+1, op.Description(), e.fateOfRefusal(q), safeyaml.Censor(err).Error())
		}
		if err := e.reportDrops(q, op); err != nil {
			return fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	// Nothing races with a hook here, so the hook itself is the cause.
	if len(e.server.events) == 0 && !run.HasRefusals && run.Notes != nil && run.Notes.HasUpdates {
		e.journal.Warn(q.hook.Name, "its Updates change nothing: a field has that value already, or the change does not fit the object's shape")
	}
	return nil
}

// apply uses the operator's own patcher, without its two waits that cannot be stopped: for jq, and after a Delete.
func (e *Engine) apply(ctx context.Context, patcher *objectpatch.ObjectPatcher, q *queue, op program.Operation) error {
	if q.hook.Described {
		subject, kinds := op.Subject(), &e.server.state.Kinds
		_, err := kinds.Resolve(subject.GetAPIVersion(), subject.GetKind())
		if err := cmp.Or(err, q.hook.CheckRights(op, kinds)); err != nil {
			return err
		}
	}
	switch op.Operation {
	case objectpatch.JQPatch:
		return patcher.ExecuteOperation(e.stoppableJQPatch(ctx, op))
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

func refuseSurvivor(o kube.Object) (kube.Object, error) {
	return nil, fmt.Errorf("the finalizers %q keep the object, and Delete gives up after 20 seconds; DeleteInBackground does not wait", o.GetFinalizers())
}

func (e *Engine) stoppableJQPatch(ctx context.Context, op program.Operation) sdk.PatchCollectorOperation {
	filter := func(o kube.Object) (kube.Object, error) {
		encoded, err := e.applyFilter(ctx, jq.Compile(op.JQFilter), o)
		if err != nil {
			return nil, fmt.Errorf("its jqFilter fails: %w", err)
		}
		if text := gjson.ParseBytes(encoded).Str; strings.HasPrefix(text, protocol.Refused) {
			return nil, errors.New(text)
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
func (e *Engine) applyFilter(ctx context.Context, filter jq.Filter, o kube.Object) ([]byte, error) {
	result, err := filter.Apply(ctx, e.launch.TimeLimit(), o.Object)
	if err == nil || errors.Is(err, jq.ErrStopped) || !e.journal.HoldsCredentials(e.server.state.Kinds.Assume(o.GetAPIVersion(), o.GetKind())) {
		return result, err
	}
	return nil, errors.New("the cause is withheld, since it can quote a credential")
}

// reportDrops returns an error for a write of which nothing is left, since the hook would repeat it for ever.
func (e *Engine) reportDrops(q *queue, op program.Operation) error {
	drops := e.server.drops
	e.server.drops = nil
	// It sends a whole object, which is not meant to replace the status.
	if op.Operation == objectpatch.CreateOrUpdate {
		return nil
	}
	for _, drop := range drops {
		cause := drop.key.String() + ": " + drop.cause
		switch {
		case drop.whole:
			return errors.New("an API server would drop the write to " + cause)
		case drop.uncertain:
			e.journal.Warn(q.hook.Name, "if its CRD has a status subresource, an API server would drop part of the write to "+cause+"; add the CRD to the state")
		default:
			e.journal.Warn(q.hook.Name, "an API server would drop part of the write to "+cause)
		}
	}
	return nil
}

func (e *Engine) fateOfRefusal(q *queue) string {
	if q.allowFailure || e.depth > 0 {
		return "fails"
	}
	return "fails, and would block its queue"
}
