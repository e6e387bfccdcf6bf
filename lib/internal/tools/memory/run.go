package memory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// run gives a hook its queued contexts, applies what it asks for, and queues the events that follow.
func (e *Engine) run(ctx context.Context, q *queue) error {
	if err := e.journal.CountRun(q.hook.Name); err != nil {
		return err
	}
	mayFail := q.allowFailure && !q.hook.RetriesFailures()
	err := e.runBatch(ctx, q)
	if mayFail && errors.As(err, new(program.Failure)) {
		e.journal.Warn(q.hook.Name, "failed, which its binding allows: "+err.Error())
		err = nil
	}
	if err == nil {
		err = e.deliverEvents(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", q.hook.Name, err)
	}
	return nil
}

// execute runs a hook, and applies its operations.
func (e *Engine) execute(ctx context.Context, launch program.Launch, q *queue, in program.Inputs) program.Run {
	run := launch.Run(ctx, q.hook, in)
	if run.CalledStub {
		run.Outputs = program.Outputs{}
		run.Err = errNeedsReal
	}
	e.journal.Record(run)
	if run.Err == nil {
		run = e.journal.WithoutRefused(run)
	}
	if run.Err == nil {
		run.Err = e.applyOperations(ctx, q, run)
	}
	return run
}

func (e *Engine) runBatch(ctx context.Context, q *queue) (err error) {
	var in program.Inputs
	if in.Context, err = q.takeContextFile(); err != nil {
		return err
	}
	values := e.journal.Values
	if e.launch.Addon {
		if in.Values, err = values.JSON(); err != nil {
			return err
		}
	}
	run := e.execute(ctx, e.launch, q, in)
	if run.Err != nil {
		return run.Err
	}
	q.enqueueSchedules(run.Continuation())
	changed, err := values.Apply(run)
	if err != nil {
		return err
	}
	// A script cannot say which of its values are public, so its watches decide.
	if q.hook.Described || slices.ContainsFunc(q.bindings, func(b *binding) bool { return e.journal.HoldsCredentials(b.kind) }) {
		values.Guard(q.hook.Name, run.ValuesPatch)
	}
	if changed == "" {
		return nil
	}
	e.rendered = false
	return e.journal.CountRepeat("the value " + changed)
}

func (e *Engine) deliverEvents(ctx context.Context) error {
	e.server.collectGarbage()
	changes := e.server.events
	e.server.events = nil
	for _, change := range changes {
		e.journal.Guard(change.After)
	}
	triggers := map[kube.Key]bool{}
	for _, q := range e.queues {
		e.journal.Progress("filtering %d changes for %s", len(changes), q.hook.Name)
		if err := q.observe(ctx, changes, triggers); err != nil {
			return err
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(triggers), kube.Key.Compare) {
		if err := e.journal.CountRepeat(key.String()); err != nil {
			return err
		}
	}
	return nil
}
