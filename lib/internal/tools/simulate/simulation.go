// Package simulate takes an Engine through start-up and later steps, and lets the hooks settle after each.
// hookctl and hooktest share it. Packages memory and real have the engines.
package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Simulation is hooks, the state that they start from, and what happens later.
type Simulation struct {
	Launch program.Launch
	// Hooks have been described.
	Hooks []*program.Hook
	State *kube.State
	// Values are for addon-operator.
	Values map[string]any
	// Remotes are other clusters, by name, for hooks that honour the sandbox.
	Remotes map[string]kube.Objects
	Steps   []Step
	// KeepOperations fills in Outcome.Operations.
	KeepOperations bool
	// Progress, if set, hears of each step.
	Progress func(step string)
}

// An Engine plays the operator and the API server. It reports each run of a hook to the Journal. When a method
// returns, the Simulation's State is up to date, and the change set is what has led there, also with an error.
type Engine interface {
	// Start starts the operator, with schedules that fire only through Settle. It calls Simulation.Configure.
	Start(ctx context.Context, sim Simulation, journal *Journal) (kube.ChangeSet, error)
	// Apply edits the cluster. Only webhooks run before the next Settle.
	Apply(ctx context.Context, edits Edits) (kube.ChangeSet, error)
	// Restart replaces the operator by a new one, which has seen none of the events since the last Settle.
	Restart(ctx context.Context) (kube.ChangeSet, error)
	// Settle fires each schedule that has one of the crontabs, and returns when no hook has anything left to do.
	Settle(ctx context.Context, crontabs []string) (kube.ChangeSet, error)
	// Convert reads objects of a kind that a hook converts in another version, and returns them in their order.
	Convert(ctx context.Context, objects []kube.Object, to kube.Kind) ([]kube.Object, error)
	// AsGiven returns an object of the State without the metadata that the Engine has made up.
	AsGiven(o kube.Object) kube.Object
	// Close is called also if Start has failed.
	Close()
}

// Run starts the hooks, fires each schedule once, and takes each step, letting the hooks settle after
// all of these. With an error it still returns what has happened so far.
func (sim Simulation) Run(ctx context.Context, engine Engine) (*Result, error) {
	s := NewSession(sim, engine)
	defer s.Close()
	err := s.run(ctx)
	return s.result(), err
}

func (s *Session) run(ctx context.Context) error {
	if err := s.Open(); err != nil {
		return err
	}
	if err := s.keepStage("start-up", s.startUp(ctx)); err != nil {
		return err
	}
	for _, step := range s.Simulation.Steps {
		if err := s.keepStage(step.Title, s.take(ctx, step)); err != nil {
			return fmt.Errorf("%s: %w", step.Title, err)
		}
	}
	s.warnOfIdleWebhooks()
	return nil
}

func (s *Session) startUp(ctx context.Context) error {
	if err := s.keep(s.engine.Start(ctx, s.Simulation, s.Journal)); err != nil {
		return err
	}
	if err := s.settle(ctx, s.crontabs()); err != nil {
		return err
	}
	return s.readConversions(ctx, s.Simulation.State.Objects)
}

// settle fires schedules only on hooks that have settled, and lets them settle again.
func (s *Session) settle(ctx context.Context, crontabs []string) error {
	if err := s.keep(s.engine.Settle(ctx, nil)); err != nil || len(crontabs) == 0 {
		return err
	}
	return s.keep(s.engine.Settle(ctx, crontabs))
}

func (s *Session) crontabs() (crontabs []string) {
	for _, h := range s.Simulation.Hooks {
		for _, schedule := range h.Config.Schedules {
			if !slices.Contains(crontabs, schedule.ScheduleEntry.Crontab) {
				crontabs = append(crontabs, schedule.ScheduleEntry.Crontab)
			}
		}
	}
	return crontabs
}
