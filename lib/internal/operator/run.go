package operator

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/hook"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"
	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/metrics"
	"github.com/flant/shell-operator/pkg/task"
	"github.com/flant/shell-operator/pkg/task/queue"
	labels "github.com/flant/shell-operator/pkg/utils/labels"
	"go.opentelemetry.io/otel"

	"github.com/hookset/hookset/lib/internal/core/fielddiff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/operator/status"
	"github.com/hookset/hookset/lib/internal/operator/watch"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// run returns an error if the task must be tried again.
func (o *term) run(q *taskQueue, t task.Task) error {
	h, meta := o.hookOf(t), metadataOf(t)
	// As in the stock operator, a hook's events in "main" come after all of its Synchronizations.
	if started := o.starts[h.Name]; started != nil && q.Name == queue.MainQueueName && !o.await(started) {
		return o.stopping.Err()
	}
	if err := h.RateLimitWait(o.stopping); err != nil {
		return err
	}
	if o.stopping.Err() != nil || !o.lease.IsHeld() {
		return errStopped
	}
	series := map[string]string{"hook": h.Name, "binding": meta.Binding, "queue": q.label}
	if meta.BindingType == types.OnStartup {
		series["queue"] = "" // as the stock operator has it
	}
	o.stock.MetricStorage.CounterAdd(metrics.TaskWaitInQueueSecondsTotal, time.Since(t.GetQueuedAt()).Seconds(), series)
	defer o.observeRunTime(time.Now(), series)

	isV0 := h.Config.Version == "v0"
	isSkipped := meta.IsSynchronization() && (isV0 || !meta.ExecuteOnSynchronization)
	if !isSkipped {
		standsAlone := isV0 || meta.IsSynchronization() && meta.Group == ""
		if !standsAlone {
			meta = o.mergeFollowing(q, t)
		}
		b := &batch{writer: o.writer, awaitOthers: func(due []*operation) { o.awaitOtherHooks(q, due) }}
		result, err := o.runAndReport(b, meta, t.GetFailureCount(), series)
		if err != nil && !meta.AllowFailure {
			return err
		}
		if result.notes != nil {
			o.queueSchedule(h, result.notes.ContinueWith)
		}
	}
	for _, id := range meta.MonitorIDs {
		h.HookController.UnlockKubernetesEventsFor(id)
	}
	return nil
}

// queueSchedule queues the run of one of a hook's schedules out of turn.
func (o *term) queueSchedule(h *hook.Hook, name string) {
	for _, schedule := range h.Config.Schedules {
		if schedule.BindingName != name {
			continue
		}
		q := o.queues.byName[schedule.Queue]
		q.add(q.newTask(metadata.HookRun, metadata.HookMetadata{
			HookName: h.Name, Binding: name, Group: schedule.Group, AllowFailure: schedule.AllowFailure,
			BindingType: types.Schedule, BindingContext: []bindingcontext.BindingContext{runfiles.ScheduleContext(schedule)},
		}))
	}
}

func (o *Operator) observeRunTime(began time.Time, series map[string]string) {
	o.stock.MetricStorage.HistogramObserve(metrics.HookRunSeconds, time.Since(began).Seconds(), series, nil)
}

// mergeFollowing gives a task the contexts of its hook's runs that are next in the queue.
func (o *Operator) mergeFollowing(q *taskQueue, t task.Task) metadata.HookMetadata {
	q.merging.Lock()
	defer q.merging.Unlock()
	meta := metadataOf(t)
	if merged := o.merger.CombineBindingContextForHook(q.TaskQueue, t, nil); merged != nil {
		meta.BindingContext = merged.BindingContexts
		meta.MonitorIDs = merged.MonitorIDs
		t.UpdateMetadata(meta)
	}
	return meta
}

