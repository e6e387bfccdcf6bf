package real

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
)

const (
	// maxAttempts lets one failure pass, as when a write has raced with another.
	maxAttempts = 2
	// patience is added to the time limit while the operator is silent. It waits 20 seconds for a Delete.
	patience = 25 * time.Second
)

// A settler is the listener of one wait for the hooks to settle.
type settler struct {
	engine     *Engine
	lastActive time.Time
	// written holds the objects that have changed since the last run was reported.
	written map[kube.Key]bool
	// hasActed is set when a hook has run, or the cluster has been changed from here.
	hasActed bool
}

// Settle gives a hook that has failed, and that would try again at its resync, one more run.
func (e *Engine) Settle(ctx context.Context, crontabs []string) (kube.ChangeSet, error) {
	s := &settler{engine: e, lastActive: time.Now(), written: map[kube.Key]bool{}}
	return e.finish(ctx, s.settle(ctx, crontabs))
}

func (s *settler) settle(ctx context.Context, crontabs []string) error {
	if err := s.awaitRest(ctx, crontabs); err != nil {
		return err
	}
	var resyncs []string
	for _, q := range s.engine.queues {
		if q.failure != nil {
			resyncs = append(resyncs, q.hook.Description.Resync)
		}
	}
	if len(resyncs) > 0 {
		if err := s.awaitRest(ctx, slices.Compact(slices.Sorted(slices.Values(resyncs)))); err != nil {
			return err
		}
	}
	for _, q := range s.engine.queues {
		if q.failure != nil {
			return fmt.Errorf("%s: it keeps failing: %w", q.hook.Name, q.failure)
		}
	}
	s.engine.warnOfRepeatedWrites()
	return nil
}

// awaitRest returns when the bindings have seen all that the API server has, no event is on its way,
// and the queues are still empty after that.
func (s *settler) awaitRest(ctx context.Context, crontabs []string) error {
	e := s.engine
	e.operator.Send(supervisor.Command{Fire: crontabs})
	for {
		e.operator.Send(supervisor.Command{AwaitQueues: true, AwaitSnapshots: true})
		if err := e.serve(ctx, s); err != nil {
			return err
		}
		s.hasActed = false
		if err := e.cluster.AwaitIdle(ctx, e.operator.Process); err != nil {
			return err
		}
		e.operator.Send(supervisor.Command{AwaitQueues: true})
		if err := e.serve(ctx, s); err != nil {
			return err
		}
		if err := s.look(ctx); err != nil || !s.hasActed {
			return err
		}
	}
}

func (s *settler) tick(ctx context.Context) error {
	if err := s.look(ctx); err != nil {
		return err
	}
	if limit := s.engine.sim.Launch.TimeLimit() + patience; s.engine.runs.active == 0 && time.Since(s.lastActive) > limit {
		return fmt.Errorf("the operator has work left, but has done nothing for %s; a jq filter may never end", limit)
	}
	return nil
}

func (s *settler) look(ctx context.Context) error {
	activity, err := s.engine.cluster.Reconcile(ctx)
	if activity.Any {
		s.lastActive = time.Now()
	}
	s.hasActed = s.hasActed || activity.Acted
	for _, key := range activity.Written {
		s.written[key] = true
	}
	return err
}

func (s *settler) beforeRun(_ context.Context, h *program.Hook) error {
	return s.engine.journal.CountRun(h.Name)
}

func (s *settler) afterRun(run program.Run) error {
	s.lastActive = time.Now()
	s.engine.journal.Record(run)
	// What is not a hook's own exit, such as a timeout, would only come again.
	if run.Err != nil && !errors.As(run.Err, new(program.Failure)) {
		return fmt.Errorf("%s: %w", run.Hook.Name, run.Err)
	}
	return nil
}

func (s *settler) hear(ctx context.Context, report supervisor.Report) (done bool, _ error) {
	s.lastActive = time.Now()
	switch report.Kind {
	case supervisor.Reached:
		return true, nil
	case supervisor.Succeeded, supervisor.Failed:
		s.hasActed = true
		q := s.engine.queues[report.Hook]
		if err := cmp.Or(s.judge(q, report), s.countRepeats(ctx)); err != nil {
			return false, fmt.Errorf("%s: %w", q.hook.Name, err)
		}
		return false, nil
	}
	return false, s.engine.trouble(ctx, report)
}

func (s *settler) judge(q *queue, report supervisor.Report) error {
	err := s.engine.reported(report).Err
	switch {
	case report.Kind == supervisor.Succeeded:
		triedNothing := q.isReport(report.Binding)
		if q.failure != nil && !triedNothing {
			s.engine.journal.Warn(q.hook.Name, "failed once, and then succeeded: "+q.failure.Error())
			q.failure = nil
		}
	case !report.Allowed && report.Attempt >= maxAttempts:
		return fmt.Errorf("it keeps failing, and blocks its queue: %w", err)
	case !report.Allowed || q.hook.RetriesFailures():
		q.failure = err
	case errors.As(err, new(program.Failure)):
		s.engine.journal.Warn(q.hook.Name, "failed, which its binding allows: "+err.Error())
	default:
		return err
	}
	return nil
}

// countRepeats counts the changes to watched objects, since only those can keep hooks running.
func (s *settler) countRepeats(ctx context.Context) error {
	if err := s.look(ctx); err != nil {
		return err
	}
	watched := map[schema.GroupKind]bool{}
	for _, h := range s.engine.sim.Hooks {
		for _, binding := range h.Config.OnKubernetesEvents {
			if kind, served := s.engine.cluster.Kinds.Known(binding.Monitor.ApiVersion, binding.Monitor.Kind); served {
				watched[kind.GroupKind()] = true
			}
		}
	}
	defer clear(s.written)
	for _, key := range slices.SortedFunc(maps.Keys(s.written), kube.Key.Compare) {
		if !watched[key.GroupKind] {
			continue
		}
		if err := s.engine.journal.CountRepeat(key.String()); err != nil {
			return err
		}
	}
	return nil
}
