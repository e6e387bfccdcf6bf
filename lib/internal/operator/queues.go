package operator

import (
	"slices"
	"sync"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/controller"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"
	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/metrics"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	"github.com/flant/shell-operator/pkg/task"
	"github.com/flant/shell-operator/pkg/task/queue"
)

// A run costs as much as its snapshots are large, so it pays to wait a moment for events that are on their way.
const (
	// gatherTime follows the first event in an idle queue, since objects often come in pairs.
	gatherTime = 5 * time.Millisecond
	// echoTime follows a run's writes. A run that began before the watches had them would ask for them again.
	echoTime = 25 * time.Millisecond
)

// A taskQueue is shell-operator's, without its loop, which polls.
type taskQueue struct {
	*queue.TaskQueue
	// label is the queue's name in logs and metrics.
	label string
	// started is set in the queue in which one hook starts on its own, and is closed when that is empty.
	started chan struct{}
	added   chan struct{}
	// hasWritten is set if the last run had operations.
	hasWritten bool
	// merging keeps apart the two ways in which tasks are merged: when one is added, and before a run.
	merging sync.Mutex
}

// queues are all made before the first of them is worked on.
type queues struct {
	stock   *shelloperator.ShellOperator
	logger  *log.Logger
	byName  map[string]*taskQueue
	working sync.WaitGroup
}

func newQueues(stock *shelloperator.ShellOperator, logger *log.Logger) *queues {
	return &queues{stock: stock, logger: logger, byName: map[string]*taskQueue{}}
}

func (qs *queues) ensure(name string) *taskQueue {
	if qs.byName[name] == nil {
		qs.stock.TaskQueues.NewNamedQueue(name, nil,
			queue.WithCompactableTypes(metadata.HookRun), queue.WithCompactionCallback(ownSlices), queue.WithLogger(qs.logger))
		qs.byName[name] = &taskQueue{TaskQueue: qs.stock.TaskQueues.GetByName(name), label: name, added: make(chan struct{}, 1)}
	}
	return qs.byName[name]
}

// ownSlices copies what a merged task holds, since the queue uses those slices again for its next merge.
func ownSlices(_ []task.Task, merged task.Task) {
	meta := metadataOf(merged)
	meta.BindingContext = slices.Clone(meta.BindingContext)
	meta.MonitorIDs = slices.Clone(meta.MonitorIDs)
	merged.UpdateMetadata(meta)
}

func (q *taskQueue) newTask(taskType task.TaskType, meta metadata.HookMetadata) task.Task {
	return task.NewTask(taskType).WithMetadata(meta).WithQueueName(q.Name).WithCompactionID(meta.HookName).WithQueuedAt(time.Now())
}

func (q *taskQueue) add(t task.Task) {
	q.merging.Lock()
	q.AddLast(t)
	q.merging.Unlock()
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// next returns nil if the queue is empty. A task stays in the queue until it has succeeded.
func (q *taskQueue) next() task.Task {
	q.merging.Lock()
	defer q.merging.Unlock()
	t := q.GetFirst()
	if t != nil {
		t.SetProcessing(true)
	}
	return t
}

func (o *Operator) work(q *taskQueue) {
	if q.started != nil && !o.await(o.startedUp) {
		return
	}
	for o.stopping.Err() == nil {
		t := q.next()
		switch {
		case t != nil:
			q.hasWritten = false
			o.attempt(q, t)
			if q.hasWritten {
				time.Sleep(echoTime)
			}
		case q.started != nil:
			close(q.started)
			o.stock.TaskQueues.Remove(q.Name)
			return
		default:
			q.SetStatus(queue.QueueStatusIdle)
			o.await(q.added)
			time.Sleep(gatherTime)
		}
	}
}

// await reports false if the operator stops first.
func (o *Operator) await(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-o.stopping.Done():
		return false
	}
}

func (o *Operator) attempt(q *taskQueue, t task.Task) {
	q.SetStatus(queue.QueueStatusRunningTask)
	var err error
	switch t.GetType() {
	case metadata.EnableKubernetesBindings:
		err = o.enableWatches(q, t)
	case metadata.EnableScheduleBindings:
		o.hookOf(t).HookController.EnableScheduleBindings()
	default:
		err = o.run(q, t)
	}
	if err == nil {
		q.Remove(t.GetId())
		if t.GetId() == o.lastStartup {
			close(o.startedUp)
		}
		return
	}
	delay := q.ExponentialBackoffFn(t.GetFailureCount())
	t.IncrementFailureCount()
	t.UpdateFailureMessage(err.Error())
	t.WithQueuedAt(time.Now())
	q.SetStatusText("sleep after fail for " + delay.String())
	select {
	case <-time.After(delay):
	case <-o.stopping.Done():
	}
}

// metadataOf takes a task from newTask.
func metadataOf(t task.Task) metadata.HookMetadata { return t.GetMetadata().(metadata.HookMetadata) }

func (o *Operator) hookOf(t task.Task) *hook.Hook {
	return o.stock.HookManager.GetHook(metadataOf(t).HookName)
}

func runOf(h *hook.Hook, bindingType types.BindingType, info controller.BindingExecutionInfo) metadata.HookMetadata {
	return metadata.HookMetadata{
		HookName: h.Name, Binding: info.Binding, Group: info.Group, AllowFailure: info.AllowFailure,
		BindingType: bindingType, BindingContext: info.BindingContext,
	}
}

func (o *Operator) queueEvents() {
	taskFor := func(bindingType types.BindingType) func(*hook.Hook, controller.BindingExecutionInfo) task.Task {
		return func(h *hook.Hook, info controller.BindingExecutionInfo) task.Task {
			return o.queues.byName[info.QueueName].newTask(metadata.HookRun, runOf(h, bindingType, info))
		}
	}
	for {
		var tasks []task.Task
		select {
		case event := <-o.stock.KubeEventsManager.Ch():
			tasks = o.stock.HookManager.CreateTasksFromKubeEvent(event, taskFor(types.OnKubernetesEvent))
		case crontab := <-o.stock.ScheduleManager.Ch():
			tasks = o.stock.HookManager.HandleCreateTasksFromScheduleEvent(crontab, taskFor(types.Schedule))
		}
		for _, t := range tasks {
			o.queues.byName[t.GetQueueName()].add(t)
		}
	}
}

// reportLengths counts a hook that has yet to start in "main", so that an alert on that queue still sees it.
func (qs *queues) reportLengths() {
	const longBacklog = 20 // below it, the stock operator has no series for a hook
	for ; ; time.Sleep(5 * time.Second) {
		lengths := map[string]int{}
		for _, q := range qs.byName {
			backlogs := map[string]int{}
			for _, t := range q.GetSnapshot() {
				backlogs[t.GetCompactionID()]++
			}
			lengths[q.label] += q.Length()
			for name, count := range backlogs {
				if count > longBacklog {
					qs.stock.MetricStorage.GaugeSet(metrics.TasksQueueCompactionTasksByHook, float64(count), map[string]string{"queue_name": q.label, "hook": name})
				}
			}
		}
		for name, length := range lengths {
			qs.stock.MetricStorage.GaugeSet(metrics.TasksQueueLength, float64(length), map[string]string{"queue": name})
		}
	}
}
