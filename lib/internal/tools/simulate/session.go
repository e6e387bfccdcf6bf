package simulate

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Session is a Simulation under way. It cuts what happens into stages.
type Session struct {
	Simulation Simulation
	Journal    *Journal

	engine        Engine
	removeSandbox func()
	// given holds each object as a file has last had it.
	given kube.Objects
	// changes are the hooks' in the current stage, and total are all since the start.
	changes, total kube.ChangeSet
	stages         []Stage
}

// NewSession returns one that must be closed. It closes the engine then.
func NewSession(sim Simulation, engine Engine) *Session {
	remotes := map[string]kube.Objects{}
	maps.Copy(remotes, sim.Remotes)
	sim.Remotes = remotes
	return &Session{Simulation: sim, Journal: newJournal(sim), engine: engine, removeSandbox: func() {}, given: maps.Clone(sim.State.Objects)}
}

// Open makes the sandbox, and checks the hooks' settings.
func (s *Session) Open() error {
	dir, remove, err := host.TempDir()
	if err != nil {
		return err
	}
	s.removeSandbox = remove
	sandbox := filepath.Join(dir, "sandbox")
	s.Simulation.Launch.Sandbox = sandbox
	s.Simulation.Launch.BackoffDir = filepath.Join(dir, "operator")
	return cmp.Or(os.Mkdir(s.Simulation.Launch.BackoffDir, 0o700), os.Mkdir(sandbox, 0o700),
		writeRemotes(sandbox, s.Simulation.Remotes), s.SetHooks(s.Simulation.Hooks))
}

// Close leaves nothing behind.
func (s *Session) Close() {
	s.engine.Close()
	s.removeSandbox()
}

// SetHooks replaces the hooks by others that have been described, and checks their settings.
func (s *Session) SetHooks(hooks []*program.Hook) error {
	s.Simulation.Hooks = hooks
	s.Journal.masker = mask.New(hooks...)
	for _, h := range hooks {
		if h.Description.Off != "" {
			s.Journal.Warn(h.Description.Name, "it is off; to turn it on, "+h.Description.Off)
		}
	}
	// A misspelt selector would show a plan for the wrong Nodes.
	warnings, err := s.Simulation.Launch.CheckSettings(hooks)
	s.Journal.stage.Log = append(s.Journal.stage.Log, warnings...)
	return err
}

// keep takes the results of an Engine's method.
func (s *Session) keep(changes kube.ChangeSet, err error) error {
	s.changes = s.changes.Then(changes)
	return err
}

func (s *Session) keepStage(title string, failure error) error {
	s.total = s.total.Then(s.changes)
	failure = cmp.Or(failure, s.Journal.panicked)
	stage, err := s.endStage(title)
	s.stages = append(s.stages, stage)
	return cmp.Or(failure, err)
}

// endStage returns what has happened since the last call. The error is that of a broken remote.
func (s *Session) endStage(title string) (_ Stage, err error) {
	outcome := s.Journal.endStage()
	outcome.Cluster = Cluster{Objects: maps.Clone(s.Simulation.State.Objects), Changes: s.changes, engine: s.engine}
	s.changes = nil
	outcome.Remotes, err = readRemotes(s.Simulation.Launch.Sandbox, s.Simulation.Remotes)
	return Stage{title, outcome}, err
}

// maxGuarded bounds the earlier objects whose credentials TakeStage still hides.
const maxGuarded = 1000

// TakeStage ends a stage and returns it as a Result of its own. The Session keeps none of it,
// so that it can go on without end.
func (s *Session) TakeStage(changes kube.ChangeSet) (*Result, error) {
	s.changes = changes
	stage, err := s.endStage("")
	j := s.Journal
	for _, change := range changes {
		j.Guard(change.Before)
	}
	j.guarded = j.guarded[max(0, len(j.guarded)-maxGuarded):]
	return &Result{Outcome: stage.Outcome, Stages: []Stage{stage}, hooks: s.Simulation.Hooks, guarded: j.guarded, values: j.Values}, err
}

// result adds up the stages, and what has been logged outside them.
func (s *Session) result() *Result {
	j := s.Journal
	r := &Result{Stages: s.stages, hooks: s.Simulation.Hooks, guarded: j.guarded, values: j.Values}
	r.Cluster = Cluster{Objects: s.Simulation.State.Objects, Changes: s.total}
	if len(s.stages) > 0 { // or the engine has not started
		r.Cluster.engine = s.engine
	}
	r.Remotes = map[string]Cluster{}
	r.InitialValues = j.Values.initial
	for _, stage := range append(slices.Clip(s.stages), Stage{Outcome: j.endStage()}) {
		r.Values = stage.Values
		r.Metrics = stage.Metrics
		r.RunAt = stage.RunAt
		r.Problems = stage.Problems
		r.Log = append(r.Log, stage.Log...)
		r.Operations = append(r.Operations, stage.Operations...)
		r.Reviews = append(r.Reviews, stage.Reviews...)
		r.Conversions = append(r.Conversions, stage.Conversions...)
		for name, remote := range stage.Remotes {
			r.Remotes[name] = Cluster{Objects: remote.Objects, Changes: r.Remotes[name].Changes.Then(remote.Changes)}
		}
	}
	return r
}
