package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deckhouse/deckhouse/pkg/log"
	sdk "github.com/deckhouse/module-sdk/pkg"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
)

// guardStart opens the filter of every Update.
const guardStart = `"jqFilter":"if (try .metadata.uid catch null)==`

func (s *simulator) applyOperations(ctx context.Context, r *runner, out outputs) error {
	patcher := objectpatch.NewObjectPatcher(s.Cluster.Client(), log.NewNop())
	for i, operation := range out.operations {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.progress("run %d: %s, operation %d of %d", s.runs, r.Name, i+1, len(out.operations))
		if err := patcher.ExecuteOperation(operation); err != nil {
			return fmt.Errorf("operation %d (%s) %s: %w", i+1, operation.Description(), r.fateOfRefusal(), operationError(operation.Description(), err))
		}
		if err := s.reportDrops(r, operation); err != nil {
			return fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	// Nothing races with a hook here, so the hook itself is the cause.
	if !s.Cluster.HasUndrained() && bytes.Contains(out.rawOperations, []byte(guardStart)) {
		s.warn(r, "its Updates change nothing: a field has that value already, or the change does not fit the object's shape")
	}
	return nil
}

// reportDrops returns an error for a write of which nothing is left, since the hook would repeat it for ever.
func (s *simulator) reportDrops(r *runner, operation sdk.PatchCollectorOperation) error {
	drops := s.Cluster.TakeDrops()
	// CreateOrUpdate sends a whole object, which is not meant to replace the status.
	if strings.HasPrefix(operation.Description(), "Create") {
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

func (r *runner) fateOfRefusal() string {
	if r.allowFailure {
		return "fails"
	}
	return "fails, and would block its queue"
}
