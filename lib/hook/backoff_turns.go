package hook

import (
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
)

// turns spread the attempts of a Run over several runs, which together are a round. Run goes through its objects in
// the same order each time, so an object that has had its turn must wait for the end of the round.
type turns struct {
	// round has its start in Until. Its Tries are above 0 if the last run has postponed an object that is not failing.
	round backoff.Wait
	// taken has the digest of each object that has had its turn in this run.
	taken map[backoff.Key]uint64
	// These count the objects whose turn is still to come.
	healthy, failing int
}

func roundKey() backoff.Key { return backoff.Subject{Type: backoff.Turn}.Key() }

// newTurns returns nil in a call of a Reconcile, which has had its turn.
func newTurns(out *Output) *turns {
	if out.isCall {
		return nil
	}
	return &turns{round: out.waits.lookup(roundKey(), 0), taken: map[backoff.Key]uint64{}}
}

// take reports whether an attempt may begin now.
func (t *turns) take(out *Output, subject backoff.Subject, digest uint64, isFailing bool) bool {
	if t == nil {
		return true
	}
	subject.Type = backoff.Turn
	key := subject.Key()
	_, isTaken := t.taken[key]
	othersGoFirst := len(out.starvedBindings()) > 0 || (isFailing && t.round.Tries > 0)
	// Values come from all objects, so a run that may set them must not lack any.
	needsAll := !out.canContinue() || (out.values.writable && len(out.job.Values) > 0)
	earlier := out.waits.lookup(key, digest)
	hasHadTurn := earlier.Tries > 0 && earlier.Until.Equal(t.round.Until)
	switch {
	case isTaken:
		return true
	case hasHadTurn && (!needsAll || out.in.replay != nil): // it waits for the next round
	case needsAll || (!othersGoFirst && !out.isLate()):
		t.taken[key] = digest
		return true
	case isFailing:
		t.failing++
	default:
		t.healthy++
	}
	// A replay has no round, so this reads there as a turn that the object has had.
	out.recordedWaits = append(out.recordedWaits, backoff.Recorded{Subject: subject, Wait: backoff.Wait{Tries: 1}})
	return false
}

func (t *turns) save(out *Output) {
	if t == nil {
		return
	}
	if t.healthy+t.failing == 0 {
		out.waits.forget(roundKey())
		return
	}
	start, expires := earliest(t.round.Until, out.in.now), out.in.now.Add(time.Hour)
	out.waits.set(roundKey(), backoff.Entry{Wait: backoff.Wait{Tries: t.healthy, Until: start}, Expires: expires})
	for key, digest := range t.taken {
		out.waits.set(key, backoff.Entry{Wait: backoff.Wait{Tries: 1, Until: start}, Digest: digest, Expires: expires})
	}
	out.continueAtOnce()
}

func starvedKey(binding string) backoff.Key {
	return backoff.Subject{Type: backoff.Turn, Part: binding}.Key()
}

// noteStarved gives the next run to a Reconcile that has found this one's time used up by attempts, or by another Reconcile.
func (out *Output) noteStarved(binding string) {
	out.waits.set(starvedKey(binding), backoff.Entry{Wait: backoff.Wait{Tries: 1}, Expires: out.in.now.Add(time.Hour)})
}

// starvedBindings returns what the last run has noted. That holds for this run alone, which may not reach the Reconcile.
func (out *Output) starvedBindings() []string {
	w := out.waits
	if w.starved != nil {
		return w.starved
	}
	w.starved = []string{}
	for _, watch := range out.job.Watches {
		if key := starvedKey(watch.Name); w.lookup(key, 0).Tries > 0 {
			w.starved = append(w.starved, watch.Name)
			w.forget(key)
		}
	}
	return w.starved
}

// postpone drops what the run asks for an object, since Run has taken the object's attempt for a failure.
func (out *Output) postpone(object Object) {
	if out.postponed == nil {
		out.postponed = map[Ref]bool{}
	}
	out.postponed[object.Ref()] = true
	out.leaveLasting(object)
}
