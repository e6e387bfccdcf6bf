package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	metricoperation "github.com/deckhouse/deckhouse/pkg/metrics-storage/operation"
	"github.com/flant/shell-operator/pkg/hook"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/flant/shell-operator/pkg/webhook/conversion"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

var metricActions = map[string]metricoperation.MetricAction{
	"add": metricoperation.ActionCounterAdd, "set": metricoperation.ActionGaugeSet,
	"observe": metricoperation.ActionHistogramObserve, "expire": metricoperation.ActionExpireMetrics,
}

// runFilePrefix starts the name of each file of a run.
const runFilePrefix = "hook-"

// failedMark stands between a hook's name and its stderr, as in the stock operator.
const failedMark = " FAILED: "

// errCannotStart is the operator's own failure, and not the hook's.
var errCannotStart = errors.New("the run cannot start")

// A runResult is what a hook has written in one run.
type runResult struct {
	hook.Result
	notes      *protocol.Notes
	rawMetrics []byte
	operations []objectpatch.OperationSpec
}

// execute stands in for Hook.Run, which cannot be stopped, and parses and prints every filter result again for each run.
func (o *Operator) execute(ctx context.Context, h *hook.Hook, contexts contextFile, logLabels map[string]string) (result runResult, err error) {
	if err := os.MkdirAll(h.TmpDir, 0o700); err != nil { // something may have cleaned up /tmp
		return result, fmt.Errorf("%w: %w", errCannotStart, err)
	}
	prefix := runFilePrefix + h.SafeName() + "-" + rand.Text() + "-"
	files, err := runfiles.Create(h.TmpDir, prefix, nil)
	files.Offer(h.TmpDir, prefix, protocol.NotesPath)
	if !h.KeepTemporaryHookFiles {
		defer files.Remove()
	}
	if err == nil {
		err = contexts.save(files[protocol.ContextPath])
	}
	if err != nil {
		return result, fmt.Errorf("%w: %w", errCannotStart, err)
	}

	timeout := o.limits.HookTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it was killed after %s, the %s", timeout, protocol.HookTimeout))
	defer cancel()
	if result.Usage, err = runProcess(ctx, h, files.Variables(), logLabels); err != nil {
		return result, fmt.Errorf("%s%s%w", h.Name, failedMark, err)
	}
	if result.Metrics, err = readMetrics(h, files[protocol.MetricsPath]); err != nil {
		return result, fmt.Errorf("got bad metrics: %w", err)
	}
	if result.AdmissionResponse, err = admission.ResponseFromFile(files[protocol.AdmissionPath]); err != nil {
		return result, fmt.Errorf("got bad validating response: %w", err)
	}
	if result.ConversionResponse, err = conversion.ResponseFromFile(files[protocol.ConversionPath]); err != nil {
		return result, fmt.Errorf("got bad conversion response: %w", err)
	}
	result.notes = files.Notes()
	if o.recordDir != "" {
		result.rawMetrics, _ = files.Read(protocol.MetricsPath) // it has just been read
	}
	operations, err := files.Read(protocol.OperationsPath)
	if err == nil {
		result.operations, err = runfiles.ParseOperations(operations)
	}
	return result, err
}

func readMetrics(h *hook.Hook, path string) (operations []metricoperation.MetricOperation, _ error) {
	written, err := hook.MetricOperationsFromFile(path, h.Name)
	for _, m := range written {
		action, isKnown := metricActions[m.Action]
		if !isKnown {
			h.Logger.Warn("a metric has an unknown action", "hook", h.Name, "action", m.Action)
			continue
		}
		operations = append(operations, metricoperation.MetricOperation{
			Action: action, Name: m.Name, Group: m.Group, Labels: m.Labels, Value: m.Value, Buckets: m.Buckets,
		})
	}
	return operations, err
}
