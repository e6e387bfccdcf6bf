package hook

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// waits are what ticks, attempts and stalled writes keep from one run to the next. The calls of a Reconcile share them.
type waits struct {
	// path is "" where nothing outlasts the run.
	path string
	// noStalls is set by a tool that reports a loop itself.
	noStalls bool
	// writes are those of this run, which have left the table.
	writes backoff.Rows
	// firstCall is when the run has begun its first attempt, or its first call of a Reconcile.
	firstCall time.Time
	// starved is nil until starvedBindings has read it.
	starved []string

	mutex   sync.Mutex
	table   backoff.Table
	changed bool
}

func (p *process) readWaits(in *Input) *waits {
	w := &waits{}
	if in.sandbox != "" {
		w.path = p.getenv(protocol.BackoffPath)
		w.noStalls = p.getenv(protocol.NoStalls) == "true"
	} else if dir := p.scratchDir(); dir != "" {
		w.path = filepath.Join(dir, "hookset-"+p.hook.Name+"-backoff")
	}
	w.table = backoff.Read(w.path, in.now)
	return w
}

// saveWaits follows a failed run too, whose attempts have been made all the same.
func (out *Output) saveWaits() {
	if w := out.waits; w.changed && w.path != "" {
		if err := w.table.Write(w.path, w.writes); err != nil {
			out.in.Log.Warn("nothing will back off, since the tries cannot be noted", "error", err.Error())
		}
	}
}

func (w *waits) lookup(key backoff.Key, digest uint64) backoff.Wait {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.table.Lookup(key, digest)
}

func (w *waits) set(key backoff.Key, entry backoff.Entry) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.table[key] = entry
	w.changed = true
}

func (w *waits) forget(key backoff.Key) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if _, exists := w.table[key]; exists {
		delete(w.table, key)
		w.changed = true
	}
}

// callTime is how long a run goes on starting attempts and calls. Later ones would act on an old view.
const callTime = time.Second

// canContinue holds if a later run can take up what this one leaves.
func (out *Output) canContinue() bool {
	return out.waits.path != "" && !out.in.dryRun && out.in.replay == nil && out.in.isRepeatable()
}

// isLate is false at its first call, so that each run gets something done.
func (out *Output) isLate() bool {
	if out.waits.firstCall.IsZero() {
		out.waits.firstCall = out.in.clock()
	}
	return out.in.clock().Sub(out.waits.firstCall) >= callTime
}

// continueAtOnce asks for the next run. The stock operator cannot be asked, and brings it with an event or a schedule.
func (out *Output) continueAtOnce() {
	out.isUnfinished = true
	out.wakeAt(out.in.now)
}

func (out *Output) wakeAt(t time.Time) { out.due = earliest(out.due, t) }

// earliest takes a zero time for none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func subjectOf(waitType string, ref Ref, part string) backoff.Subject {
	return backoff.Subject{Type: waitType, APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Part: part}
}

func doubled(wait time.Duration, times int, longest time.Duration) time.Duration {
	const beyondAnyLimit = 20
	return min(wait<<min(times, beyondAnyLimit), longest)
}
