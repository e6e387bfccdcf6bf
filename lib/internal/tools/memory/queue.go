package memory

import (
	"context"
	"fmt"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"

	"github.com/hookset/hookset/lib/internal/runfiles"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// maxItems bounds a context file, which repeats every snapshot in every context.
const maxItems = 1_000_000

// A queue has one hook's bindings, and what waits for its next run.
type queue struct {
	hook       *program.Hook
	bindings   []*binding
	hasStarted bool
	batch
}

// A batch is the contexts of one run.
type batch struct {
	queued       []bindingcontext.BindingContext
	allowFailure bool
}

// enqueue collapses contexts of one group, as the operator does when it merges queued runs.
func (q *queue) enqueue(allowFailure bool, contexts ...bindingcontext.BindingContext) {
	for _, next := range contexts {
		last := len(q.queued) - 1
		q.allowFailure = allowFailure && (last < 0 || q.allowFailure)
		if last >= 0 && next.Metadata.Group != "" && q.queued[last].Metadata.Group == next.Metadata.Group {
			q.queued = q.queued[:last]
		}
		q.queued = append(q.queued, next)
	}
}

// observe queues the events of changes, in their order, and notes each object that caused one.
func (q *queue) observe(ctx context.Context, changes []kube.Change, triggers map[kube.Key]bool) (err error) {
	contexts := make([][][]bindingcontext.BindingContext, len(q.bindings))
	for i, b := range q.bindings {
		if err = b.followNamespaces(ctx, changes); err == nil {
			contexts[i], err = b.observe(ctx, changes)
		}
		if err != nil {
			return fmt.Errorf("binding %q of %s: %w", b.BindingName, q.hook.Name, err)
		}
	}
	for n, change := range changes {
		for i, b := range q.bindings {
			if len(contexts[i][n]) > 0 {
				q.enqueue(b.AllowFailure, contexts[i][n]...)
				triggers[change.Key] = true
			}
		}
	}
	return nil
}

// groupSynchronizesAfter reports whether the next binding's first run takes in that of binding i.
func (q *queue) groupSynchronizesAfter(i int) bool {
	if q.bindings[i].Group == "" || i+1 == len(q.bindings) {
		return false
	}
	next := q.bindings[i+1]
	return next.Group == q.bindings[i].Group && next.ExecuteHookOnSynchronization
}

func (q *queue) enqueueSchedules(crontabs []string) {
	for _, schedule := range q.hook.Config.Schedules {
		if slices.Contains(crontabs, schedule.ScheduleEntry.Crontab) {
			q.enqueue(schedule.AllowFailure, runfiles.ScheduleContext(schedule))
		}
	}
}

// takeContextFile empties the queue into the operator's own serializer, with fresh snapshots.
func (q *queue) takeContextFile() ([]byte, error) {
	contexts := q.queued
	q.queued = nil
	items := 0
	for _, b := range q.bindings {
		snapshot := b.snapshot()
		for i := range contexts {
			c := &contexts[i]
			if c.Metadata.IncludeAllSnapshots || slices.Contains(c.Metadata.IncludeSnapshots, b.BindingName) {
				if c.Snapshots == nil {
					c.Snapshots = map[string][]item{}
				}
				c.Snapshots[b.BindingName] = snapshot
				items += len(snapshot)
			}
			if c.IsSynchronization() && c.Binding == b.BindingName {
				c.Objects = snapshot
			}
		}
	}
	if items > maxItems {
		return nil, fmt.Errorf("its %d queued contexts would repeat %d objects; give its bindings a group", len(contexts), items)
	}
	return bindingcontext.ConvertBindingContextList(q.hook.Config.Version, contexts).Json()
}

// snapshotsFor is for a webhook, which gets an empty snapshot of a binding that has not been listed yet.
func (q *queue) snapshotsFor(names []string) map[string][]item {
	snapshots := map[string][]item{}
	for _, name := range names {
		snapshots[name] = []item{}
		if name == q.hook.Description.StartedBinding && q.hasStarted {
			snapshots[name] = []item{{Object: kube.NewObject("v1", "Namespace", "kube-system")}}
		}
	}
	for _, b := range q.bindings {
		if snapshots[b.BindingName] != nil {
			snapshots[b.BindingName] = b.snapshot()
		}
	}
	return snapshots
}
