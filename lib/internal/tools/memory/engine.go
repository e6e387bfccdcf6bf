// Package memory is the operator and the API server in memory.
//
// Configs, contexts, operations and values patches all go through the operators' own code.
// Only informers, queues, the call of jq and the wait after a Delete are replaced, so that nothing waits
// without a limit and each run is repeatable.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

var errNeedsReal = errors.New("it talks to the API server itself, with kubectl or another client, which the cluster in memory " +
	"cannot serve; " + realAdvice)

const realAdvice = "it needs hookctl run --real, or Scenario.Real in hooktest"

// An Engine is a simulate.Engine. The zero value is ready to start.
type Engine struct {
	launch   program.Launch
	journal  *simulate.Journal
	server   *server
	hooks    []*program.Hook
	queues   []*queue
	stopStub func()
	// rendered is set while the Helm release has the current values.
	rendered bool
	// depth counts the webhook runs under way.
	depth int
}

// Start runs the hooks that have onStartup, and then synchronizes each hook's bindings.
func (e *Engine) Start(ctx context.Context, sim simulate.Simulation, journal *simulate.Journal) (kube.ChangeSet, error) {
	clock, _ := sim.Launch.Now() // a bad one fails the hook's run, or the step that advances it
	e.server = newServer(sim.State, clock)
	e.journal = journal
	err := e.start(ctx, sim)
	return sim.State.TakeChanges(), err
}

func (e *Engine) start(ctx context.Context, sim simulate.Simulation) (err error) {
	if sim.Launch.Access, e.stopStub, err = program.StartStub(); err != nil {
		return err
	}
	e.launch = sim.Launch
	err = sim.Configure(ctx, e.journal)
	if e.launch.Access.StubWasCalled() {
		return errNeedsReal
	}
	if err != nil {
		return err
	}
	if program.HasWebhooks(sim.Hooks...) {
		e.server.webhooks = &webhooks{engine: e, ctx: ctx, converted: program.ConvertedCRDs(sim.Hooks...)}
	}
	e.hooks = sim.Hooks
	return e.startOperator(ctx)
}

func (e *Engine) startOperator(ctx context.Context) error {
	e.queues = nil
	e.rendered = false
	for _, h := range e.hooks {
		e.queues = append(e.queues, &queue{hook: h})
	}
	if err := e.runInOrder(ctx, hooktypes.OnStartup); err != nil {
		return err
	}
	for _, q := range e.queues {
		if err := e.synchronize(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

// Restart drops the events that no binding has seen yet.
func (e *Engine) Restart(ctx context.Context) (kube.ChangeSet, error) {
	e.queues = nil
	err := e.deliverEvents(ctx)
	if err == nil {
		err = e.startOperator(ctx)
	}
	return e.server.state.TakeChanges(), err
}

// Close leaves nothing behind.
func (e *Engine) Close() {
	if e.stopStub != nil {
		e.stopStub()
	}
}

// Apply stamps the edits with the time before them.
func (e *Engine) Apply(_ context.Context, edits simulate.Edits) (kube.ChangeSet, error) {
	e.launch = e.launch.At(edits.Now)
	if e.server.webhooks != nil {
		e.server.webhooks.user = edits.User
	}
	for _, edit := range edits.List {
		// A denial is a result of the step, and no failure.
		if err := e.server.apply(edit); err != nil && !errors.As(err, new(program.Denial)) {
			return e.server.state.TakeChanges(), fmt.Errorf("%s: %w", kube.KeyOf(edit.Object), err)
		}
	}
	e.server.clock = cmp.Or(edits.Now, e.server.clock)
	return e.server.state.TakeChanges(), nil
}

// Convert calls the conversion webhooks.
func (e *Engine) Convert(_ context.Context, objects []kube.Object, to kube.Kind) ([]kube.Object, error) {
	return e.server.webhooks.convert(objects, to)
}

// AsGiven keeps a uid that a child names.
func (e *Engine) AsGiven(o kube.Object) kube.Object { return e.server.asGiven(o) }

// Settle works off every queue. Under addon-operator, changed values bring the Helm bindings again.
func (e *Engine) Settle(ctx context.Context, crontabs []string) (kube.ChangeSet, error) {
	for _, q := range e.queues {
		q.enqueueSchedules(crontabs)
	}
	err := e.deliverEvents(ctx)
	for err == nil {
		if next := slices.IndexFunc(e.queues, func(q *queue) bool { return len(q.queued) > 0 }); next >= 0 {
			err = e.run(ctx, e.queues[next])
		} else if e.launch.Addon && !e.rendered {
			err = e.render(ctx)
		} else {
			break
		}
	}
	return e.server.state.TakeChanges(), err
}

func (e *Engine) render(ctx context.Context) error {
	if err := e.runInOrder(ctx, protocol.BeforeHelm); err != nil {
		return err
	}
	e.rendered = true
	return e.runInOrder(ctx, protocol.AfterHelm)
}

// runInOrder runs the hooks that have onStartup or a Helm binding.
func (e *Engine) runInOrder(ctx context.Context, bindingType hooktypes.BindingType) error {
	orders := map[*queue]float64{}
	var bound []*queue
	for _, q := range e.queues {
		order, has := q.hook.Config.HelmOrders[string(bindingType)]
		if bindingType == hooktypes.OnStartup && q.hook.Config.OnStartup != nil {
			order = q.hook.Config.OnStartup.Order
			has = true
		}
		if has {
			orders[q] = order
			bound = append(bound, q)
		}
	}
	slices.SortStableFunc(bound, func(a, b *queue) int { return cmp.Compare(orders[a], orders[b]) })
	for _, q := range bound {
		plain := bindingcontext.BindingContext{Binding: string(bindingType)}
		plain.Metadata.BindingType = bindingType
		plain.Metadata.IncludeAllSnapshots = bindingType != hooktypes.OnStartup
		if err := e.runAlone(ctx, q, false, plain); err != nil {
			return err
		}
	}
	return nil
}

// runAlone is a run in the main queue, which is not merged with the events that wait.
func (e *Engine) runAlone(ctx context.Context, q *queue, allowFailure bool, contexts ...bindingcontext.BindingContext) error {
	waiting := q.batch
	q.batch = batch{}
	q.enqueue(allowFailure, contexts...)
	err := e.run(ctx, q)
	caused := q.batch
	q.batch = waiting
	q.enqueue(caused.allowFailure, caused.queued...)
	return err
}

func (e *Engine) synchronize(ctx context.Context, q *queue) error {
	for _, config := range q.hook.Config.OnKubernetesEvents {
		if config.BindingName == q.hook.Description.StartedBinding {
			q.hasStarted = true // a state need not have the Namespace that this binding waits for
			continue
		}
		e.journal.Progress("%s: listing %s", q.hook.Name, config.BindingName)
		b, err := e.startBinding(ctx, config)
		if err != nil {
			return fmt.Errorf("%s: binding %q would block the operator's start: %w", q.hook.Name, config.BindingName, err)
		}
		e.journal.WarnOfDoubt(q.hook, b.BindingName, e.server.state.Doubt(b.kind))
		q.bindings = append(q.bindings, b)
	}
	for i, b := range q.bindings {
		if !b.ExecuteHookOnSynchronization || q.hook.Config.Version == "v0" || q.groupSynchronizesAfter(i) {
			continue
		}
		contexts := b.contexts(eventtypes.KubeEvent{Type: eventtypes.TypeSynchronization})
		if err := e.runAlone(ctx, q, b.AllowFailure, contexts...); err != nil {
			return err
		}
	}
	return nil
}
