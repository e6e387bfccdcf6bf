package real

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hookset/hookset/lib/internal/tools/apiserver"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
)

// An answerer makes the webhook runs. It cannot wait for the engine, whose own requests wait for it.
type answerer struct {
	mutex  sync.Mutex
	launch program.Launch
	ended  []program.Run
}

// webhookOptions returns nil for hooks without webhooks.
func (e *Engine) webhookOptions(in install.Installation) (*supervisor.Webhooks, error) {
	if !program.HasWebhooks(in.Hooks...) {
		return nil, nil
	}
	w := &supervisor.Webhooks{
		Namespace: in.Namespace, ConfigurationPrefix: in.ConfigurationPrefix(),
		Certificate: filepath.Join(e.dir, "webhooks.crt"), Key: filepath.Join(e.dir, "webhooks.key"),
	}
	pem, key, err := install.SelfSigned(host.Loopback)
	if err != nil {
		return nil, err
	}
	for _, port := range []*string{&w.AdmissionPort, &w.ConversionPort} {
		var release func()
		if *port, release, err = host.ReservePort(); err != nil {
			return nil, err
		}
		e.undo = append(e.undo, release)
	}
	return w, errors.Join(os.WriteFile(w.Certificate, pem, 0o600), os.WriteFile(w.Key, key, 0o600))
}

// connectWebhooks comes between the operator's registration of its webhooks and its first run.
func (e *Engine) connectWebhooks(ctx context.Context, in install.Installation, options *supervisor.Webhooks) error {
	if options == nil {
		return e.cluster.DropConversions(ctx)
	}
	e.answerer.use(e.sim.Launch)
	r, reviews := e.runs, e.operator.Reviews
	r.running.Go(func() {
		for {
			select {
			case call := <-reviews:
				r.running.Go(func() { e.answer(r.ctx, call, in.Hooks[call.Hook]) })
			case <-r.ctx.Done():
				return
			}
		}
	})
	if err := e.awaitReport(ctx, supervisor.Registered); err != nil {
		return err
	}
	e.journal.Progress("connecting the webhooks")
	var admissions []program.Admission
	for _, h := range in.Hooks {
		admissions = append(admissions, h.Config.Admissions()...)
	}
	err := e.cluster.CallWebhooks(ctx, apiserver.Webhooks{
		Configuration: in.ConfigurationName(), Converted: program.ConvertedCRDs(in.Hooks...),
		AdmissionPort: options.AdmissionPort, ConversionPort: options.ConversionPort,
		Admits: func(kind kube.Kind) bool {
			return slices.ContainsFunc(admissions, func(a program.Admission) bool {
				_, matches := a.Version(kind, "", "")
				return matches
			})
		},
	})
	if err != nil {
		return err
	}
	e.operator.Send(supervisor.Command{})
	return nil
}

func (a *answerer) use(launch program.Launch) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.launch = launch
}

func (a *answerer) hasEnded() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return len(a.ended) > 0
}

// answer runs beside the engine, so it leaves the cluster's kinds alone.
func (e *Engine) answer(ctx context.Context, call supervisor.Run, h *program.Hook) {
	a := &e.answerer
	a.mutex.Lock()
	launch := a.launch
	a.mutex.Unlock()
	run := execute(ctx, launch, h, call)
	if run.Err == nil {
		run.Err = e.passOutputs(run, call, new(kube.Resolver))
	}
	// It is kept before the client has its answer.
	if ctx.Err() == nil {
		a.mutex.Lock()
		a.ended = append(a.ended, run)
		a.mutex.Unlock()
	}
	call.Finish(run.Err != nil)
}

// takeAnswers records the webhook runs that have ended, and returns the first failure.
func (e *Engine) takeAnswers() (failure error) {
	e.answerer.mutex.Lock()
	runs := e.answerer.ended
	e.answerer.ended = nil
	e.answerer.mutex.Unlock()
	for _, run := range runs {
		e.journal.Record(run)
		if run.Err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: webhook %q fails: %w", run.Hook.Name, run.Binding(), run.Err))
		}
	}
	return failure
}

// Convert prefers the hook's own error, of which the API server's says nothing.
func (e *Engine) Convert(ctx context.Context, objects []kube.Object, to kube.Kind) ([]kube.Object, error) {
	converted, err := e.cluster.Read(ctx, objects, to)
	return converted, cmp.Or(e.takeAnswers(), err)
}
