package realrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/realoperator"
)

const (
	// tendInterval is how long a hook may wait for the end of a Pod or a Namespace that it has deleted.
	tendInterval = 300 * time.Millisecond
	// maxAttempts lets one failure pass, as when a write has raced with another.
	maxAttempts = 2
	// patience is added to the time limit while the operator is silent. It waits 20 seconds for a Delete.
	patience = 25 * time.Second
)

// A settling is one wait for the hooks to come to rest.
type settling struct {
	*engine
	lastActive time.Time
	// written holds the objects that have changed since the last run was reported.
	written map[memcluster.Key]bool
	// isStale is set if the cluster was changed from here after the operator was asked whether it has settled.
	isStale bool
	retried bool
}

func (e *engine) Settle(ctx context.Context) error {
	s := &settling{engine: e, lastActive: time.Now(), written: map[memcluster.Key]bool{}}
	err := s.wait(ctx)
	err = cmp.Or(err, e.sync(ctx))
	return cmp.Or(e.takeAnswers(), err) // a webhook's failure is the cause of any other
}

func (s *settling) wait(ctx context.Context) error {
	s.operator.AskSettled()
	ticks := time.Tick(tendInterval)
	for {
		var settled bool
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-ticks:
			err = cmp.Or(s.look(ctx), s.checkStall())
		case run := <-s.operator.Runs:
			if err = s.CountRun(s.hooks[run.Hook].Name); err == nil {
				s.begin(run)
			}
		case run := <-s.runs.ended:
			s.lastActive = time.Now()
			s.NoteLog(run.log)
			// What is not a hook's own exit, such as a timeout, would only come again.
			if failure := s.handBack(ctx, run); failure != nil && !errors.As(failure, new(program.Failure)) {
				err = fmt.Errorf("%s: %w", s.hooks[run.Hook].Name, failure)
			}
		case report := <-s.operator.Reports:
			s.lastActive = time.Now()
			settled, err = s.judge(ctx, report)
		}
		if settled || err != nil {
			return err
		}
	}
}

func (s *settling) look(ctx context.Context) error {
	activity, err := s.tend(ctx)
	if activity.Any {
		s.lastActive = time.Now()
	}
	s.isStale = s.isStale || activity.Acted
	for _, key := range activity.Written {
		s.written[key] = true
	}
	return err
}

func (s *settling) checkStall() error {
	if limit := s.TimeLimit() + patience; s.runs.active == 0 && time.Since(s.lastActive) > limit {
		return fmt.Errorf("the operator has work left, but has done nothing for %s; a jq filter may never end", limit)
	}
	return nil
}

func (s *settling) judge(ctx context.Context, report realoperator.Report) (settled bool, _ error) {
	switch report.Kind {
	case realoperator.Succeeded, realoperator.Failed:
		h := s.hooks[report.Hook]
		if err := cmp.Or(s.judgeRun(h, report), s.countRepeats(ctx)); err != nil {
			return false, fmt.Errorf("%s: %w", h.Name, err)
		}
		return false, nil
	case realoperator.Settled:
		return s.conclude(ctx)
	}
	return false, s.trouble(ctx, report)
}

// trouble returns the error of a Report that is not about a run, or nil if the operator will get past it.
func (e *engine) trouble(ctx context.Context, report realoperator.Report) error {
	switch report.Kind {
	case realoperator.CannotWatch:
		h := e.hooks[report.Hook]
		if err := e.defineWatched(ctx, h); err != nil || report.Attempt < maxAttempts {
			return err
		}
		return fmt.Errorf("%s: a binding blocks the operator's start: %s", h.Name, report.Cause)
	case realoperator.Warned:
		e.Warn("API server", report.Cause)
		return nil
	case realoperator.Ended:
		return errors.New("the operator has ended: " + report.Cause)
	}
	return errors.New(report.Cause)
}

func (s *settling) judgeRun(h *hookState, report realoperator.Report) error {
	err := s.reported(h, report).err
	switch {
	case report.Kind == realoperator.Succeeded:
		triedNothing := h.config.RetriesFailures() && report.Binding == protocol.ReportBinding
		if h.failure != nil && !triedNothing {
			s.Warn(h.Name, "failed once, and then succeeded: "+h.failure.Error())
			h.failure = nil
		}
	case !report.Allowed && report.Attempt >= maxAttempts:
		return fmt.Errorf("it keeps failing, and blocks its queue: %w", err)
	case !report.Allowed || h.config.RetriesFailures():
		h.failure = err
	case errors.As(err, new(program.Failure)):
		s.Warn(h.Name, "failed, which its binding allows: "+err.Error())
	default:
		return err
	}
	return nil
}

// countRepeats counts the changes to watched objects, since only those can keep hooks running.
func (s *settling) countRepeats(ctx context.Context) error {
	if err := s.look(ctx); err != nil {
		return err
	}
	watched := map[schema.GroupKind]bool{}
	for _, h := range s.hooks {
		for _, binding := range h.config.OnKubernetesEvents {
			if kind, served := s.cluster.KnownKind(binding.Monitor.ApiVersion, binding.Monitor.Kind); served {
				watched[kind.GroupKind()] = true
			}
		}
	}
	defer clear(s.written)
	for _, key := range slices.SortedFunc(maps.Keys(s.written), memcluster.Key.Compare) {
		if !watched[key.GroupKind] {
			continue
		}
		if err := s.CountRepeat(key.String()); err != nil {
			return err
		}
	}
	return nil
}

// conclude takes the operator's word that it has settled, unless a hook is still to try again.
func (s *settling) conclude(ctx context.Context) (settled bool, _ error) {
	if err := s.look(ctx); err != nil {
		return false, err
	}
	var resyncs []string
	for _, h := range s.hooks {
		if h.failure == nil {
			continue
		}
		if s.retried {
			return false, fmt.Errorf("%s: it keeps failing: %w", h.Name, h.failure)
		}
		resyncs = append(resyncs, h.config.Resync())
	}
	if len(resyncs) == 0 && !s.isStale {
		s.warnOfRepeatedWrites()
		return true, nil
	}
	s.retried = s.retried || len(resyncs) > 0
	s.isStale = false
	s.operator.Fire(slices.Compact(slices.Sorted(slices.Values(resyncs))))
	s.operator.AskSettled()
	return false, nil
}
