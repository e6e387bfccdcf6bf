package hook

import "github.com/hookset/hookset/lib/internal/core/protocol"

const (
	// failedReason is that of the condition Ready after a call has failed.
	failedReason = "ReconcileFailed"
	// queuedGauge counts the objects that need a call of a Reconcile, and that the run has left to the next. It is absent if there are none.
	queuedGauge = "hookset_queued_objects"
)

// A reconcileLedger has what the Reconciles of a run share.
type reconcileLedger struct {
	bindings []string
	gauges   []gauge
}

func newReconcileLedger() *reconcileLedger { return &reconcileLedger{} }

func (l *reconcileLedger) close(out *Output) { out.callGauges = l.addGaugesTo }

func (l *reconcileLedger) addGaugesTo(gauges []gauge) []gauge {
	seriesOf := func(g gauge) string { return string(appendLabels([]byte(g.name), g.labels)) }
	indexes := map[string]int{}
	for i, g := range gauges {
		indexes[seriesOf(g)] = i
	}
	for _, g := range l.gauges {
		series := seriesOf(g)
		if i, exists := indexes[series]; exists {
			gauges[i].value += g.value
			continue
		}
		indexes[series] = len(gauges)
		gauges = append(gauges, g)
	}
	return gauges
}

// gather gives Run's Output what the calls have asked for, and what is remembered of each object.
func (r *reconciler) gather() {
	out := r.out
	var last []operation
	for i := range r.items {
		item := &r.items[i]
		if c := item.call; c != nil {
			r.remember(item)
			last = append(last, c.addTo(out)...)
		}
		r.report(item)
	}
	// As at the end of Run: hookset-operator makes adjacent patches at once, and nothing should wait for an Event.
	for _, isEvent := range []bool{false, true} {
		for _, op := range last {
			if op.isEvent() == isEvent {
				out.add(op)
			}
		}
	}
}

func (r *reconciler) report(item *workItem) {
	out, report := r.out, &item.objectReport
	for _, g := range report.Gauges {
		r.ledger.gauges = append(r.ledger.gauges, gauge{g.Name, g.Value, g.Labels})
	}
	for _, event := range report.Events {
		if about, exists := r.objectAt(event.About); exists {
			out.reportLasting(about, Event{Warning: event.Warning, Reason: about.snapshot.watch.lastingReason, Message: event.Message})
		}
	}
	if report.IsUndecided {
		out.leaveLasting(item.object)
	}
	hasConditions := r.objects.watch.conditions
	if item.isPaused {
		if hasConditions {
			out.SetCondition(item.object, pausedCondition())
		}
		return
	}
	out.problems = append(out.problems, report.Problems...)
	if report.Error != "" {
		out.addProblem(protocol.Problem{State: protocol.Failing, Message: report.Error}, item.object.Ref())
		r.ledger.gauges = append(r.ledger.gauges, gauge{name: failingGauge, value: 1})
		if hasConditions {
			out.SetCondition(item.object, notReady(failedReason, report.Error))
		}
	}
	if report.IsQueued {
		r.ledger.gauges = append(r.ledger.gauges, gauge{name: queuedGauge, value: 1})
	}
	if item.call == nil {
		out.unconfirmed += report.Writes
		if item.isAwaitingWrites(r.in.now) {
			out.wakeAt(item.SeenBy)
		}
	}
	if !report.RunAt.IsZero() {
		out.RunAt(report.RunAt)
	}
	out.wakeAt(item.Due)
}

// objectAt takes a read of one object.
func (r *reconciler) objectAt(at read) (_ Object, exists bool) {
	n := r.in.context.snapshot(at.Binding)
	if n == nil {
		return Object{}, false
	}
	row := n.inNamespace(at.Namespace)[at.Name]
	return Object{n, row}, row != nil
}
