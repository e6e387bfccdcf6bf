package real

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/apiserver"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// A Development keeps a cluster up, and the operator on the newest build of the hooks.
type Development struct {
	// Load gives the state for the first build, whose hooks may bring CRDs.
	Load func(context.Context, []*program.Hook) (simulate.Simulation, error)
	// Allowed is what scripts may do.
	Allowed []protocol.Permission
	// Build finds or builds the hooks anew. remove is called when they are no longer in use.
	Build func(ctx context.Context) (hooks []*program.Hook, remove func(), err error)
	// Ready hears of an administrator's kubeconfig, and of the folder that may hold kubectl.
	Ready func(kubeconfig, tools string) error
	// Show prints what has happened since its last call. failure may hold credentials, as result does.
	Show func(title string, result *simulate.Result, failure error) error
}

// A developer is the listener of a Development.
type developer struct {
	options     Development
	engine      *Engine
	session     *simulate.Session
	removeBuild func()
	sources     program.Sources
	// built is the fingerprint of the sources at the last build, and latest that at the last look.
	built, latest string
}

// Run returns only if the servers or the output fail. A hook's failure is shown, and can be mended.
func (options Development) Run(ctx context.Context) error {
	hooks, removeBuild, err := options.Build(ctx)
	if err != nil {
		return err
	}
	e := &Engine{Allowed: options.Allowed, realTime: true}
	d := &developer{options: options, engine: e, removeBuild: removeBuild}
	defer func() { d.removeBuild() }()
	sim, err := options.Load(ctx, hooks)
	if err != nil {
		return err
	}
	if d.sources, err = program.SourcesOf(ctx, hooks); err != nil {
		return err
	}
	d.built = d.sources.Fingerprint()
	d.session = simulate.NewSession(sim, e)
	defer d.session.Close()
	if err = d.session.Open(); err == nil {
		err = e.startCluster(ctx, d.session.Simulation, d.session.Journal)
	}
	if err != nil {
		result, _ := d.session.TakeStage(nil) // the first error is the one to show
		return errors.New(result.Masker().Text(err.Error()))
	}
	kubeconfig := filepath.Join(e.dir, "kubeconfig")
	if err := e.cluster.WriteKubeconfig(kubeconfig, apiserver.Admin); err != nil {
		return err
	}
	if err := options.Ready(kubeconfig, e.cluster.Tools); err != nil {
		return err
	}
	if err := d.showStart(ctx, e.startOperator(ctx)); err != nil {
		return err
	}
	return e.serve(ctx, d)
}

func (d *developer) tick(ctx context.Context) error {
	if err := d.showOutsideChanges(ctx); err != nil {
		return err
	}
	return d.followSources(ctx)
}

func (d *developer) beforeRun(ctx context.Context, _ *program.Hook) error {
	return d.showOutsideChanges(ctx)
}

// afterRun leaves the run to the operator's report.
func (d *developer) afterRun(program.Run) error { return nil }

func (d *developer) hear(ctx context.Context, report supervisor.Report) (done bool, _ error) {
	if report.Kind != supervisor.Succeeded && report.Kind != supervisor.Failed {
		failure := d.engine.trouble(ctx, report)
		if report.Kind == supervisor.Ended {
			d.engine.stopOperator()
		}
		return false, d.show(ctx, "shell-operator", failure, false)
	}
	run := d.engine.reported(report)
	d.session.Journal.Record(run)
	if run.Err != nil && !report.Allowed {
		run.Err = fmt.Errorf("it blocks its queue, and the operator will try again: %w", run.Err)
	}
	return false, d.show(ctx, run.Hook.Name+": "+causeOf(run.Context), run.Err, !report.OnSchedule)
}

// causeOf names the first of a run's binding contexts, and counts the rest.
func causeOf(contexts []byte) string {
	first := gjson.GetBytes(contexts, "0.[binding,type,watchEvent,object.kind,object.metadata.name]").Array()
	var words []string
	for _, word := range first {
		if word.Str != "Event" {
			words = append(words, word.Str)
		}
	}
	cause := strings.Join(words, " ")
	if count := gjson.GetBytes(contexts, "#").Int(); count > 1 {
		cause += fmt.Sprintf(", and %d more", count-1)
	}
	return cause
}

// show prints the title alone only if always is set.
func (d *developer) show(ctx context.Context, title string, failure error, always bool) error {
	e := d.engine
	if err := e.cluster.Sync(ctx); err != nil {
		return err
	}
	failure = errors.Join(failure, e.takeAnswers())
	result, err := d.session.TakeStage(e.sim.State.TakeChanges())
	failure = errors.Join(failure, err)
	if !always && failure == nil && result.IsEmpty() {
		return nil
	}
	return d.options.Show(title, result, failure)
}

// showOutsideChanges waits while a hook is at work, whose changes cannot be told from the user's.
func (d *developer) showOutsideChanges(ctx context.Context) error {
	e := d.engine
	isAtWork := e.operator != nil && (e.runs.active > 0 || slices.ContainsFunc(e.queues, func(q *queue) bool { return len(q.unreported) > 0 }))
	if _, err := e.cluster.Reconcile(ctx); err != nil || (e.cluster.IsSynced() && !e.answerer.hasEnded()) || isAtWork {
		return err
	}
	return d.show(ctx, "changed from outside", nil, false)
}

func (d *developer) showStart(ctx context.Context, failure error) error {
	if failure != nil {
		d.engine.stopOperator()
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
	hooks, remove, buildErr := d.options.Build(ctx)
	if buildErr == nil {
		d.engine.stopOperator()
		d.removeBuild()
		d.removeBuild = remove
		d.engine.sim.Hooks = hooks
	}
	// A broken go.mod hides the imports, and the ones known so far must do.
	if sources, err := program.SourcesOf(ctx, d.engine.sim.Hooks); err == nil {
		d.sources = sources
	}
	if buildErr != nil {
		return d.show(ctx, "the hooks stay as they were", buildErr, true)
	}
	failure := d.engine.sim.Launch.Describe(ctx, hooks...)
	if failure == nil {
		program.DeclarePlurals(&d.engine.sim.State.Kinds, hooks)
		failure = d.session.SetHooks(hooks)
	}
	if failure == nil {
		failure = d.engine.startOperator(ctx)
	}
	return d.showStart(ctx, failure)
}
