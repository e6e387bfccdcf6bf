package operator

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/controller"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"
	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/task"
	"github.com/flant/shell-operator/pkg/task/queue"
)

// gatherTime is how long an idle queue waits, after an event, for those of the hook's other bindings.
// A run costs as much as its snapshots are large, and objects often come in pairs.
const gatherTime = 5 * time.Millisecond

// queueEvents goes on after a Stop, since a watch whose events are not taken would stand still.
func (o *term) queueEvents() {
	defer close(o.routingEnded)
	taskFor := func(bindingType types.BindingType) func(*hook.Hook, controller.BindingExecutionInfo) task.Task {
		return func(h *hook.Hook, info controller.BindingExecutionInfo) task.Task {
			return o.queues.byName[info.QueueName].newTask(metadata.HookRun, runOf(h, bindingType, info))
		}
	}
	for {
		var tasks []task.Task
		select {
		case event := <-o.watches.Ch():
			tasks = o.stock.HookManager.CreateTasksFromKubeEvent(event, taskFor(types.OnKubernetesEvent))
		case crontab := <-o.schedules.Ch():
			tasks = o.stock.HookManager.HandleCreateTasksFromScheduleEvent(crontab, taskFor(types.Schedule))
		case <-o.lease.Done():
			return
		}
		for _, t := range tasks {
			o.queues.byName[t.GetQueueName()].add(t)
		}
	}
}

func (o *term) work(q *taskQueue) {
	if q.started != nil && !o.await(o.startedUp) {
		return
	}
	for wasIdle := false; o.stopping.Err() == nil; {
		t := q.next()
		switch {
		case t != nil:
			q.deciding.Store(o.hookOf(t))
			if wasIdle {
				gather(q, len(o.hookOf(t).Config.OnKubernetesEvents))
			}
			o.attempt(q, t)
		case q.started != nil:
			q.deciding.Store(nil)
			close(q.started)
			o.stock.TaskQueues.Remove(q.Name)
			return
		default:
			q.deciding.Store(nil)
			q.SetStatus(queue.QueueStatusIdle)
			o.await(q.added)
		}
		wasIdle = t == nil
	}
}

func gather(q *taskQueue, bindings int) {
	for deadline := time.Now().Add(gatherTime); q.Length() < bindings && awaitWithin(q.added, time.Until(deadline)); {
	}
}

func (o *term) attempt(q *taskQueue, t task.Task) {
	q.SetStatus(queue.QueueStatusRunningTask)
	err := o.handle(q, t)
	if err == nil {
		q.Remove(t.GetId())
		if t.GetId() == o.lastStartup {
			close(o.startedUp)
		}
		return
	}
	q.deciding.Store(nil)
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

func (o *term) handle(q *taskQueue, t task.Task) (err error) {
	defer recoverInto(&err, o.logger)
	switch t.GetType() {
	case metadata.EnableKubernetesBindings:
		return o.enableWatches(q, t)
	case metadata.EnableScheduleBindings:
		o.hookOf(t).HookController.EnableScheduleBindings()
		o.health.noteStart(metadataOf(t).HookName, "")
		return nil
	}
	return o.run(q, t)
}

// recoverInto must be deferred. It makes a panic the failure of one task or operation.
func recoverInto(err *error, logger *log.Logger) {
	value := recover()
	if value == nil {
		return
	}
	*err = errors.New("the operator has panicked; the message is withheld, since it can quote a Secret")
	if fault, isFault := value.(runtime.Error); isFault {
		*err = fmt.Errorf("the operator has panicked: %w", fault)
	}
	logger.Error((*err).Error(), "stack", string(debug.Stack()))
}
