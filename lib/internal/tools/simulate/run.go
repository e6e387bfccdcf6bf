package simulate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// run gives a hook its queued contexts, applies what it asks for, and queues the events that follow.
func (s *simulator) run(ctx context.Context, r *runner) error {
	if err := s.CountRun(r.Name); err != nil {
		return err
	}
	mayFail := r.allowFailure && !r.config.RetriesFailures()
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
	in := program.Inputs{Sandbox: s.Sandbox}
	if in.Context, err = r.takeContextFile(); err != nil {
		return program.Files{}, err
	}
	if s.Addon {
		if in.Values, err = json.Marshal(s.values.current); err != nil {
			return program.Files{}, err
		}
	}
	return program.Prepare(s.Dir, in)
}

// launch runs a hook on its files, and applies its operations.
func (s *simulator) launch(ctx context.Context, launch program.Launch, r *runner, files program.Files) (program.Outputs, error) {
	log, err := launch.Run(ctx, r.Program, files)
	s.NoteLog(log)
	if err := cmp.Or(s.checkTripwire(), err); err != nil {
		return program.Outputs{}, err
	}
	out, err := files.Outputs(r.Name)
	if err != nil {
		return out, err
	}
	s.NoteOutputs(r.Name, out)
	return out, s.applyOperations(ctx, r, out.Operations)
}

func (s *simulator) execute(ctx context.Context, r *runner) error {
	files, err := s.prepare(r)
	if err != nil {
		return err
	}
	out, err := s.launch(ctx, s.Launch, r, files)
	if err != nil {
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
	return s.CountRepeat("the value " + changed)
}

func (s *simulator) deliverEvents(ctx context.Context) error {
	s.Cluster.CollectGarbage()
	changes := s.Cluster.Drain()
	for _, change := range changes {
		s.NoteSeen(change.After)
	}
	triggers := map[memcluster.Key]bool{}
	for _, r := range s.runners {
		s.Tell("run %d: filtering %d changes for %s", s.runs, len(changes), r.Name)
		if err := r.followNamespaces(ctx, changes); err != nil {
			return err
		}
		if err := r.observe(ctx, changes, triggers); err != nil {
			return err
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(triggers), memcluster.Key.Compare) {
		if err := s.CountRepeat(key.String()); err != nil {
			return err
		}
	}
	return nil
}
