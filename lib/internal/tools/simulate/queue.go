package simulate

import (
	"context"
	"fmt"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/rights"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

// maxItems bounds a context file, which repeats every snapshot in every context.
const maxItems = 1_000_000

// A runner is one hook under the simulated operator.
type runner struct {
	program.Hook
	config     program.Config
	role       rights.Role
	bindings   []*binding
	admissions []webhook.Admission
	hasStarted bool
	queue
}

func newRunner(h program.Hook, config program.Config) *runner {
	r := &runner{Hook: h, config: config, admissions: webhook.Admissions(config)}
	if h.Description != nil {
		r.role = rights.RoleOf(*h.Description)
	}
	return r
}

// A queue holds the contexts that wait for a hook's next run.
type queue struct {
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
func (r *runner) observe(ctx context.Context, changes []memcluster.Change, triggers map[memcluster.Key]bool) (err error) {
	contexts := make([][][]bindingcontext.BindingContext, len(r.bindings))
	for i, b := range r.bindings {
		if contexts[i], err = b.observe(ctx, changes); err != nil {
			return fmt.Errorf("binding %q of %s: %w", b.BindingName, r.Name, err)
		}
	}
	for n, change := range changes {
		for i, b := range r.bindings {
			if len(contexts[i][n]) > 0 {
				r.enqueue(b.AllowFailure, contexts[i][n]...)
				triggers[change.Key] = true
			}
		}
	}
	return nil
}

// groupSynchronizesAfter reports whether the next binding's first run takes in that of binding i.
func (r *runner) groupSynchronizesAfter(i int) bool {
	if r.bindings[i].Group == "" || i+1 == len(r.bindings) {
		return false
	}
	next := r.bindings[i+1]
	return next.Group == r.bindings[i].Group && next.ExecuteHookOnSynchronization
}

func (r *runner) followNamespaces(ctx context.Context, changes []memcluster.Change) error {
	for _, b := range r.bindings {
		if err := b.followNamespaces(ctx, changes); err != nil {
			return fmt.Errorf("binding %q of %s: %w", b.BindingName, r.Name, err)
		}
	}
	return nil
}

func (r *runner) enqueueSchedules(crontabs []string) {
	for _, schedule := range r.config.Schedules {
		if !slices.Contains(crontabs, schedule.ScheduleEntry.Crontab) {
			continue
		}
		next := bindingcontext.BindingContext{Binding: schedule.BindingName}
		next.Metadata.BindingType = hooktypes.Schedule
		next.Metadata.Group = schedule.Group
		next.Metadata.IncludeSnapshots = schedule.IncludeSnapshotsFrom
		r.enqueue(schedule.AllowFailure, next)
	}
}

// takeContextFile empties the queue into the operator's own serializer, with fresh snapshots.
func (r *runner) takeContextFile() ([]byte, error) {
	contexts := r.queued
	r.queued = nil
	items := 0
	for _, b := range r.bindings {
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
	return bindingcontext.ConvertBindingContextList(r.config.Version, contexts).Json()
}

// snapshotsFor is for a webhook, which gets an empty snapshot of a binding that has not been listed yet.
func (r *runner) snapshotsFor(names []string) map[string][]item {
	snapshots := map[string][]item{}
	for _, name := range names {
		snapshots[name] = []item{}
		if name == protocol.StartedBinding && r.hasStarted {
			snapshots[name] = []item{{Object: namespaceNamed("kube-system")}}
		}
	}
	for _, b := range r.bindings {
		if snapshots[b.BindingName] != nil {
			snapshots[b.BindingName] = b.snapshot()
		}
	}
	return snapshots
}

func (r *runner) watchesCredentials(m *mask.Masker) bool {
	return slices.ContainsFunc(r.bindings, func(b *binding) bool { return m.ForKind(b.kind.APIVersion(), b.kind.Kind).Guards() })
}

// checkRights has nothing to check for a hook that cannot say what it writes.
func (r *runner) checkRights(op operation.Operation, cluster *memcluster.Cluster) error {
	if r.Description == nil {
		return nil
	}
	subject := op.Entry().Subject()
	kind, err := cluster.Kind(subject.GetAPIVersion(), subject.GetKind())
	if err != nil {
		return err
	}
	return r.role.Check(op, kind)
}
