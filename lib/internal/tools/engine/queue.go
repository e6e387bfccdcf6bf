package engine

import (
	"fmt"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"

	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// maxItems bounds a context file, which repeats every snapshot in every context.
const maxItems = 1_000_000

// A runner is one hook under the simulated operator, with the contexts that wait for its next run.
type runner struct {
	Program
	config   Config
	bindings []*binding

	queued       []bindingcontext.BindingContext
	allowFailure bool
}

// enqueue collapses contexts of one group, as the operator does when it merges queued runs.
func (r *runner) enqueue(allowFailure bool, contexts ...bindingcontext.BindingContext) {
	for _, next := range contexts {
		last := len(r.queued) - 1
		r.allowFailure = allowFailure && (last < 0 || r.allowFailure)
		if last >= 0 && next.Metadata.Group != "" && r.queued[last].Metadata.Group == next.Metadata.Group {
			r.queued = r.queued[:last]
		}
		r.queued = append(r.queued, next)
	}
}

// observe queues the events of changes, in their order, and notes each object that caused one.
func (r *runner) observe(changes []memcluster.Change, triggers map[memcluster.Key]bool) (err error) {
	contexts := make([][][]bindingcontext.BindingContext, len(r.bindings))
	for i, b := range r.bindings {
		if contexts[i], err = b.observe(changes); err != nil {
			return fmt.Errorf("binding %q of %s: %w", b.BindingName, r.Name, err)
		}
	}
	for n, change := range changes {
		for i, b := range r.bindings {
			if r.enqueue(b.AllowFailure, contexts[i][n]...); len(contexts[i][n]) > 0 {
				triggers[change.Key] = true
			}
		}
	}
	return nil
}

func (r *runner) enqueuePlain(bindingType hooktypes.BindingType, withSnapshots bool) {
	next := bindingcontext.BindingContext{Binding: string(bindingType)}
	next.Metadata.BindingType, next.Metadata.IncludeAllSnapshots = bindingType, withSnapshots
	r.enqueue(false, next)
}

func (r *runner) enqueueSchedules() {
	for _, schedule := range r.config.Schedules {
		next := bindingcontext.BindingContext{Binding: schedule.BindingName}
		next.Metadata.BindingType, next.Metadata.Group = hooktypes.Schedule, schedule.Group
		next.Metadata.IncludeSnapshots = schedule.IncludeSnapshotsFrom
		r.enqueue(schedule.AllowFailure, next)
	}
}

// takeContextFile empties the queue into the operator's own serializer, with fresh snapshots.
func (r *runner) takeContextFile() ([]byte, error) {
	contexts, items := r.queued, 0
	r.queued = nil
	for _, b := range r.bindings {
		snapshot := b.snapshot()
		for i := range contexts {
			c := &contexts[i]
			if c.Metadata.IncludeAllSnapshots || slices.Contains(c.Metadata.IncludeSnapshots, b.BindingName) {
				if c.Snapshots == nil {
					c.Snapshots = map[string][]item{}
				}
				c.Snapshots[b.BindingName], items = snapshot, items+len(snapshot)
			}
			if c.IsSynchronization() && c.Binding == b.BindingName {
				c.Objects = snapshot
			}
		}
	}
	if items > maxItems {
		return nil, fmt.Errorf("its %d queued contexts would repeat %d objects; give its bindings a group", len(contexts), items)
	}
	return bindingcontext.ConvertBindingContextList(r.config.Version, contexts).Json()
}

func (r *runner) watchesCredentials() bool {
	return slices.ContainsFunc(r.bindings, func(b *binding) bool { return redact.ForKind(b.kind.APIVersion(), b.kind.Kind).Guards() })
}

// retriesFailures recognises Job.IsolateFailures. Such a hook allows failures to keep its queue
// moving, and not because they are harmless.
func (r *runner) retriesFailures() bool {
	return slices.ContainsFunc(r.config.Schedules, func(schedule hooktypes.ScheduleConfig) bool {
		return schedule.BindingName == "resync" && schedule.Group != "" && schedule.AllowFailure
	})
}
