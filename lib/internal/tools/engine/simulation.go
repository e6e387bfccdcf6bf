// Package engine runs hooks as the operators do, on a cluster in memory. hookctl and hooktest share it.
//
// Configs, contexts, operations and values patches all go through the operators' own code.
// Only informers, with their filters, and queues are replaced, so that nothing waits and each run is repeatable.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/deckhouse/deckhouse/pkg/log"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

const (
	// maxRepeats is how many runs one object's changes may cause.
	maxRepeats = 25
	// maxRuns ends hooks that keep finding new objects to change.
	maxRuns = 1000
)

// The operator's packages log to stdout unless they are told not to.
func init() { log.SetDefault(log.NewNop()) }

// A Simulation is hooks and the state that they start from.
type Simulation struct {
	Launch
	Hooks   []Program
	Cluster *memcluster.Cluster
	// Values are for addon-operator.
	Values map[string]any
	// Seeds are other clusters, by name, for hooks that honour the sandbox.
	Seeds map[string]*memcluster.Cluster
	// Progress, if set, hears of each step.
	Progress func(step string)
}

type simulator struct {
	Simulation
	dir     string
	runners []*runner
	values  *values
	result  *Result

	runs       int
	repeats    map[string]int
	lastChange string
}

// Run starts the hooks, fires each schedule once, and feeds changes back until there are none.
// With an error it still returns what has happened so far.
func (sim Simulation) Run(ctx context.Context) (*Result, error) {
	s := &simulator{Simulation: sim, repeats: map[string]int{}, values: newValues(sim.Values)}
	s.result = &Result{Cluster: sim.Cluster, Seeds: sim.Seeds, values: s.values}
	var err error
	if s.dir, err = os.MkdirTemp("", "hookset"); err != nil {
		return s.result, err
	}
	defer func() { _ = os.RemoveAll(s.dir) }()
	if err = writeSandbox(s.sandbox(), s.Seeds); err == nil {
		err = s.operate(ctx)
	}
	if err == nil {
		s.result.Seeds, err = readSandbox(s.sandbox(), s.Seeds)
	}
	return s.result, err
}

func (s *simulator) sandbox() string { return filepath.Join(s.dir, "sandbox") }

