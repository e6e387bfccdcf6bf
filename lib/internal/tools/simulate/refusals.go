package simulate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (j *Journal) refuse(objects []string) {
	j.refused = map[string]bool{}
	for _, name := range objects {
		j.refused[name] = false
	}
}

// WithoutRefused takes the operations that the step refuses out of a run. The hook would not be told of a refusal either.
func (j *Journal) WithoutRefused(run program.Run) program.Run {
	if len(j.refused) == 0 {
		return run
	}
	asked, entries := run.Operations, program.SplitEntries(run.RawOperations)
	run.Operations = nil
	run.RawOperations = nil
	for i, op := range asked {
		name := kube.KeyOf(op.Subject()).String()
		if _, isRefused := j.refused[name]; !isRefused {
			run.Operations = append(run.Operations, op)
			run.RawOperations = append(append(run.RawOperations, entries[i]...), '\n')
			continue
		}
		j.refused[name] = true
		run.HasRefusals = true
		j.Warn(run.Hook.Name, "the step refuses "+op.Target())
		if !run.Hook.RetriesFailures() || run.IsReview {
			run.Err = fmt.Errorf("the step refuses %s, which only the Run of a Job that is not Blocking gets past", op.Target())
		}
	}
	return run
}

// checkRefusals finds a misspelt name, with which a test would pass for no reason.
func (j *Journal) checkRefusals() error {
	for _, name := range slices.Sorted(maps.Keys(j.refused)) {
		if !j.refused[name] {
			return fmt.Errorf("writes to %s are refused, but no hook has asked for one", name)
		}
	}
	return nil
}
