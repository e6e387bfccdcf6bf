package simulate

import (
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// A Stage is what the hooks did at start-up, or after one step. The step's own edits are not among its changes.
type Stage struct {
	Title string
	Outcome
}

// stageStart is where the current stage began.
type stageStart struct {
	cluster                               memcluster.Mark
	remotes                               map[string]memcluster.Mark
	values                                map[string]any
	log, operations, reviews, conversions int
}

func (s *Session) beginStage() {
	s.stage = stageStart{
		cluster: s.Cluster.Mark(), remotes: map[string]memcluster.Mark{}, values: s.values.current,
		log: len(s.result.Log), operations: len(s.result.Operations), reviews: len(s.result.Reviews), conversions: len(s.result.Conversions),
	}
	for name, remote := range s.Remotes {
		s.stage.remotes[name] = remote.Mark()
	}
	s.runs = 0
	clear(s.repeats)
}

// endStage returns what has happened since the last call. The error is that of a broken remote.
func (s *Session) endStage(title string) (Stage, error) {
	err := readRemotes(s.Sandbox, s.Remotes)
	stage := Stage{Title: title, Outcome: Outcome{
		Cluster: s.Cluster.Since(s.stage.cluster), Remotes: map[string]*memcluster.Cluster{},
		InitialValues: s.stage.values, Values: s.values.current, Metrics: s.result.currentMetrics(),
		Log: slices.Clip(s.result.Log[s.stage.log:]), Operations: slices.Clip(s.result.Operations[s.stage.operations:]),
		Reviews: slices.Clip(s.result.Reviews[s.stage.reviews:]), Conversions: slices.Clip(s.result.Conversions[s.stage.conversions:]),
	}}
	for name, remote := range s.Remotes {
		stage.Remotes[name] = remote.Since(s.stage.remotes[name])
	}
	s.beginStage()
	return stage, err
}

// maxRetired bounds the earlier objects whose credentials TakeStage still hides.
const maxRetired = 1000

// TakeStage ends a stage and returns it as a Result of its own. The Session keeps none of its log,
// so that it can go on without end.
func (s *Session) TakeStage() (*Result, error) {
	stage, err := s.endStage("")
	s.result.Log = nil
	s.stage.log = 0
	s.result.Reviews = nil
	s.stage.reviews = 0
	for _, change := range stage.Cluster.Changes() {
		s.NoteSeen(change.Before)
	}
	s.result.others = s.result.others[max(0, len(s.result.others)-maxRetired):]
	return &Result{Outcome: stage.Outcome, Stages: []Stage{stage}, hooks: s.Known, others: s.result.others, values: s.values}, err
}

// Result returns all that has happened.
func (s *Session) Result() *Result {
	s.result.Values = s.values.current
	s.result.Metrics = s.result.currentMetrics()
	return s.result
}