// runAndReport takes a batch with its writer, and nothing of the run yet.
func (o *term) runAndReport(b *batch, meta metadata.HookMetadata, failures int, series map[string]string) (runResult, error) {
	ctx, span := otel.Tracer(protocol.ShellOperator).Start(b.ctx, "handleRunHook")
	defer span.End()
	logLabels := labels.MergeLabels(series, map[string]string{"event": string(meta.BindingType), "task": string(metadata.HookRun)})
	logger := labels.EnrichLoggerWithLabels(o.logger, logLabels)
	logger.Debug("Execute hook")
	defer o.health.beginRun(meta.HookName)()

	b.operator = o.Operator
	b.hook = meta.HookName
	b.watches = o.watches
	b.logger = logger
	result, err := o.runAndWrite(ctx, b, meta, series, logLabels)
	if err != nil && ctx.Err() != nil {
		logger.Warn("Hook run is cut short", log.Err(context.Cause(ctx)))
		return result, err
	}

	storage := o.stock.MetricStorage
	storage.CounterAdd(metrics.HookRunSuccessTotal, oneIf(err == nil), series)
	storage.CounterAdd(metrics.HookRunAllowedErrorsTotal, oneIf(err != nil && meta.AllowFailure), series)
	storage.CounterAdd(metrics.HookRunErrorsTotal, oneIf(err != nil && !meta.AllowFailure), series)
	o.OnOutcome(Outcome{Hook: meta.HookName, Binding: meta.Binding, Type: meta.BindingType, AllowFailure: meta.AllowFailure, Attempt: failures + 1, Err: err})
	o.noteRun(b, meta, result, err)
	switch {
	case err == nil:
		logger.Debug("Hook executed successfully")
	case len(b.refused) > 0: // each has a line when it begins
		logger.Debug("Hook failed, since writes are refused", "count", len(b.refused))
	case meta.AllowFailure && errors.Is(err, errCannotStart):
		logger.Error("Hook failed, but allowed to fail", log.Err(err))
	case meta.AllowFailure:
		logger.Info("Hook failed, but allowed to fail", log.Err(err))
	default:
		logger.Error("Hook failed. Will retry after delay.", "failedCount", failures+1, log.Err(err))
	}
	return result, err
}

// noteRun passes over the runs in which a hook on lib/hook has had nothing to decide.
func (o *term) noteRun(b *batch, meta metadata.HookMetadata, result runResult, err error) {
	run := status.Run{Group: cmp.Or(meta.Group, meta.Binding, string(meta.BindingType)), Time: time.Now().UTC().Truncate(time.Second), Written: b.written}
	switch {
	case err != nil && len(b.refused) == 0:
		run.Failure = b.mask(strings.TrimPrefix(err.Error(), meta.HookName+failedMark))
	case result.notes != nil:
		run.Problems = result.notes.Problems
		run.IsPartial = result.notes.IsPartial
	case o.descriptions[b.hook].Name != "" && meta.Group != "":
		return
	}
	run.Problems = append(run.Problems, b.refused...)
	o.health.noteRun(b.hook, run, o.logger.With("hook", b.hook))
}

func (o *term) runAndWrite(ctx context.Context, b *batch, meta metadata.HookMetadata, series, logLabels map[string]string) (result runResult, err error) {
	b.mask = func(string) string { return fielddiff.Mask } // for a panic before the snapshots are taken
	defer recoverInto(&err, b.logger)
	h, storage := o.stock.HookManager.GetHook(meta.HookName), o.stock.MetricStorage
	b.seen = takeSnapshots(o.watches, h, meta)
	contexts := contextFile{h.Config.Version, meta.BindingContext, b.seen, (*watch.Item).JSON}
	masker := sync.OnceValue(func() *redact.Redactor {
		r := &redact.Redactor{Mask: fielddiff.Mask}
		o.learnInputs(r, h.Name, contexts)
		o.learnWrites(r, result.operations)
		return r
	})
	b.mask = func(text string) string { return masker().Sweep(text) }
	result, err = o.execute(ctx, h, contexts, logLabels)
	if ctx.Err() == nil {
		o.record(b, h, contexts, result, err)
	}
	if err != nil {
		return result, err
	}
	storage.HistogramObserve(metrics.HookRunSysCPUSeconds, result.Usage.Sys.Seconds(), series, nil)
	storage.HistogramObserve(metrics.HookRunUserCPUSeconds, result.Usage.User.Seconds(), series, nil)
	storage.GaugeSet(metrics.HookRunMaxRSSBytes, float64(result.Usage.MaxRss)*1024, series)
	if err := b.apply(result.operations); err != nil {
		return result, err
	}
	return result, o.hookMetrics.ApplyBatchOperations(result.Metrics, map[string]string{"hook": h.Name})
}
