package simulate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

const (
	// maxRepeats is how many runs one object's changes may cause.
	maxRepeats = 25
	// maxRuns ends hooks that keep finding new objects to change.
	maxRuns = 1000
	// maxLog bounds what all runs together print.
	maxLog = 64 << 20
)

// run gives a hook its queued contexts, applies what it asks for, and queues the events that follow.
func (s *simulator) run(ctx context.Context, r *runner) error {
	s.runs++
	if s.runs > maxRuns {
		return fmt.Errorf("the hooks never settle: after %d runs, %s has just changed", maxRuns, s.lastChange)
	}
	if s.result.Log.Size() > maxLog {
		return fmt.Errorf("the hooks have printed more than the limit of %d MiB in all", maxLog>>20)
	}
	s.progress("run %d: %s", s.runs, r.Name)
	mayFail := r.allowFailure && !r.retriesFailures()
	err := s.execute(ctx, r)
	if mayFail && errors.As(err, new(program.Failure)) {
		s.warn(r, "failed, which its binding allows: "+err.Error())
		err = nil
	}
	if err == nil {
		err = s.deliverEvents(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	return nil
}

func (s *simulator) prepare(r *runner) (_ program.Files, err error) {
	var in program.Inputs
	if in.Context, err = r.takeContextFile(); err != nil {
		return program.Files{}, err
	}
	if s.Addon {
		if in.Values, err = json.Marshal(s.values.current); err != nil {
			return program.Files{}, err
		}
	}
	return program.Prepare(s.dir, in)
}

func (s *simulator) execute(ctx context.Context, r *runner) error {
	files, err := s.prepare(r)
	if err != nil {
		return err
	}
	log, err := s.Launch.Run(ctx, r.Program, files)
	s.result.Log = append(s.result.Log, log...)
	if err != nil {
		return err
	}
	out, err := files.Outputs(r.Name)
	if err != nil {
		return err
	}
	s.result.noteMetrics(out.Metrics)
	if err := s.applyOperations(ctx, r, out.Operations); err != nil {
		return err
	}
	if err := out.CheckValuesPatch(s.values.module); err != nil {
		return err
	}
	changed, err := s.values.apply(out.ValuesPatch)
	if err != nil {
		return err
	}
	// A script cannot say which of its values are public, so its watches decide.
	if r.Description != nil || r.watchesCredentials(s.masker) {
		s.values.guard(r.Name, out.ValuesPatch)
	}
	if changed == "" {
		return nil
	}
	return s.countRepeat("the value " + changed)
}

func (s *simulator) deliverEvents(ctx context.Context) error {
	changes := s.Cluster.Drain()
	triggers := map[memcluster.Key]bool{}
	for _, r := range s.runners {
		s.progress("run %d: filtering %d changes for %s", s.runs, len(changes), r.Name)
		if err := r.observe(ctx, changes, triggers); err != nil {
			return err
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(triggers), memcluster.Key.Compare) {
		if err := s.countRepeat(key.String()); err != nil {
			return err
		}
	}
	return nil
}

func (s *simulator) countRepeat(what string) error {
	s.lastChange = what
	s.repeats[what]++
	if s.repeats[what] > maxRepeats {
		return fmt.Errorf("it never settles: %s still changes after %d runs", what, maxRepeats)
	}
	return nil
}