func (s *simulator) progress(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

func (s *simulator) warn(r *runner, text string) {
	s.result.Logs = append(s.result.Logs, LogLine{r.Name, "warn", text})
}

func (s *simulator) operate(ctx context.Context) error {
	for _, program := range s.Hooks {
		config, err := s.Config(ctx, program)
		if err != nil {
			return fmt.Errorf("%s: %w", program.Name, err)
		}
		s.runners = append(s.runners, &runner{Program: program, config: config})
	}
	if err := s.runInOrder(ctx, hooktypes.OnStartup); err != nil {
		return err
	}
	for _, r := range s.runners {
		if err := s.synchronize(ctx, r); err != nil {
			return err
		}
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	for _, r := range s.runners {
		r.enqueueSchedules()
	}
	return s.settle(ctx)
}

// runInOrder runs the hooks that have onStartup or a Helm binding.
func (s *simulator) runInOrder(ctx context.Context, bindingType hooktypes.BindingType) error {
	orders := map[*runner]float64{}
	var bound []*runner
	for _, r := range s.runners {
		order, has := r.config.HelmOrders[string(bindingType)]
		if bindingType == hooktypes.OnStartup && r.config.OnStartup != nil {
			order, has = r.config.OnStartup.Order, true
		}
		if has {
			orders[r], bound = order, append(bound, r)
		}
	}
	slices.SortStableFunc(bound, func(a, b *runner) int { return cmp.Compare(orders[a], orders[b]) })
	for _, r := range bound {
		if err := s.runAlone(ctx, r, func() { r.enqueuePlain(bindingType, bindingType != hooktypes.OnStartup) }); err != nil {
			return err
		}
	}
	return nil
}

// runAlone is a run in the main queue, which is not merged with the events that wait.
func (s *simulator) runAlone(ctx context.Context, r *runner, enqueue func()) error {
	waiting, allowFailure := r.queued, r.allowFailure
	r.queued = nil
	enqueue()
	err := s.run(ctx, r)
	waiting, r.queued = r.queued, waiting
	allowFailure, r.allowFailure = r.allowFailure, allowFailure
	r.enqueue(allowFailure, waiting...)
	return err
}

func (s *simulator) synchronize(ctx context.Context, r *runner) error {
	for _, config := range r.config.OnKubernetesEvents {
		s.progress("%s: listing %s", r.Name, config.BindingName)
		b, err := startBinding(ctx, config, s.Cluster)
		if err != nil {
			return fmt.Errorf("%s: binding %q would block the operator's start: %w", r.Name, config.BindingName, err)
		}
		r.bindings = append(r.bindings, b)
	}
	for i, b := range r.bindings {
		groupRunsNext := b.Group != "" && i+1 < len(r.bindings) && r.bindings[i+1].Group == b.Group && r.bindings[i+1].ExecuteHookOnSynchronization
		if !b.ExecuteHookOnSynchronization || r.config.Version == "v0" || groupRunsNext {
			continue
		}
		err := s.runAlone(ctx, r, func() {
			r.enqueue(b.AllowFailure, b.contexts(eventtypes.KubeEvent{Type: eventtypes.TypeSynchronization})...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// settle works off every queue. Under addon-operator, changed values bring the Helm bindings again.
func (s *simulator) settle(ctx context.Context) error {
	for {
		var err error
		if i := slices.IndexFunc(s.runners, func(r *runner) bool { return len(r.queued) > 0 }); i >= 0 {
			err = s.run(ctx, s.runners[i])
		} else if s.Addon && !s.values.rendered {
			err = s.runInOrder(ctx, beforeHelm)
			s.values.rendered = true
			if err == nil {
				err = s.runInOrder(ctx, afterHelm)
			}
		} else {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *simulator) run(ctx context.Context, r *runner) error {
	if s.runs++; s.runs > maxRuns {
		return fmt.Errorf("the hooks never settle: after %d runs, %s has just changed", maxRuns, s.lastChange)
	}
	s.progress("run %d: %s", s.runs, r.Name)
	mayFail := r.allowFailure && !r.retriesFailures()
	err := s.execute(ctx, r)
	if mayFail && errors.As(err, new(failure)) {
		s.warn(r, "failed, which its binding allows: "+err.Error())
		err = nil
	}
	if err == nil {
		err = s.deliverEvents()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	return nil
}

func (s *simulator) execute(ctx context.Context, r *runner) error {
	bindingContext, err := r.takeContextFile()
	var currentValues []byte
	if err == nil && s.Addon {
		currentValues, err = json.Marshal(s.values.current)
	}
	if err != nil {
		return err
	}
	run, err := prepare(s.dir, s.sandbox(), bindingContext, currentValues)
	if err != nil {
		return err
	}
	stdout, stderr, err := s.exec(ctx, r.Program, run.files)
	if s.result.Logs = append(s.result.Logs, parseLog(r.Name, stdout)...); err != nil {
		return err
	}
	s.result.Logs = append(s.result.Logs, parseLog(r.Name, stderr)...)
	out, err := run.outputs(r.Name)
	if err != nil {
		return err
	}
	s.result.noteMetrics(out.metrics)
	if err := s.applyOperations(ctx, r, out); err != nil {
		return err
	}
	changed, err := s.values.apply(out.valuesPatch, r.watchesCredentials())
	if changed != "" {
		return s.countRepeat("the value " + changed)
	}
	return err
}

func (s *simulator) deliverEvents() error {
	changes, triggers := s.Cluster.Drain(), map[memcluster.Key]bool{}
	for _, r := range s.runners {
		s.progress("run %d: filtering %d changes for %s", s.runs, len(changes), r.Name)
		if err := r.observe(changes, triggers); err != nil {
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
	if s.repeats[what]++; s.repeats[what] > maxRepeats {
		return fmt.Errorf("it never settles: %s still changes after %d runs", what, maxRepeats)
	}
	return nil
}
