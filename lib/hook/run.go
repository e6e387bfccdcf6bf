package hook

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
)

// An attempt is as much of a run as has happened.
type attempt struct {
	job      Job
	settings Settings
	in       *Input
	out      *Output
	// contextText is the content of the binding context file.
	contextText string
	// isIdle is set for a report, and for a tick with nothing due. Neither calls Run.
	isIdle bool
	// hasWorker is set if a second process makes the run, and so records it and writes its notes.
	hasWorker bool

	// review is set in a webhook run, and unsent may then be a reason to drop its operations.
	review review
	// request is the object of an admission request.
	request *snapshot
	unsent  string
}

func (p *process) run() error {
	a := attempt{in: &Input{Log: p.logger(), sandbox: p.getenv(protocol.Sandbox), now: time.Now(), values: &values{document: "{}"}}}
	a.out = &Output{values: a.in.values, hook: p.hook.Name, job: &a.job, settings: &a.settings, in: a.in, waits: &waits{}}
	err := protect(func() error { return p.decideAndWrite(&a) })
	err = cmp.Or(err, p.writeNotes(&a, err))
	if err != nil {
		p.clearOutputs()
		if a.in.context != nil {
			err = errors.New(a.out.masker().Sweep(err.Error()))
		}
	}
	p.record(&a, err)
	return err
}

func (p *process) decideAndWrite(a *attempt) (err error) {
	if a.job, a.settings, err = p.setup(); err != nil {
		return err
	}
	if a.settings.disabled {
		message := "disabled by " + disableSetting.Name + " or " + onlySetting.Name
		if a.job.Off != "" {
			message = "the hook is off; " + a.job.Off
		}
		a.in.Log.Info(message)
		return p.writeOutputs(outputs{})
	}
	path := p.getenv(protocol.ContextPath)
	if path == "" {
		return errors.New(protocol.ContextPath + " is not set; see --help")
	}
	if a.contextText, err = readText(path); err != nil {
		return fmt.Errorf("binding context %s: %w", path, err)
	}
	for _, binding := range a.job.bindings {
		if binding.isCalledBy(a.contextText) {
			return binding.serve(p, a)
		}
	}
	if err := p.readInput(a); err != nil {
		return err
	}
	if a.in.context.isReview {
		return a.in.context.notOneRequest()
	}
	if a.job.Run == nil {
		return errors.New(`the hook has only webhooks, but the binding context has no "review"`)
	}
	if a.isReport() {
		a.isIdle = true
		return p.reportKeptGauges()
	}
	if a.in.sandbox == "" && holdsCredentials(a.settings, a.job.Watches...) {
		if w, isStarted := p.startWorker(protocol.OperationsPath); isStarted {
			return w.supervise(p, a, a.out.masker)
		}
	}
	return p.callRun(a)
}

func (p *process) callRun(a *attempt) error {
	a.out.waits = p.readWaits(a.in)
	if a.isIdleTick() {
		a.isIdle = true
		return p.writeOutputs(outputs{})
	}
	defer a.out.saveWaits()
	if err := a.job.Run(a.in, a.out); err != nil {
		return err
	}
	a.out.closeLedgers()
	if !a.job.Blocking {
		a.out.gauges = append(a.out.gauges, gauge{name: pendingGauge, value: float64(len(a.out.operations) + a.out.unconfirmed)})
	}
	a.holdStalledWrites()
	if a.countsWrites() {
		a.planTicks()
	}
	return p.write(a)
}

func (p *process) write(a *attempt) error {
	result := outputs{metrics: a.metrics()}
	if a.review != nil {
		result.responseVariable, result.response = a.review.response()
	}
	reason := a.reasonToWithhold()
	if reason != recording.DryRun {
		result.valuesPatch = encodeValueSteps(a.out.values.steps)
	}
	if reason == "" {
		result.operations = encodeOperations(a.out.operations)
	}
	if err := p.writeOutputs(result); err != nil {
		return err
	}
	if a.review == nil {
		p.keepGauges(a, result.metrics)
	}
	a.logOutcome(reason)
	return nil
}

// metrics are none in a webhook run, which leaves the gauges to Run.
func (a *attempt) metrics() []byte {
	if a.review != nil {
		return nil
	}
	return encodeGauges(a.out.hook, a.out.gauges)
}

func (p *process) readInput(a *attempt) (err error) {
	in := a.in
	in.dryRun = a.settings.dryRun
	in.values.writable = a.settings.addonOperator || p.getenv(protocol.ValuesPatchPath) != ""
	if !in.dryRun {
		in.scratch = p.scratchDir()
	}
	in.seesOwnWrites = p.getenv(protocol.NotesPath) != ""
	in.online = p.getenv(protocol.Online) == "true"
	in.hasFixedClock = p.getenv(protocol.Now) != ""
	if in.hasFixedClock && in.now.UnmarshalText([]byte(p.getenv(protocol.Now))) != nil {
		return errors.New(protocol.Now + " is not an RFC 3339 time")
	}
	if in.context, err = readContext(a.contextText, a.job.Watches); err != nil {
		return fmt.Errorf("binding context %s: %w", p.getenv(protocol.ContextPath), err)
	}
	if in.replay, err = p.readReplay(); err != nil {
		return fmt.Errorf("%s: %w", protocol.ReplayPath, err)
	}
	in.isRounded = p.getenv(protocol.ExactNumbers) != "true"
	for _, snapshot := range in.context.snapshots {
		snapshot.isRounded = in.isRounded
	}
	if path := p.getenv(protocol.ValuesPath); path != "" {
		if err := in.values.load(path); err != nil {
			return fmt.Errorf("values %s: %w", path, err)
		}
	}
	return nil
}
