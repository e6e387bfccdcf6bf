package simulate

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
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

var errNeedsReal = errors.New("it talks to the API server itself, with kubectl or another client, which the cluster in memory " +
	"cannot serve; " + realAdvice)

const realAdvice = "it needs hookctl run --real, or Scenario.Real in hooktest"

// A simulator is the Engine in memory.
//
// Configs, contexts, operations and values patches all go through the operators' own code.
// Only informers, queues, the call of jq and the wait after a Delete are replaced, so that nothing waits
// without a limit and each run is repeatable.
type simulator struct {
	*Session
	runners  []*runner
	tripwire *program.Tripwire
	webhooks *webhooks
}

func inMemory(session *Session) Engine { return &simulator{Session: session} }

func (s *simulator) Start(ctx context.Context) (err error) {
	if s.tripwire, err = program.LayTripwire(); err != nil {
		return err
	}
	s.Access = s.tripwire.Access
	configs, err := s.Configs(ctx)
	if err := cmp.Or(s.checkTripwire(), err); err != nil {
		return err
	}
	for i, config := range configs {
		s.runners = append(s.runners, newRunner(s.Known[i], config))
	}
	s.webhooks = &webhooks{simulator: s, ctx: ctx}
	if s.HasWebhooks() {
		s.Cluster.CallWebhooks(s.webhooks)
	}
	if err := s.runInOrder(ctx, hooktypes.OnStartup); err != nil {
		return err
	}
	for _, r := range s.runners {
		if err := s.synchronize(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (s *simulator) Close() {
	if s.tripwire != nil {
		s.tripwire.Remove()
	}
}

func (s *simulator) checkTripwire() error {
	if s.tripwire.Tripped() {
		return errNeedsReal
	}
	return nil
}

func (s *simulator) Fire(crontabs []string) {
	for _, r := range s.runners {
		r.enqueueSchedules(crontabs)
	}
}

func (s *simulator) Change(_ context.Context, edits Edits) error {
	s.webhooks.user = edits.User
	for _, o := range edits.Create {
		if err := unlessDenied(o, s.Cluster.Add(o)); err != nil {
			return err
		}
	}
	for _, patch := range edits.Patch {
		if err := unlessDenied(patch.Object, s.Cluster.Patch(patch.Object, patch.Merge)); err != nil {
			return err
		}
	}
	for _, o := range edits.Delete {
		if err := unlessDenied(o, s.Cluster.RequestDeletion(o)); err != nil {
			return err
		}
	}
	return nil
}

// unlessDenied passes over a denial, which is a result of the step and not a failure.
func unlessDenied(o memcluster.Object, err error) error {
	if _, isDenial := errors.AsType[webhook.Denial](err); isDenial || err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", memcluster.KeyOf(o), err)
}

func (s *simulator) warn(r *runner, text string) { s.Warn(r.Name, text) }

// runInOrder runs the hooks that have onStartup or a Helm binding.
func (s *simulator) runInOrder(ctx context.Context, bindingType hooktypes.BindingType) error {
	orders := map[*runner]float64{}
	var bound []*runner
	for _, r := range s.runners {
		order, has := r.config.HelmOrders[string(bindingType)]
		if bindingType == hooktypes.OnStartup && r.config.OnStartup != nil {
			order = r.config.OnStartup.Order
			has = true
		}
		if has {
			orders[r] = order
			bound = append(bound, r)
		}
	}
	slices.SortStableFunc(bound, func(a, b *runner) int { return cmp.Compare(orders[a], orders[b]) })
	for _, r := range bound {
		plain := bindingcontext.BindingContext{Binding: string(bindingType)}
		plain.Metadata.BindingType = bindingType
		plain.Metadata.IncludeAllSnapshots = bindingType != hooktypes.OnStartup
		if err := s.runAlone(ctx, r, false, plain); err != nil {
			return err
		}
	}
	return nil
}

// runAlone is a run in the main queue, which is not merged with the events that wait.
func (s *simulator) runAlone(ctx context.Context, r *runner, allowFailure bool, contexts ...bindingcontext.BindingContext) error {
	waiting := r.queue
	r.queue = queue{}
	r.enqueue(allowFailure, contexts...)
	err := s.run(ctx, r)
	caused := r.queue
	r.queue = waiting
	r.enqueue(caused.allowFailure, caused.queued...)
	return err
}

func (s *simulator) synchronize(ctx context.Context, r *runner) error {
	for _, config := range r.config.OnKubernetesEvents {
		if config.BindingName == protocol.StartedBinding {
			r.hasStarted = true // a state need not have the Namespace that this binding waits for
			continue
		}
		s.Tell("%s: listing %s", r.Name, config.BindingName)
		b, err := s.startBinding(ctx, config)
		if err != nil {
			return fmt.Errorf("%s: binding %q would block the operator's start: %w", r.Name, config.BindingName, err)
		}
		s.WarnOfDoubt(r.Name, b.BindingName, b.kind)
		r.bindings = append(r.bindings, b)
	}
	for i, b := range r.bindings {
		if !b.ExecuteHookOnSynchronization || r.config.Version == "v0" || r.groupSynchronizesAfter(i) {
			continue
		}
		contexts := b.contexts(eventtypes.KubeEvent{Type: eventtypes.TypeSynchronization})
		if err := s.runAlone(ctx, r, b.AllowFailure, contexts...); err != nil {
			return err
		}
	}
	return nil
}

// Settle works off every queue. Under addon-operator, changed values bring the Helm bindings again.
func (s *simulator) Settle(ctx context.Context) error {
	if err := s.deliverEvents(ctx); err != nil {
		return err
	}
	for {
		var err error
		next := slices.IndexFunc(s.runners, func(r *runner) bool { return len(r.queued) > 0 })
		switch {
		case next >= 0:
			err = s.run(ctx, s.runners[next])
		case s.Addon && !s.values.rendered:
			err = s.render(ctx)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *simulator) render(ctx context.Context) error {
	if err := s.runInOrder(ctx, protocol.BeforeHelm); err != nil {
		return err
	}
	s.values.rendered = true
	return s.runInOrder(ctx, protocol.AfterHelm)
}
