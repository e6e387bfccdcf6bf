// Package simulate takes hooks through start-up and later steps until they settle. hookctl and hooktest share it.
// It has the Engine for a cluster in memory, and package realrun has the one for a real API server.
package simulate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Simulation is hooks, the state that they start from, and what happens later.
type Simulation struct {
	program.Launch
	Hooks   []program.Program
	Cluster *memcluster.Cluster
	// Values are for addon-operator.
	Values map[string]any
	// Remotes are other clusters, by name, for hooks that honour the sandbox.
	Remotes map[string]*memcluster.Cluster
	Steps   []Step
	// Engine is nil for the one in memory.
	Engine func(*Session) Engine
	// KeepOperations fills in Outcome.Operations.
	KeepOperations bool
	// Progress, if set, hears of each step.
	Progress func(step string)
}

// An Engine plays the operator and the API server. It keeps the Session's Cluster up to date whenever
// Change or Settle returns.
type Engine interface {
	// Start starts the operator, with schedules that fire only through Fire.
	Start(ctx context.Context) error
	// Fire queues a run for each schedule that has one of the crontabs.
	Fire(crontabs []string)
	// Change edits the cluster. No hook runs before the next Settle.
	Change(ctx context.Context, edits Edits) error
	// Settle returns when no hook has anything left to do.
	Settle(ctx context.Context) error
	// Convert reads objects of a kind that a hook converts in another version, and returns them in their order.
	Convert(ctx context.Context, objects []memcluster.Object, to memcluster.Kind) ([]memcluster.Object, error)
	// Close is called also if Start has failed.
	Close()
}

// Run starts the hooks, fires each schedule once, and takes each step, letting the hooks settle after
// all of these. With an error it still returns what has happened so far.
func (sim Simulation) Run(ctx context.Context) (*Result, error) {
	if sim.Engine == nil {
		sim.Engine = inMemory
		sim.Cluster.Clock, _ = sim.clock() // a bad one fails the hook's run, or the step that advances it
		sim.Cluster.Identify()
	}
	s := sim.NewSession()
	defer s.Close()
	if err := s.Open(ctx); err != nil {
		return s.Result(), err
	}
	engine := sim.Engine(s)
	defer engine.Close()

	err := s.finishStage("start-up", s.startUp(ctx, engine))
	for _, step := range sim.Steps {
		if err != nil {
			break
		}
		if err = s.finishStage(step.Title, s.take(ctx, engine, step)); err != nil {
			err = fmt.Errorf("%s: %w", step.Title, err)
		}
	}
	if err == nil {
		s.warnOfIdleWebhooks()
	}
	return s.Result(), err
}

func (s *Session) startUp(ctx context.Context, engine Engine) error {
	if err := engine.Start(ctx); err != nil {
		return err
	}
	if err := settleAndFire(ctx, engine, s.crontabs); err != nil {
		return err
	}
	return s.noteConversions(ctx, engine, nil)
}

// settleAndFire fires schedules only on hooks that have settled, and lets them settle again.
func settleAndFire(ctx context.Context, engine Engine, crontabs []string) error {
	if err := engine.Settle(ctx); err != nil || len(crontabs) == 0 {
		return err
	}
	engine.Fire(crontabs)
	return engine.Settle(ctx)
}

func (s *Session) finishStage(title string, failure error) error {
	stage, err := s.endStage(title)
	s.result.Stages = append(s.result.Stages, stage)
	return cmp.Or(failure, err)
}
