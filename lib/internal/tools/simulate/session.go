package simulate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/cleanup"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

const (
	// maxRepeats is how many runs one object's changes may cause.
	maxRepeats = 25
	// maxRuns ends hooks that keep finding new objects to change.
	maxRuns = 1000
	// maxLog bounds what all runs together print.
	maxLog = 64 << 20
)

// A Session is a Simulation under way: what every Engine needs, and what it reports to.
type Session struct {
	Simulation
	// Known are the Hooks with what they say about themselves.
	Known []program.Hook
	// Dir is a private folder, and Sandbox the folder in it that all runs share.
	Dir, Sandbox string
	// Admissions are those of all hooks, and Converted holds the served versions of each CRD that a hook converts.
	// Configs fills them in.
	Admissions []webhook.Admission
	Converted  map[string][]memcluster.Kind

	removeDir func()
	crontabs  []string
	masker    *mask.Masker // has learnt nothing, and only says which kinds hold credentials
	values    *values
	result    *Result
	stage     stageStart
	// given holds each object as a file has last had it.
	given map[memcluster.Key]memcluster.Object

	runs, requests int
	repeats        map[string]int
	lastChange     string
}

// NewSession returns one that has only the state. It must be closed.
func (sim Simulation) NewSession() *Session {
	s := &Session{Simulation: sim, repeats: map[string]int{}, values: newValues(sim.Values), given: sim.Cluster.Mark()}
	s.result = &Result{values: s.values, metrics: map[string]map[string]float64{}}
	s.result.Cluster = sim.Cluster
	s.result.Remotes = sim.Remotes
	s.result.InitialValues = s.values.initial
	for _, step := range sim.Steps {
		s.result.others = append(s.result.others, step.Apply...)
	}
	s.beginStage()
	return s
}

// Open makes the Session's folders, and asks each hook about itself.
func (s *Session) Open(ctx context.Context) (err error) {
	if s.Dir, s.removeDir, err = cleanup.TempDir(); err != nil {
		return err
	}
	if s.Sandbox, err = program.Sandbox(s.Dir); err != nil {
		return err
	}
	if err := writeRemotes(s.Sandbox, s.Remotes); err != nil {
		return err
	}
	return s.Meet(ctx, s.Hooks)
}

// Close removes Dir.
func (s *Session) Close() {
	if s.removeDir != nil {
		s.removeDir()
	}
}

// Meet makes programs the Session's hooks.
func (s *Session) Meet(ctx context.Context, programs []program.Program) error {
	known, err := s.Introduce(ctx, programs...)
	if err != nil {
		return err
	}
	s.Known = known
	s.result.hooks = known
	s.masker = mask.New(program.Descriptions(known...)...)
	for _, description := range program.Descriptions(known...) {
		if description.Off != "" {
			s.Warn(description.Name, "it is off; to turn it on, "+description.Off)
		}
	}
	// A misspelt selector would show a plan for the wrong Nodes.
	warnings, err := s.CheckRunSettings(known)
	s.NoteLog(warnings)
	return err
}

// Configs asks each of Known for its bindings.
func (s *Session) Configs(ctx context.Context) (configs []program.Config, _ error) {
	s.crontabs = nil
	s.Admissions = nil
	s.Converted = map[string][]memcluster.Kind{}
	var registry webhook.Registry
	for _, h := range s.Known {
		config, err := s.Config(ctx, h.Program)
		if err == nil && config.HasWebhooks() {
			err = cmp.Or(registry.Add(h.Name, config), s.learnWebhooks(ctx, h.Name, config))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
		for _, schedule := range config.Schedules {
			if !slices.Contains(s.crontabs, schedule.ScheduleEntry.Crontab) {
				s.crontabs = append(s.crontabs, schedule.ScheduleEntry.Crontab)
			}
		}
		configs = append(configs, config)
	}
	return configs, nil
}

// HasWebhooks reports whether the operator calls any.
func (s *Session) HasWebhooks() bool { return len(s.Admissions)+len(s.Converted) > 0 }

// Tell reports progress.
func (s *Session) Tell(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

// Warn adds a warning about a hook to the log.
func (s *Session) Warn(hook, text string) { s.result.Log.Warn(hook, text) }

// WarnOfDoubt warns if a binding may see nothing here that it would see in a cluster.
func (s *Session) WarnOfDoubt(hook, binding string, kind memcluster.Kind) {
	if doubt := s.Cluster.Doubt(kind); doubt != "" {
		s.Warn(hook, fmt.Sprintf("binding %q sees nothing: %s", binding, doubt))
	}
}

// NoteLog adds what a run has printed.
func (s *Session) NoteLog(log program.Log) { s.result.Log = append(s.result.Log, log...) }

// NoteSeen keeps the credentials of an object that hooks may print, and that may be gone by the end of the stage.
func (s *Session) NoteSeen(o memcluster.Object) {
	if o != nil && s.masker.ForObject(o).Guards() {
		s.result.others = append(s.result.others, o)
	}
}

// NoteOutputs keeps what a run has asked for.
func (s *Session) NoteOutputs(hook string, out program.Outputs) {
	s.result.noteMetrics(out.Metrics)
	if !s.KeepOperations {
		return
	}
	for i, raw := range operation.Split(out.RawOperations) {
		s.result.Operations = append(s.result.Operations, Requested{Hook: hook, Entry: out.Operations[i].Entry(), JSON: raw})
	}
}

// CountRun refuses a further run of hooks that go on for ever.
func (s *Session) CountRun(hook string) error {
	s.runs++
	if s.runs > maxRuns {
		return fmt.Errorf("the hooks never settle: after %d runs, %s has just changed", maxRuns, s.lastChange)
	}
	s.Tell("run %d: %s", s.runs, hook)
	return s.checkLogSize()
}

func (s *Session) checkLogSize() error {
	if s.result.Log.Size() > maxLog {
		return fmt.Errorf("the hooks have printed more than the limit of %d MiB in all", maxLog>>20)
	}
	return nil
}

// CountRepeat notes that a run has changed something that brings another run.
func (s *Session) CountRepeat(what string) error {
	s.lastChange = what
	s.repeats[what]++
	if s.repeats[what] > maxRepeats {
		return fmt.Errorf("it never settles: %s still changes after %d runs", what, maxRepeats)
	}
	return nil
}
