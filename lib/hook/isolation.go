package hook

import "github.com/hookset/hookset/lib/internal/core/protocol"

// A job that is not Blocking has these schedules. One refused operation fails a whole run, and the
// operator then drops what it would have applied after the operations: shell-operator the metrics,
// and addon-operator the values patch. Runs without operations bring those, from a queue of their
// own, because the operator would merge them with the failing runs of the hook's queue.
const (
	retryBinding  = "retry"
	tickBinding   = protocol.TickBinding
	reportBinding = protocol.ReportBinding
	valuesBinding = "retry-values"

	// Half-way between two default retries.
	reportCrontab = "15,45 * * * * *"
)

// pendingGauge counts the writes that the last run asked for, and so stays above 0 while one is refused.
// A Blocking job lacks it.
const pendingGauge = "hookset_pending_operations"

func isolationSchedules(name string, job *Job, settings Settings) []scheduleBinding {
	if job.Blocking || settings.dryRun {
		return nil
	}
	retry := scheduleBinding{Name: retryBinding, Crontab: settings.Get(retrySetting), Queue: job.Queue, Group: name, AllowFailure: true}
	schedules := []scheduleBinding{retry}
	if job.Tick != 0 {
		tick := retry
		tick.Name = tickBinding
		tick.Crontab = tickCrontab(job.Tick)
		schedules = []scheduleBinding{tick, retry}
	}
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
		return schedules
	}
	return append(schedules, aside)
}

func (a *attempt) isReport() bool {
	return !a.job.Blocking && a.in.context != nil && a.in.context.triggeredOnlyBy(reportBinding)
}

// defersOperations is true for the runs that must not fail. The Helm bindings have no allowFailure.
// afterDeleteHelm and onStartup have none either, but no later run would repeat their operations.
func (a *attempt) defersOperations() bool {
	return !a.job.Blocking && a.in.context.triggeredOnlyBy(protocol.BeforeHelm, protocol.AfterHelm, valuesBinding)
}
