package operator

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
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
	"k8s.io/apimachinery/pkg/util/wait"
)

// A taskQueue is shell-operator's, without its loop, which polls.
type taskQueue struct {
	*queue.TaskQueue
	// label is the queue's name in logs and metrics.
	label string
	// started is set in the queue in which one hook starts on its own, and is closed when that is empty.
	started chan struct{}
	added   chan struct{}
	// deciding is the hook whose run is under way, or about to begin, and has no operations yet.
	deciding atomic.Pointer[hook.Hook]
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

// reportLengths counts a hook that has yet to start in "main", so that an alert on that queue still sees it.
func (qs *queues) reportLengths(ctx context.Context) {
	const longBacklog = 20 // below it, the stock operator has no series for a hook
	wait.UntilWithContext(ctx, func(context.Context) {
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
	}, 5*time.Second)
}

// remove takes the queues out of "queue list" and the metrics.
func (qs *queues) remove() {
	for _, q := range qs.byName {
		qs.stock.TaskQueues.Remove(q.Name)
		qs.stock.MetricStorage.GaugeSet(metrics.TasksQueueLength, 0, map[string]string{"queue": q.label})
	}
}
