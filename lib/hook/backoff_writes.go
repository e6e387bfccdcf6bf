package hook

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// A write is all that a run asks for one object, or for one subresource of it. It is stalled once it has been
// sent freeTries times and is still asked for. A hook cannot tell whether it was refused, rewritten or undone.
const (
	freeTries      = 5
	firstWriteWait = 2 * time.Second
	// With the 30 seconds until the next retry, a refusal that is lifted heals within a minute.
	longestWriteWait = 25 * time.Second

	// A write is forgotten when it has not been needed for heldFor, or no run has asked for it for writeMemory.
	heldFor     = 30 * time.Second
	writeMemory = 2 * time.Minute
	// For a Blocking job, the operator repeats a refused run after 5 seconds or more. That must not count:
	// a run that holds the write back would succeed, and so end the retries.
	blockingWriteMemory = 4 * time.Second

	// stalledGauge counts the writes that do not hold, and are backing off. It is absent if there are none.
	stalledGauge = "hookset_stalled_writes"
)

type write struct {
	// first is the index of its first operation.
	first  int
	key    backoff.Key
	digest uint64
}

// writesOf also returns the index of each write by its key.
func writesOf(operations []operation) ([]write, map[backoff.Key]int) {
	writes, indexes := make([]write, 0, len(operations)), make(map[backoff.Key]int, len(operations))
	for i := range operations {
		op := &operations[i]
		if op.recurs() {
			continue
		}
		key := op.subject().Key()
		at, exists := indexes[key]
		if !exists {
			at = len(writes)
			indexes[key] = at
			writes = append(writes, write{first: i, key: key})
		}
		writes[at].digest = op.addTo(writes[at].digest)
	}
	return writes, indexes
}

// recurs is true for what is meant to be repeated.
func (op *operation) recurs() bool { return op.generatesName || op.isEvent() }

func (op *operation) isEvent() bool { return op.ref.Kind == "Event" }

func (op *operation) subject() backoff.Subject {
	return subjectOf(backoff.Write, op.ref, op.options.Subresource)
}

func (op *operation) addTo(digest uint64) uint64 {
	if op.changes == nil {
		return backoff.Sum(digest, op.name, cmp.Or(op.intent, op.body))
	}
	digest = backoff.Sum(digest, op.seen.raw(uidSlot), op.intent)
	for _, change := range op.changes {
		digest = backoff.Sum(digest, change.field.keys...)
		if op.intent == "" {
			digest = backoff.Sum(digest, change.value, change.whereKey)
		}
	}
	return digest
}

// firstStalled finds a stalled write among some operations, and returns its first one.
func (w *waits) firstStalled(operations []operation) *operation {
	writes, _ := writesOf(operations)
	for _, write := range writes {
		if w.lookup(write.key, write.digest).Tries >= freeTries {
			return &operations[write.first]
		}
	}
	return nil
}

// holdStalledWrites counts the run's writes, and takes out the operations of those that are backing off.
func (a *attempt) holdStalledWrites() {
	out, w, now := a.out, a.out.waits, a.in.now
	writes, indexes := writesOf(out.operations)
	isCounted := a.countsWrites()
	if isCounted {
		w.noteHeld(indexes, now)
		w.writes = backoff.NewRows(len(writes))
	}
	stalled, waiting := 0, map[backoff.Key]bool{}
	for _, write := range writes {
		wait := w.table.Lookup(write.key, write.digest)
		if wait.Tries >= freeTries {
			stalled++
			out.reportStalled(&out.operations[write.first], wait, stalled)
		}
		if !isCounted {
			continue
		}
		if now.Before(wait.Until) {
			waiting[write.key] = true
			out.wakeAt(wait.Until)
		} else {
			wait = afterTry(wait, now)
			out.wakeAt(now) // if the write is undone before the next tick, the snapshots look unchanged
		}
		if !w.noStalls {
			delete(w.table, write.key)
			w.writes.Add(write.key, backoff.Entry{Wait: wait, Digest: write.digest, Expires: now.Add(a.memoryOf(wait))})
			w.changed = true
		}
	}
	if stalled > 0 {
		out.gauges = append(out.gauges, gauge{name: stalledGauge, value: float64(stalled)})
		sent := out.operations[:0]
		for i := range out.operations {
			if op := &out.operations[i]; !waiting[op.subject().Key()] {
				sent = append(sent, *op)
			}
		}
		out.operations = sent
	}
}

// countsWrites is false for a run whose operations are not sent, or that no later run would make up for.
func (a *attempt) countsWrites() bool {
	return a.reasonToWithhold() == "" && a.in.isRepeatable()
}

// isRepeatable is false for a run that the operator makes only at one moment.
func (in *Input) isRepeatable() bool {
	return !slices.ContainsFunc([]string{"onStartup", protocol.BeforeHelm, protocol.AfterHelm, protocol.AfterDeleteHelm}, in.TriggeredBy)
}

// noteHeld shortens the memory of the writes that are no longer asked for.
func (w *waits) noteHeld(asked map[backoff.Key]int, now time.Time) {
	forgotten := now.Add(heldFor)
	for key, entry := range w.table {
		if _, isAsked := asked[key]; key.IsWrite() && !isAsked && entry.Expires.After(forgotten) {
			entry.Expires = forgotten
			w.set(key, entry)
		}
	}
}

func afterTry(wait backoff.Wait, now time.Time) backoff.Wait {
	wait.Tries++
	if wait.Tries >= freeTries {
		wait.Until = now.Add(doubled(firstWriteWait, wait.Tries-freeTries, longestWriteWait))
	}
	return wait
}

func (a *attempt) memoryOf(wait backoff.Wait) time.Duration {
	if !a.job.Blocking || wait.Tries >= freeTries {
		return writeMemory
	}
	return blockingWriteMemory
}

func (out *Output) reportStalled(op *operation, wait backoff.Wait, number int) {
	out.recordedWaits = append(out.recordedWaits, backoff.Recorded{Subject: op.subject(), Wait: wait})
	out.addProblem(protocol.Problem{State: protocol.Stalled}, op.ref)
	if number > maxWarnings || out.in.isUnderHooksetOperator() {
		return
	}
	attributes := []any{"operation", op.name, "object", op.ref.String(), "tries", wait.Tries}
	if op.changes != nil {
		attributes = append(attributes, "field", op.changes[0].field.String())
	}
	out.in.Log.Warn(protocol.StalledMessage, attributes...)
}
