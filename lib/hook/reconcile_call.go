package hook

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// A call is one run of a Reconcile's function.
type call struct {
	out *Output
	// own counts the operations that the function has asked for itself. Those of conditions and Events follow them.
	own int
	err error
	// hasPanicked is set unless the function has returned.
	hasPanicked  bool
	began, ended time.Time
}

func (r *reconciler) newCall() *call {
	run := r.out
	return &call{out: &Output{values: run.values, waits: run.waits, hook: run.hook, job: run.job, settings: run.settings, in: run.in, isCall: true}}
}

// run needs a goroutine of its own, which the function may end.
func (c *call) run(object Object, function func(Object, *Output) error) {
	out := c.out
	c.began = out.in.clock()
	defer func() {
		c.ended = out.in.clock()
		out.isClosed = true
	}()
	c.hasPanicked = true
	c.err = errors.New("the function has ended its goroutine")
	c.err = protect(func() error {
		out.dropLibraryCondition(object)
		err := function(object, out)
		if err == nil {
			c.own = len(out.operations)
			out.closeLedgers()
		}
		c.hasPanicked = false
		return err
	})
}

// dropLibraryCondition ends what a failure or a pause has set, unless the call sets Ready itself.
func (out *Output) dropLibraryCondition(object Object) {
	if !object.snapshot.watch.conditions {
		return
	}
	if reason := findCondition(object, "Ready").Get("reason").Str; reason == failedReason || reason == pausedReason {
		out.conditionsOf(object).dropped = "Ready"
	}
}

func (c *call) isFailing() bool {
	return c.err != nil || slices.ContainsFunc(c.out.gauges, func(g gauge) bool { return g.name == failingGauge && g.value > 0 })
}

func (c *call) isSlow() bool { return c.ended.Sub(c.began) >= callTime }

// countWrites leaves out Events, which are meant to recur.
func (c *call) countWrites() (count int) {
	if c.err != nil {
		return 0
	}
	for i := range c.out.operations {
		if !c.out.operations[i].isEvent() {
			count++
		}
	}
	return count
}

// addTo returns the operations that wait for those of all calls.
func (c *call) addTo(run *Output) (last []operation) {
	run.recordedWaits = append(run.recordedWaits, c.out.recordedWaits...)
	run.differences = append(run.differences, c.out.differences...)
	if c.err != nil {
		return nil
	}
	for _, op := range c.out.operations[:c.own] {
		run.add(op)
	}
	return c.out.operations[c.own:]
}

// remember replaces an object's memory by the outcome of its call.
func (r *reconciler) remember(item *workItem) {
	c, object := item.call, item.object
	next := objectMemory{objectReport: objectReport{Object: item.Object}, Reads: r.readsOf(object, c.out), MayBeSlow: c.isSlow()}
	if c.isFailing() {
		next.Failures = item.Failures + 1
		next.OwnDigest = r.out.digestOf(object)
	}
	if c.err != nil {
		r.rememberFailure(item, &next)
	} else {
		next.Due = c.out.due
		next.RunAt = c.out.runAt
		next.Writes = c.countWrites()
		next.addReports(c.out)
	}
	if next.Writes > 0 && !item.isRepeat && !r.in.seesOwnWrites {
		next.SeenBy = r.in.clock().Add(watchLag)
	}
	next.Digest = r.digestOf(object, &next)
	*item.objectMemory = next
}

func (r *reconciler) rememberFailure(item *workItem, next *objectMemory) {
	c, name := item.call, item.object.Ref().String()
	delay := doubled(firstAttemptWait, item.Failures, longestAttemptWait)
	text := oneLine(r.out.textOf(c.err))
	r.in.Log.Warn("reconciling has failed", "object", name, "error", text, "failures", next.Failures, "wait", delay.String())
	if c.hasPanicked {
		r.out.panics = append(r.out.panics, name+": "+text)
	}
	next.Error, _, _ = strings.Cut(text, protocol.StackHeading)
	if next.Error == "" {
		next.Error = "the error has no text"
	}
	next.Due = c.ended.Add(delay)
	next.IsUndecided = true
}
