package hook

import (
	"path/filepath"
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// waits are what ticks, attempts and stalled writes keep from one run to the next.
type waits struct {
	// path is "" where nothing outlasts the run.
	path  string
	table backoff.Table
	// writes are those of this run, which have left the table.
	writes  backoff.Rows
	changed bool
	// due is when the next run is needed, or zero.
	due time.Time
	// recorded are the waits on which the run's outputs depend.
	recorded []backoff.Recorded
	// noStalls is set by a tool that reports a loop itself.
	noStalls bool
}

func (p process) readWaits(in *Input) waits {
	w := waits{}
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
	if w := &out.waits; w.changed && w.path != "" {
		if err := w.table.Write(w.path, w.writes); err != nil {
			out.in.Log.Warn("nothing will back off, since the tries cannot be noted", "error", err.Error())
		}
	}
}

func (w *waits) set(key backoff.Key, entry backoff.Entry) {
	w.table[key] = entry
	w.changed = true
}

func (w *waits) forget(key backoff.Key) {
	if _, exists := w.table[key]; exists {
		delete(w.table, key)
		w.changed = true
	}
}

func (w *waits) wakeAt(t time.Time) {
	if w.due.IsZero() || t.Before(w.due) {
		w.due = t
	}
}

func subjectOf(waitType string, ref Ref, part string) backoff.Subject {
	return backoff.Subject{Type: waitType, APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Part: part}
}

func doubled(wait time.Duration, times int, longest time.Duration) time.Duration {
	const beyondAnyLimit = 20
	return min(wait<<min(times, beyondAnyLimit), longest)
}
