package hook

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

func (b admissionBinding) isCalledBy(contextText string) bool {
	return firstTrigger(contextText) == b.bindingName()
}

func (b admissionBinding) serve(p *process, a *attempt) error {
	if b.needsWorker() {
		if w, isStarted := p.startWorker(protocol.AdmissionPath); isStarted {
			return b.supervise(w, p, a)
		}
	}
	err := p.answerWithin(cmp.Or(b.Timeout, 10*time.Second), protocol.AdmissionPath, a, b.answer)
	if err == nil || a.review != nil || !b.failsOpen() {
		return err
	}
	return b.letPass(p, a, err)
}

// needsWorker is true if a crash could refuse a request that must pass, or print a credential.
func (b admissionBinding) needsWorker() bool {
	watches := slices.Clone(b.Snapshots)
	for _, rule := range b.Rules {
		watches = append(watches, b.watchOf(rule))
	}
	return b.failsOpen() || holdsCredentials(b.settings, watches...)
}

func (b admissionBinding) supervise(w worker, p *process, a *attempt) error {
	printed, err := w.wait()
	if err == nil && p.sizeOf(protocol.AdmissionPath) == 0 {
		err = errors.New("the hook has exited without an answer")
	}
	a.hasWorker = err == nil || !b.failsOpen() // otherwise this process answers
	failure := p.passOn(printed, err, func() *redact.Redactor {
		if p.readInput(a) != nil {
			return new(redact.Redactor) // no function has seen the context's credentials either
		}
		r, _ := b.readRequest(a.in.context)
		return r.masker(a)
	})
	if failure == nil || !b.failsOpen() {
		return failure
	}
	p.clearOutputs()
	return b.letPass(p, a, failure)
}

// letPass answers for a run that has failed outside the reach of answer.
func (b admissionBinding) letPass(p *process, a *attempt, failure error) error {
	if a.in.context == nil {
		a.in.context = &contextFile{triggers: []string{b.bindingName()}, isReview: true}
	}
	r, _ := b.readRequest(a.in.context) // its error is the failure, or follows from it
	a.review = r
	if err := r.absorb(a, failure); err != nil {
		return err
	}
	return p.write(a)
}
