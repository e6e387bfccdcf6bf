package operator

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/hook"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	"github.com/flant/shell-operator/pkg/hook/controller"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"
	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/metrics"
	"github.com/flant/shell-operator/pkg/task"
	"github.com/flant/shell-operator/pkg/task/queue"

	"github.com/hookset/hookset/lib/internal/operator/status"
)

// queueStart makes all queues, and fills "main" in the stock order: the onStartup runs, and then each hook's
// watches and schedules. A hook that starts on its own has a queue for that, which waits only for onStartup.
func (o *term) queueStart() {
	main := o.queues.ensure(queue.MainQueueName)
	names, _ := o.stock.HookManager.GetHooksInOrder(types.OnStartup) // fails only for a hook without that binding
	for _, name := range names {
		startup := bindingcontext.BindingContext{Binding: string(types.OnStartup)}
		startup.Metadata.BindingType = types.OnStartup
		t := main.newTask(metadata.HookRun, metadata.HookMetadata{
			HookName: name, BindingType: types.OnStartup, BindingContext: []bindingcontext.BindingContext{startup},
		})
		main.add(t)
		o.lastStartup = t.GetId()
	}
	if len(names) == 0 {
		close(o.startedUp)
	}
	for _, h := range o.hooks() {
		q := main
		if startsOnItsOwn(h) {
			q = o.queues.ensure("start of " + h.Name)
			q.label = main.label
			q.started = make(chan struct{})
			o.starts[h.Name] = q.started
		}
		enable := func(taskType task.TaskType) {
			q.add(q.newTask(taskType, metadata.HookMetadata{HookName: h.Name, Binding: string(taskType)}))
		}
		for _, binding := range h.Config.OnKubernetesEvents {
			o.queues.ensure(binding.Queue)
		}
		for _, binding := range h.Config.Schedules {
			o.queues.ensure(binding.Queue)
		}
		if len(h.Config.OnKubernetesEvents) > 0 {
			enable(metadata.EnableKubernetesBindings)
		}
		if len(h.Config.Schedules) > 0 {
			enable(metadata.EnableScheduleBindings)
		}
	}
}

// startsOnItsOwn is true if no later hook can count on this one's first run having succeeded.
func startsOnItsOwn(h *hook.Hook) bool {
	return h.Config.OnStartup == nil &&
		!slices.ContainsFunc(h.Config.OnKubernetesEvents, func(b types.OnKubernetesEventConfig) bool { return !b.AllowFailure }) &&
		!slices.ContainsFunc(h.Config.Schedules, func(b types.ScheduleConfig) bool { return !b.AllowFailure })
}

// enableWatches starts a hook's watches, and puts a Synchronization for each binding next in the queue.
func (o *term) enableWatches(q *taskQueue, t task.Task) error {
	h, began := o.hookOf(t), time.Now()
	var first []task.Task
	err := h.HookController.HandleEnableKubernetesBindings(context.Background(), func(info controller.BindingExecutionInfo) {
		meta := runOf(h, types.OnKubernetesEvent, info)
		meta.MonitorIDs = []string{info.KubernetesBinding.Monitor.Metadata.MonitorId}
		meta.ExecuteOnSynchronization = info.KubernetesBinding.ExecuteHookOnSynchronization
		first = append(first, q.newTask(metadata.HookRun, meta))
	})
	labels := map[string]string{"hook": h.Name}
	o.stock.MetricStorage.GaugeSet(metrics.HookEnableKubernetesBindingsSeconds, time.Since(began).Seconds(), labels)
	o.stock.MetricStorage.CounterAdd(metrics.HookEnableKubernetesBindingsErrorsTotal, oneIf(err != nil), labels)
	o.stock.MetricStorage.GaugeAdd(metrics.HookEnableKubernetesBindingsSuccess, oneIf(err == nil), labels)
	logger := o.logger.With("hook", h.Name, "task", string(t.GetType()), "queue", q.label)
	if o.stopping.Err() != nil {
		return errStopped
	}
	if err != nil {
		h.HookController.DisableKubernetesBindings()                   // those that have started would collect events, perhaps for ever
		cause, _, isOfFilter := strings.Cut(err.Error(), "jqFilter: ") // what follows can quote an object
		if isOfFilter {
			cause += "the jqFilter fails, and the operator's log has the cause"
		}
		o.health.noteStart(h.Name, status.Cut(cause))
		o.OnOutcome(Outcome{Hook: h.Name, Attempt: t.GetFailureCount() + 1, Err: err})
		logger.Error("Enable Kubernetes binding for hook failed. Will retry after delay.", "failedCount", t.GetFailureCount()+1, log.Err(err))
		return err
	}
	awaited := "" // the schedules start after the first runs
	if len(h.Config.Schedules) > 0 {
		awaited = "its first run has not succeeded yet"
	}
	o.health.noteStart(h.Name, awaited)
	logger.Info("Kubernetes bindings for hook are enabled successfully", "count", len(first))
	q.merging.Lock()
	defer q.merging.Unlock()
	for _, run := range slices.Backward(first) {
		q.AddFirst(run)
	}
	return nil
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
