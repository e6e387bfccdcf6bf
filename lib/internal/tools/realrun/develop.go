package realrun

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/realcluster"
	"github.com/hookset/hookset/lib/internal/tools/realoperator"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// A Development keeps a cluster up, and the operator on the newest build of the hooks.
type Development struct {
	// Load gives the state for the first build, whose hooks may bring CRDs.
	Load func(context.Context, []program.Program) (simulate.Simulation, error)
	// Allowed is what scripts may do.
	Allowed []hook.Permission
	// Build finds or builds the hooks anew. remove is called when they are no longer in use.
	Build func(ctx context.Context) (programs []program.Program, remove func(), err error)
	// Ready hears of an administrator's kubeconfig, and of the folder that may hold kubectl.
	Ready func(kubeconfig, tools string) error
	// Show prints what has happened since its last call. failure may hold credentials, as result does.
	Show func(title string, result *simulate.Result, failure error) error
}

type developer struct {
	*engine
	options     Development
	removeBuild func()
	sources     program.Sources
	// built is the fingerprint of the sources at the last build, and latest that at the last look.
	built, latest string
}

// Run returns only if the servers or the output fail. A hook's failure is shown, and can be mended.
func (options Development) Run(ctx context.Context) error {
	programs, removeBuild, err := options.Build(ctx)
	if err != nil {
		return err
	}
	d := &developer{options: options, removeBuild: removeBuild}
	defer func() { d.removeBuild() }()
	sim, err := options.Load(ctx, programs)
	if err != nil {
		return err
	}
	if d.sources, err = program.SourcesOf(ctx, programs); err != nil {
		return err
	}
	d.built = d.sources.Fingerprint()
	session := sim.NewSession()
	defer session.Close()
	d.engine = &engine{Session: session, allowed: options.Allowed, realTime: true}
	defer d.Close()
	if err = session.Open(ctx); err == nil {
		err = d.startCluster(ctx)
	}
	if err != nil {
		return errors.New(session.Result().Masker().Text(err.Error()))
	}
	kubeconfig := filepath.Join(d.Dir, "kubeconfig")
	if err := d.cluster.WriteKubeconfig(kubeconfig, realcluster.Admin); err != nil {
		return err
	}
	if err := options.Ready(kubeconfig, d.cluster.Tools); err != nil {
		return err
	}
	err = d.showStart(ctx, d.startOperator(ctx))
	for ticks := time.Tick(tendInterval); err == nil; {
		err = d.handleNext(ctx, ticks)
	}
	return err
}

func (d *developer) handleNext(ctx context.Context, ticks <-chan time.Time) error {
	// Without an operator, these stay nil and never fire.
	var asked <-chan realoperator.Run
	var ended <-chan endedRun
	var reports <-chan realoperator.Report
	if d.operator != nil {
		asked = d.operator.Runs
		ended = d.runs.ended
		reports = d.operator.Reports
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-ticks:
		if err := d.showOutsideChanges(ctx); err != nil {
			return err
		}
		return d.followSources(ctx)
	case run := <-asked:
		err := d.showOutsideChanges(ctx)
		d.begin(run)
		return err
	case run := <-ended:
		_ = d.handBack(ctx, run) // the operator's report shows it
		return nil
	case report := <-reports:
		return d.showReport(ctx, report)
	}
}

// show prints the title alone only if always is set.
func (d *developer) show(ctx context.Context, title string, failure error, always bool) error {
	if err := d.sync(ctx); err != nil {
		return err
	}
	failure = errors.Join(failure, d.takeAnswers())
	result, err := d.TakeStage()
	failure = errors.Join(failure, err)
	if !always && failure == nil && result.IsEmpty() {
		return nil
	}
	return d.options.Show(title, result, failure)
}

// showOutsideChanges waits while a hook is at work, whose changes cannot be told from the user's.
func (d *developer) showOutsideChanges(ctx context.Context) error {
	if _, err := d.tend(ctx); err != nil || (!d.unsynced && !d.answerer.hasEnded()) || d.isAtWork() {
		return err
	}
	return d.show(ctx, "changed from outside", nil, false)
}

func (d *developer) isAtWork() bool {
	if d.operator == nil {
		return false
	}
	return d.runs.active > 0 || slices.ContainsFunc(d.hooks, func(h *hookState) bool { return len(h.unreported) > 0 })
}

func (d *developer) showReport(ctx context.Context, report realoperator.Report) error {
	if report.Kind != realoperator.Succeeded && report.Kind != realoperator.Failed {
		failure := d.trouble(ctx, report)
		if report.Kind == realoperator.Ended {
			d.stopOperator()
		}
		return d.show(ctx, "shell-operator", failure, false)
	}
	h := d.hooks[report.Hook]
	run := d.reported(h, report)
	d.NoteLog(run.log)
	if run.err != nil && !report.Allowed {
		run.err = fmt.Errorf("it blocks its queue, and the operator will try again: %w", run.err)
	}
	return d.show(ctx, h.Name+": "+run.cause, run.err, !report.OnSchedule)
}

func (d *developer) showStart(ctx context.Context, failure error) error {
	if failure != nil {
		d.stopOperator()
		return d.show(ctx, "the operator cannot start; waiting for a change to a hook", failure, true)
	}
	return d.show(ctx, "the operator has started", nil, true)
}

// followSources keeps the old hooks at work if the new ones cannot be built.
func (d *developer) followSources(ctx context.Context) error {
	earlier := d.latest
	d.latest = d.sources.Fingerprint()
	isBeingSaved := d.latest != earlier
	if isBeingSaved || d.latest == d.built {
		return nil
	}
	d.built = d.latest
	programs, remove, buildErr := d.options.Build(ctx)
	if buildErr == nil {
		d.stopOperator()
		d.removeBuild()
		d.removeBuild = remove
		d.Hooks = programs
	}
	// A broken go.mod hides the imports, and the ones known so far must do.
	if sources, err := program.SourcesOf(ctx, d.Hooks); err == nil {
		d.sources = sources
	}
	if buildErr != nil {
		return d.show(ctx, "the hooks stay as they were", buildErr, true)
	}
	failure := d.Meet(ctx, programs)
	if failure == nil {
		failure = d.startOperator(ctx)
	}
	return d.showStart(ctx, failure)
}
