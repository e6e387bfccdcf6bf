package hook

import (
	"bytes"

	"github.com/hookset/hookset/lib/internal/core/recording"
)

// reasonToWithhold is "" if the operator gets all that the run asked for.
func (a *attempt) reasonToWithhold() string {
	switch {
	case a.settings.dryRun:
		return recording.DryRun
	case a.defersOperations() && len(a.out.operations) > 0:
		return recording.Deferred
	case len(a.out.operations) > 0:
		return a.unsent
	}
	return ""
}

// withhold splits what a run asked for into what the operator gets and what it does not.
// Without a reason to withhold anything, the second result is nil.
func (a *attempt) withhold(asked recording.Writes) (recording.Writes, *recording.Withheld) {
	switch reason := a.reasonToWithhold(); reason {
	case "":
		return asked, nil
	case recording.Deferred:
		deferred := recording.Writes{Operations: asked.Operations}
		return recording.Writes{ValuesPatch: asked.ValuesPatch}, &recording.Withheld{Reason: reason, Writes: deferred}
	default:
		return recording.Writes{}, &recording.Withheld{Reason: reason, Writes: asked}
	}
}

// withheld is in clear, for a run's notes.
func (a *attempt) withheld() *recording.Withheld {
	if a.reasonToWithhold() == "" {
		return nil
	}
	var asked recording.Writes
	for line := range bytes.Lines(encodeOperations(a.out.operations)) {
		asked.Operations = append(asked.Operations, line)
	}
	for _, step := range a.out.values.steps {
		asked.ValuesPatch = append(asked.ValuesPatch, step.appendJSON(nil))
	}
	if a.review != nil {
		asked.Patch = a.review.recordedPatch(&recorder{}) // which has learnt nothing to replace
	}
	_, withheld := a.withhold(asked)
	return withheld
}
