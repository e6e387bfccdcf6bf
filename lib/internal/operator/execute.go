package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	metricoperation "github.com/deckhouse/deckhouse/pkg/metrics-storage/operation"
	"github.com/flant/shell-operator/pkg/executor"
	"github.com/flant/shell-operator/pkg/hook"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/flant/shell-operator/pkg/webhook/conversion"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

var metricActions = map[string]metricoperation.MetricAction{
	"add": metricoperation.ActionCounterAdd, "set": metricoperation.ActionGaugeSet,
	"observe": metricoperation.ActionHistogramObserve, "expire": metricoperation.ActionExpireMetrics,
}

// execute stands in for Hook.Run, which parses and prints every filter result of a snapshot again for each run.
func execute(ctx context.Context, h *hook.Hook, contexts []bindingcontext.BindingContext, logLabels map[string]string) (result hook.Result, err error) {
	files, err := runfiles.Create(h.TmpDir, "hook-"+h.SafeName()+"-"+rand.Text()+"-", nil)
	if !h.KeepTemporaryHookFiles {
		defer files.Remove()
	}
	if err != nil {
		return result, err
	}
	current := bindingcontext.ConvertBindingContextList(h.Config.Version, h.HookController.UpdateSnapshots(contexts))
	if err := saveContexts(files[protocol.ContextPath], current); err != nil {
		return result, err
	}

	process := executor.NewExecutor(filepath.Dir(h.Path), h.Path, nil, append(os.Environ(), files.Variables()...)).WithLogger(h.Logger.Named("executor")).
		WithLogProxyHookJSON(h.LogProxyHookJSON).WithLogProxyHookJSONKey(h.LogProxyHookJSONKey)
	if result.Usage, err = process.RunAndLogLines(ctx, logLabels); err != nil {
		return result, fmt.Errorf("%s FAILED: %w", h.Name, err)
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
	result.KubernetesPatchBytes, err = files.Read(protocol.OperationsPath)
	return result, err
}

func saveContexts(path string, contexts bindingcontext.BindingContextList) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(writeContexts(file, contexts), file.Close())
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
