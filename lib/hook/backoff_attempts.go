package hook

import (
	"errors"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

const (
	firstAttemptWait   = time.Second
	longestAttemptWait = 5 * time.Minute
	// attemptMemory is how long after its wait a failure still counts towards the next wait.
	attemptMemory = time.Hour
	// maxAttemptError keeps the file small.
	maxAttemptError = 512

	// failingGauge counts the objects whose attempt, or call of a Reconcile, has failed. It is absent after a run without either.
	failingGauge = "hookset_failing_attempts"
)

// Attempt calls try, as for a request to an outside system, unless the object is backing off.
// It returns nil only if try has just succeeded.
//
// After a failure the object backs off for a second, and after each further one twice as long, up to five
// minutes. The failure is logged, the gauge hookset_failing_attempts counts the object, and a run comes at the
// end of the wait, as with [Output.RunAt]. A change of the object's watched fields ends the wait and starts the
// count anew. Unguarded fields do not count as a change, nor does a status that the Job may write.
//
// The error has only the text of the last failure, without credentials and cut at 512 bytes. It stays the same
// during the wait and in a replay, so it can go into a condition. Do not return it from Run.
//
// A success is not remembered, so try must be safe to repeat. It is called [Input.Offline] too.
//
// A run begins no attempt later than a second after its first. It postpones the other objects: they get an error,
// and the run's writes to them, their children and their Events are dropped. [Keep] then deletes nothing. Further runs
// follow as for [Reconcile], until each object has had its turn. Nothing is postponed where the Job can set values.
func (out *Output) Attempt(object Object, try func() error) error {
	out.needTicks("Attempt")
	l := ledgerOf(out, func() *attemptLedger {
		return &attemptLedger{earlier: map[backoff.Key]backoff.Wait{}, failing: map[backoff.Key]error{}, turns: newTurns(out)}
	})
	subject := subjectOf(backoff.Attempt, object.Ref(), object.snapshot.watch.Name)
	key, digest := subject.Key(), out.digestOf(object)
	if l.failing[key] != nil {
		return l.failing[key]
	}
	wait, isKnown := l.earlier[key]
	if !isKnown {
		wait = out.waits.lookup(key, digest)
		l.earlier[key] = wait
	}
	switch {
	case out.in.now.Before(wait.Until):
	case l.turns.take(out, subject, digest, wait.Tries > 0):
		err := try()
		if err == nil {
			out.waits.forget(key)
			return nil
		}
		delay := doubled(firstAttemptWait, wait.Tries, longestAttemptWait)
		wait = backoff.Wait{Tries: wait.Tries + 1, Until: out.in.clock().Add(delay).UTC(), Error: out.textOf(err)}
		out.waits.set(key, backoff.Entry{Wait: wait, Digest: digest, Expires: wait.Until.Add(attemptMemory)})
		l.warn(out, object, wait, delay)
	case wait.Tries == 0:
		out.postpone(object)
		return errors.New("the attempt is postponed to a later run")
	}
	out.wakeAt(wait.Until)
	out.recordedWaits = append(out.recordedWaits, backoff.Recorded{Subject: subject, Wait: wait})
	out.addProblem(protocol.Problem{State: protocol.Failing, Message: wait.Error}, object.Ref())
	l.failing[key] = errors.New(wait.Error)
	return l.failing[key]
}

// digestOf leaves out what the hook itself may write about a failure, which would otherwise end each wait at once.
func (out *Output) digestOf(object Object) (digest uint64) {
	watch := &object.snapshot.watch
	writesStatus := slices.ContainsFunc(out.job.Writes, func(p Permission) bool {
		return p.APIVersion == watch.APIVersion && p.Kind == watch.Kind && p.Subresource == "status"
	})
	for slot, field := range object.snapshot.fields {
		if object.snapshot.guards(field) && (field.keys[0] != "status" || !writesStatus) {
			digest = backoff.Sum(digest, string(object.appendWatched(nil, slot)))
		}
	}
	return digest
}

type attemptLedger struct {
	// earlier has the waits as the run found them, so that an object's first success does not hide its second failure.
	earlier map[backoff.Key]backoff.Wait
	failing map[backoff.Key]error
	turns   *turns
	warned  int
}

// textOf returns an error's text without credentials.
func (out *Output) textOf(err error) string {
	return truncated(out.sharedMasker().Sweep(err.Error()), maxAttemptError)
}

func (l *attemptLedger) warn(out *Output, object Object, wait backoff.Wait, delay time.Duration) {
	l.warned++
	if l.warned <= maxWarnings {
		out.in.Log.Warn("an attempt has failed", "object", object.Ref().String(), "error", wait.Error, "failures", wait.Tries, "wait", delay.String())
	}
}

func (l *attemptLedger) close(out *Output) {
	out.Gauge(failingGauge, float64(len(l.failing)), nil)
	l.turns.save(out)
}
