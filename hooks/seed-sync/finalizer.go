package main

import (
	"slices"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

const (
	// A hook never learns what became of its operations. One that no snapshot shows by this time was refused.
	refusedAfter = 5 * time.Second
	// Each refusal fails a run and holds the queue, so runs that come sooner do not ask again.
	requestInterval = 15 * time.Second
)

// A request is a change of the finalizer that the master has been asked for, and has not made.
type request struct {
	State string    `json:"state"` // the Seed's guardedState
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

func (r request) made() bool { return r.State != "" }

func (r request) refused(now time.Time) bool { return r.made() && now.Sub(r.First) >= refusedAfter }

func (r request) due(now time.Time) bool { return r.made() && now.Sub(r.Last) >= requestInterval }

func (v *visit) changesFinalizer() bool { return v.hold || v.release }

func (v *visit) hasNewRequest() bool { return v.changesFinalizer() && !v.note.Request.made() }

// requestFinalizers repeats no refused request beside a new one, which a slow refusal would delay.
func requestFinalizers(out *hook.Output, visits []*visit) {
	anyNew := slices.ContainsFunc(visits, (*visit).hasNewRequest)
	now := time.Now() // not the run's start, since the operator gets the request only now
	for _, v := range visits {
		switch {
		case v.hasNewRequest():
			v.note.Request = request{State: v.seed.guardedState(), First: now, Last: now}
			v.requestFinalizer(out)
		case v.changesFinalizer() && !anyNew && v.note.Request.due(v.now):
			v.note.Request.Last = now
			// Kubermatic's webhook would hold the queue for 30 s over a seed that hangs.
			if !v.note.Slow {
				v.requestFinalizer(out)
			}
		}
	}
}

func (v *visit) requestFinalizer(out *hook.Output) {
	if v.hold {
		out.AddFinalizer(v.seed.watched)
	} else {
		out.RemoveFinalizer(v.seed.watched)
	}
}

// refusal is "" unless the master has refused to change the finalizer.
func (v *visit) refusal() string {
	if !v.note.Request.refused(v.now) {
		return ""
	}
	refused := "the master refuses to add the finalizer " + syncFinalizer + ", so nothing is copied"
	if v.seed.terminating {
		refused = "the master refuses to remove the finalizer " + syncFinalizer
	}
	return refused + "; the operator's log has the reason, such as Kubermatic's webhook failing to reach the seed"
}
