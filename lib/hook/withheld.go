package hook

import (
	"bytes"
	"encoding/json"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
)

// reasonToWithhold is "" if the operator gets all that the run asked for.
func (a *attempt) reasonToWithhold() string {
	switch {
	case a.settings.dryRun:
		return recording.DryRun
	case a.defersOperations() && len(a.out.operations) > 0:
		return recording.Deferred
	}
	return ""
}

// withhold splits what a run asked for into what the operator gets and what it does not.
// Without a reason to withhold anything, the second result is nil.
func (a *attempt) withhold(asked recording.Writes) (recording.Writes, *recording.Withheld) {
	switch a.reasonToWithhold() {
	case recording.DryRun:
		return recording.Writes{}, &recording.Withheld{Reason: recording.DryRun, Writes: asked}
	case recording.Deferred:
		deferred := recording.Writes{Operations: asked.Operations}
		return recording.Writes{ValuesPatch: asked.ValuesPatch}, &recording.Withheld{Reason: recording.Deferred, Writes: deferred}
	}
	return asked, nil
}

// showWithheld tells a replay what the operator's files do not.
func (p process) showWithheld(a *attempt) error {
	path := p.getenv(protocol.WithheldPath)
	if path == "" || a.in.sandbox == "" {
		return nil
	}
	var asked recording.Writes
	for line := range bytes.Lines(encodeOperations(a.out.operations)) {
		asked.Operations = append(asked.Operations, line)
	}
	for _, step := range a.out.values.steps {
		asked.ValuesPatch = append(asked.ValuesPatch, step.appendJSON(nil))
	}
	_, withheld := a.withhold(asked)
	content, err := json.Marshal(withheld)
	if err != nil {
		return err
	}
	return writeFile(path, content)
}
