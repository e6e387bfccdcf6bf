// Package simulate runs hooks as the operators do, on a cluster in memory. hookctl and hooktest share it.
//
// Configs, contexts, operations and values patches all go through the operators' own code.
// Only informers, queues, the call of jq and the wait after a Delete are replaced, so that nothing waits
// without a limit and each run is repeatable.
package simulate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/cleanup"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Simulation is hooks and the state that they start from.
type Simulation struct {
	program.Launch
	Hooks   []program.Program
	Cluster *memcluster.Cluster
	// Values are for addon-operator.
	Values map[string]any
	// Remotes are other clusters, by name, for hooks that honour the sandbox.
	Remotes map[string]*memcluster.Cluster
	// Progress, if set, hears of each step.
	Progress func(step string)
}

type simulator struct {
	Simulation
	dir     string
	runners []*runner
	values  *values
	result  *Result
	masker  *mask.Masker // has learnt nothing, and only says which kinds hold credentials

	runs       int
	repeats    map[string]int
	lastChange string
}

// Run starts the hooks, fires each schedule once, and feeds changes back until there are none.
// With an error it still returns what has happened so far.
func (sim Simulation) Run(ctx context.Context) (*Result, error) {
	s := &simulator{Simulation: sim, repeats: map[string]int{}, values: newValues(sim.Values)}
	s.result = &Result{Cluster: sim.Cluster, Remotes: sim.Remotes, values: s.values, metrics: map[string]map[string]float64{}}
	dir, removeDir, err := cleanup.TempDir()
	if err != nil {
		return s.result, err
	}
	defer removeDir()
	s.dir = dir
	sandbox, err := program.Sandbox(dir)
	if err != nil {
		return s.result, err
	}
	if err := writeRemotes(sandbox, s.Remotes); err != nil {
		return s.result, err
	}
	err = s.operate(ctx)
	return s.result, cmp.Or(err, readRemotes(sandbox, s.Remotes))
}

func (s *simulator) progress(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

func (s *simulator) warn(r *runner, text string) { s.result.Log.Warn(r.Name, text) }

// loadHooks asks each hook about itself.
func (s *simulator) loadHooks(ctx context.Context) (err error) {
	if s.result.hooks, err = s.Introduce(ctx, s.Hooks...); err != nil {
		return err
	}
	s.masker = mask.New(program.Descriptions(s.result.hooks...)...)
	// A misspelt selector would show a plan for the wrong Nodes.
	if s.result.Log, err = s.CheckRunSettings(s.result.hooks); err != nil {
		return err
	}
	for _, h := range s.result.hooks {
		config, err := s.Config(ctx, h.Program)
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		s.runners = append(s.runners, newRunner(h, config))
	}
	return nil
}

func (s *simulator) operate(ctx context.Context) error {
	if err := s.loadHooks(ctx); err != nil {
		return err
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
			order = r.config.OnStartup.Order
			has = true
		}
		if has {
			orders[r] = order
			bound = append(bound, r)
		}
	}
	slices.SortStableFunc(bound, func(a, b *runner) int { return cmp.Compare(orders[a], orders[b]) })
	for _, r := range bound {
		plain := bindingcontext.BindingContext{Binding: string(bindingType)}
		plain.Metadata.BindingType = bindingType
		plain.Metadata.IncludeAllSnapshots = bindingType != hooktypes.OnStartup
		if err := s.runAlone(ctx, r, false, plain); err != nil {
			return err
		}
	}
	return nil
}

// runAlone is a run in the main queue, which is not merged with the events that wait.
func (s *simulator) runAlone(ctx context.Context, r *runner, allowFailure bool, contexts ...bindingcontext.BindingContext) error {
	waiting := r.queue
	r.queue = queue{}
	r.enqueue(allowFailure, contexts...)
	err := s.run(ctx, r)
	caused := r.queue
	r.queue = waiting
	r.enqueue(caused.allowFailure, caused.queued...)
	return err
}

func (s *simulator) synchronize(ctx context.Context, r *runner) error {
	for _, config := range r.config.OnKubernetesEvents {
		s.progress("%s: listing %s", r.Name, config.BindingName)
		b, err := s.startBinding(ctx, config)
		if err != nil {
			return fmt.Errorf("%s: binding %q would block the operator's start: %w", r.Name, config.BindingName, err)
		}
		if doubt := s.Cluster.Doubt(b.kind); doubt != "" {
			s.warn(r, fmt.Sprintf("binding %q sees nothing: %s", b.BindingName, doubt))
		}
		r.bindings = append(r.bindings, b)
	}
	for i, b := range r.bindings {
		if !b.ExecuteHookOnSynchronization || r.config.Version == "v0" || r.groupSynchronizesAfter(i) {
			continue
		}
		contexts := b.contexts(eventtypes.KubeEvent{Type: eventtypes.TypeSynchronization})
		if err := s.runAlone(ctx, r, b.AllowFailure, contexts...); err != nil {
			return err
		}
	}
	return nil
}

// settle works off every queue. Under addon-operator, changed values bring the Helm bindings again.
func (s *simulator) settle(ctx context.Context) error {
	for {
		var err error
		next := slices.IndexFunc(s.runners, func(r *runner) bool { return len(r.queued) > 0 })
		switch {
		case next >= 0:
			err = s.run(ctx, s.runners[next])
		case s.Addon && !s.values.rendered:
			err = s.render(ctx)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *simulator) render(ctx context.Context) error {
	if err := s.runInOrder(ctx, protocol.BeforeHelm); err != nil {
		return err
	}
	s.values.rendered = true
	return s.runInOrder(ctx, protocol.AfterHelm)
}
