package hook

import (
	"errors"
	"strconv"
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
)

// RunAt brings a run at t, or up to one tick later; see [Job.Tick].
//
// Of several calls the earliest counts, and each run replaces what the one before has asked for. So call it in
// every run, for each time that still lies ahead. Runs also come earlier, so compare [Input.Now] before you act.
// In a [Reconcile], all of this holds for the calls for one object.
func (out *Output) RunAt(t time.Time) {
	out.needTicks("RunAt")
	if t.Before(out.in.now) {
		t = out.in.now
	}
	out.runAt = earliest(out.runAt, t.UTC())
	out.wakeAt(t)
}

func (out *Output) needTicks(method string) {
	out.checkOpen()
	if out.in.context.isReview {
		abort("only Job.Run can call %s", method)
	}
	if out.job.Blocking {
		abort("%s is called, but the Job is Blocking, and so has no schedule that brings the later run", method)
	}
}

func (j *Job) validateTick() error {
	switch {
	case j.Tick == 0:
		return nil
	case j.Tick < time.Second || j.Tick > time.Minute || j.Tick%time.Second != 0:
		return errors.New("the job's Tick must be whole seconds from 1 to 60, as in 5 * time.Second")
	case j.Blocking:
		return errors.New("a Blocking job can have no Tick")
	}
	return nil
}

func tickCrontab(tick time.Duration) string {
	return "*/" + strconv.Itoa(int(tick.Seconds())) + " * * * * *"
}

func tickKey() backoff.Key { return backoff.Subject{Type: backoff.Tick}.Key() }

// isIdleTick compares the snapshots, because the operator folds the waiting runs of a group into the last one,
// so a tick may stand for an event. Outside the group, each waiting tick would repeat every snapshot.
func (a *attempt) isIdleTick() bool {
	if a.job.Tick == 0 || !a.in.context.triggeredOnlyBy(tickBinding) {
		return false
	}
	return a.in.now.Before(a.out.waits.table.Lookup(tickKey(), a.in.context.digest()).Until)
}

// planTicks notes until when ticks have nothing to do. A tick may stand for a resync or a retry too.
func (a *attempt) planTicks() {
	if a.job.Tick == 0 {
		return
	}
	out := a.out
	out.wakeAt(a.settings.nextOf(resyncSetting, a.in.now))
	out.wakeAt(a.settings.nextOf(retrySetting, a.in.now))
	out.waits.set(tickKey(), backoff.Entry{Wait: backoff.Wait{Until: out.due}, Digest: a.in.context.digest(), Expires: out.due})
}

// nextOf takes a crontab, and returns the zero time if that never fires.
func (s Settings) nextOf(setting Setting, after time.Time) time.Time {
	schedule, err := parseCrontab(s.Get(setting), true)
	check(err)
	return schedule.Next(after)
}

func (f *contextFile) digest() (digest uint64) {
	for _, snapshot := range f.snapshots {
		digest = snapshot.addRows(backoff.Sum(digest, snapshot.watch.Name), snapshot.rows...)
	}
	return digest
}

func (n *snapshot) addRows(digest uint64, rows ...row) uint64 {
	for _, row := range rows {
		for slot := range row {
			digest = backoff.Sum(digest, Object{n, row}.raw(slot))
		}
	}
	return digest
}
