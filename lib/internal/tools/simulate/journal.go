package simulate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	operatorhook "github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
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

// A Journal is what an Engine reports to. It also ends hooks that would go on for ever.
type Journal struct {
	Values *Values

	keepOperations bool
	progress       func(step string)
	masker         *mask.Masker // has learnt nothing, and only says which kinds hold credentials
	stage          Outcome
	// guarded are objects with credentials that hooks may have seen, and that no cluster here need have.
	guarded []kube.Object
	metrics map[string]map[string]float64 // by group, then series

	notes map[string]*protocol.Notes // of the last run of each hook
	// panicked is the first panic in a call of a Reconcile. The hook goes on, but it has a fault.
	panicked error
	// refused has the objects of Step.Refuse, and whether a write to each has been refused.
	refused map[string]bool

	runs, reviews, logSize int
	repeats                map[string]int
	lastChange             string
}

func newJournal(sim Simulation) *Journal {
	j := &Journal{
		Values: newValues(sim.Values), keepOperations: sim.KeepOperations, progress: sim.Progress,
		metrics: map[string]map[string]float64{}, repeats: map[string]int{}, notes: map[string]*protocol.Notes{},
	}
	j.stage.InitialValues = j.Values.initial
	for _, step := range sim.Steps {
		j.guarded = append(j.guarded, step.Apply...)
	}
	return j
}

func (j *Journal) endStage() Outcome {
	ended := j.stage
	ended.Values = j.Values.current
	ended.Metrics = map[string]float64{}
	for _, group := range j.metrics {
		maps.Copy(ended.Metrics, group)
	}
	for _, hook := range slices.Sorted(maps.Keys(j.notes)) {
		ended.Problems = append(ended.Problems, j.notes[hook].Problems...)
		if t := j.notes[hook].RunAt; !t.IsZero() && (ended.RunAt.IsZero() || t.Before(ended.RunAt)) {
			ended.RunAt = t
		}
	}
	j.stage = Outcome{InitialValues: j.Values.current}
	j.runs = 0
	clear(j.repeats)
	return ended
}

// Progress tells the user what is being done.
func (j *Journal) Progress(format string, args ...any) {
	if j.progress != nil {
		j.progress(fmt.Sprintf(format, args...))
	}
}

// Warn adds a warning about a hook to the log.
func (j *Journal) Warn(hook, text string) { j.stage.Log.Warn(hook, text) }

// WarnOfDoubt takes the result of kube.State.Doubt for a binding's kind.
func (j *Journal) WarnOfDoubt(h *program.Hook, binding, doubt string) {
	if doubt != "" {
		j.Warn(h.Name, fmt.Sprintf("binding %q sees nothing: %s", binding, doubt))
	}
}

// Guard keeps the credentials of objects that hooks may print, and that may be gone by the end of the stage.
func (j *Journal) Guard(objects ...kube.Object) {
	for _, o := range objects {
		if o != nil && j.masker.ForObject(o).Guards() {
			j.guarded = append(j.guarded, o)
		}
	}
}

// HoldsCredentials reports whether objects of a kind may.
func (j *Journal) HoldsCredentials(kind kube.Kind) bool {
	return j.masker.ForKind(kind.APIVersion(), kind.Kind).Guards()
}

// Record keeps what a run has printed, asked for and answered.
func (j *Journal) Record(run program.Run) {
	j.stage.Log = append(j.stage.Log, run.Log...)
	j.logSize += run.Log.Size()
	j.recordMetrics(run.Metrics)
	if run.Notes != nil && !run.IsReview {
		j.notes[run.Hook.Name] = run.Notes
		if len(run.Notes.Panics) > 0 && j.panicked == nil {
			j.panicked = fmt.Errorf("%s: reconciling has failed for %s", run.Hook.Name, run.Notes.Panics[0])
		}
	}
	if j.keepOperations {
		for i, raw := range program.SplitEntries(run.RawOperations) {
			j.stage.Operations = append(j.stage.Operations, Requested{Hook: run.Hook.Name, Target: kube.KeyOf(run.Operations[i].Subject()), JSON: raw})
		}
	}
	if run.IsReview {
		j.reviews++
		j.Guard(program.ReviewedObjects(run.Context)...) // they may never be stored
	}
	if run.Err == nil && run.Admission != nil {
		j.recordReview(run.Review())
	}
}

// recordMetrics replaces each group that a run names, as the operator does.
func (j *Journal) recordMetrics(metrics []operatorhook.MetricOperation) {
	for _, metric := range metrics {
		j.metrics[metric.Group] = map[string]float64{}
	}
	for _, metric := range metrics {
		if metric.Value != nil {
			j.metrics[metric.Group][program.Series(metric.Name, metric.Labels)] = *metric.Value
		}
	}
}

// recordReview keeps an answer that has something to say. An API server that retries a write asks twice.
func (j *Journal) recordReview(review program.Review) {
	reviews := j.stage.Reviews
	if review.IsSilent() || (len(reviews) > 0 && reflect.DeepEqual(reviews[len(reviews)-1], review)) {
		return
	}
	j.Guard(review.Mutated)
	j.stage.Reviews = append(j.stage.Reviews, review)
}

// CountRun refuses a further run of hooks that go on for ever.
func (j *Journal) CountRun(hook string) error {
	j.runs++
	if j.runs > maxRuns {
		return fmt.Errorf("the hooks never settle: after %d runs, %s has just changed", maxRuns, j.lastChange)
	}
	j.Progress("run %d: %s", j.runs, hook)
	return j.CheckLogSize()
}

// CheckLogSize refuses a further run of hooks that have printed too much.
func (j *Journal) CheckLogSize() error {
	if j.logSize > maxLog {
		return fmt.Errorf("the hooks have printed more than the limit of %d MiB in all", maxLog>>20)
	}
	return nil
}

// CountRepeat notes that a run has changed something that brings another run.
func (j *Journal) CountRepeat(what string) error {
	j.lastChange = what
	j.repeats[what]++
	if j.repeats[what] > maxRepeats {
		return fmt.Errorf("it never settles: %s still changes after %d runs", what, maxRepeats)
	}
	return nil
}
