package hook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Job.IsolateFailures adds these schedules. One refused operation fails a whole run, and the
// operator then drops what it would have applied after the operations: shell-operator the metrics,
// and addon-operator the values patch. Runs without operations bring those, from a queue of their
// own, because the operator would merge them with the failing runs of the hook's queue.
const (
	retryBinding  = "retry"
	reportBinding = "report"
	valuesBinding = "retry-values"

	// Half-way between two default retries.
	reportCrontab = "15,45 * * * * *"
)

const pendingGauge = "hookset_pending_operations"

func isolationSchedules(name string, job Job, settings Settings) []scheduleBinding {
	if !job.IsolateFailures || settings.dryRun {
		return nil
	}
	retry := scheduleBinding{Name: retryBinding, Crontab: settings.Get(retrySetting), Queue: job.Queue, Group: name, AllowFailure: true}
	aside := scheduleBinding{Crontab: reportCrontab, Queue: "/hookset/" + name, AllowFailure: true}
	switch {
	case !settings.addonOperator:
		aside.Name = reportBinding
	case len(job.Values) > 0 && len(job.Writes) > 0:
		aside.Name = valuesBinding
		for _, watch := range job.Watches {
			aside.IncludeSnapshotsFrom = append(aside.IncludeSnapshotsFrom, watch.Name)
		}
	default:
		return []scheduleBinding{retry}
	}
	return []scheduleBinding{retry, aside}
}

func (a *attempt) isReport() bool {
	return a.job.IsolateFailures && a.in.context != nil && a.in.context.triggeredOnlyBy(reportBinding)
}

// defersOperations is true for the runs that must not fail. The Helm bindings have no allowFailure.
// afterDeleteHelm and onStartup have none either, but no later run would repeat their operations.
func (a *attempt) defersOperations() bool {
	return a.job.IsolateFailures && a.in.context.triggeredOnlyBy("beforeHelm", "afterHelm", valuesBinding)
}

// keptGaugesPath is in the operator's temporary folder, which outlasts a run.
func (p process) keptGaugesPath() string {
	return filepath.Join(filepath.Dir(p.getenv(metricsEnv)), "hookset-"+p.hook.Name+"-gauges.json")
}

// keepGauges leaves the gauges of a run with operations for the report to publish. The report
// cannot decide anew, since a Run with side effects of its own must not run twice at once.
func (p process) keepGauges(a *attempt) {
	if !a.job.IsolateFailures || a.settings.addonOperator || a.in.sandbox != "" || p.getenv(operationsEnv) == "" {
		return
	}
	metrics := p.getenv(metricsEnv)
	if info, err := os.Lstat(metrics); err != nil || !info.Mode().IsRegular() {
		return
	}
	kept := p.keptGaugesPath()
	_ = os.Remove(kept) // usually there is none, and one that stays makes the link fail
	if a.settings.dryRun || len(a.out.operations) == 0 {
		return
	}
	// A link is cheaper than a copy, and the report can never see half of it.
	if err := os.Link(metrics, kept); err != nil {
		a.in.Log.Warn("gauges will be out of date while an operation is refused", "error", err.Error())
	}
}

func (p process) reportKeptGauges() error {
	kept, err := os.ReadFile(p.keptGaugesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.writeOutputs(outputs{metrics: kept})
}
