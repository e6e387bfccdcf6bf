package real

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
)

// reported returns the run that a Succeeded or Failed is about, with the operator's own error if it has one.
// With runs in several queues, that is the oldest one that has ended in the same way.
// If the run is unfinished, reported asks for the next.
func (e *Engine) reported(report supervisor.Report) (run program.Run) {
	q := e.queues[report.Hook]
	run.Hook = q.hook
	hookHasFailed := report.Kind == supervisor.Failed && report.Cause == ""
	if i := slices.IndexFunc(q.unreported, func(run program.Run) bool { return (run.Err != nil) == hookHasFailed }); i >= 0 {
		run = q.unreported[i]
		q.unreported = slices.Delete(q.unreported, i, i+1)
	}
	if report.Kind == supervisor.Failed && run.Err == nil {
		run.Err = errors.New(cmp.Or(e.explainEscalation(report.Cause, run.Operations), "the operator gives no cause"))
	}
	if crontabs := run.Continuation(); len(crontabs) > 0 {
		e.operator.Send(supervisor.Command{Fire: crontabs})
	}
	return run
}

// trouble returns the error of a Report that is not about a run, or nil if the operator will get past it.
func (e *Engine) trouble(ctx context.Context, report supervisor.Report) error {
	switch report.Kind {
	case supervisor.CannotWatch:
		h := e.queues[report.Hook].hook
		if err := e.defineWatched(ctx, h); err != nil || report.Attempt < maxAttempts {
			return err
		}
		return fmt.Errorf("%s: a binding blocks the operator's start: %s", h.Name, report.Cause)
	case supervisor.Warned:
		e.journal.Warn("API server", report.Cause)
		return nil
	case supervisor.Ended:
		return errors.New("the operator has ended: " + report.Cause)
	}
	return errors.New(report.Cause)
}

// awaitReport is for a time when no run may start.
func (e *Engine) awaitReport(ctx context.Context, kind supervisor.Kind) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case report := <-e.operator.Reports:
			if report.Kind == kind {
				return nil
			}
			if err := e.trouble(ctx, report); err != nil {
				return err
			}
		}
	}
}
