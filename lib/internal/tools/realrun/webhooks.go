package realrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hookset/hookset/lib/internal/tools/certificate"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/realcluster"
	"github.com/hookset/hookset/lib/internal/tools/realoperator"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

// An answerer makes the webhook runs. It cannot wait for the engine, whose own requests wait for it.
type answerer struct {
	mutex  sync.Mutex
	launch program.Launch
	ended  []endedRun
}

// webhookOptions returns nil for hooks without webhooks.
func (e *engine) webhookOptions(in install.Installation) (*realoperator.Webhooks, error) {
	if !e.HasWebhooks() {
		return nil, nil
	}
	w := &realoperator.Webhooks{
		Namespace: in.Namespace, ConfigurationPrefix: in.ConfigurationPrefix(),
		Certificate: filepath.Join(e.Dir, "webhooks.crt"), Key: filepath.Join(e.Dir, "webhooks.key"),
	}
	pem, key, err := certificate.SelfSigned(realcluster.Host)
	if err != nil {
		return nil, err
	}
	ports, err := realcluster.FreePorts(2)
	if err != nil {
		return nil, err
	}
	w.AdmissionPort, w.ConversionPort = ports[0], ports[1]
	return w, errors.Join(os.WriteFile(w.Certificate, pem, 0o600), os.WriteFile(w.Key, key, 0o600))
}

// connectWebhooks comes between the operator's registration of its webhooks and its first run.
func (e *engine) connectWebhooks(ctx context.Context, in install.Installation, options *realoperator.Webhooks) error {
	if options == nil {
		return e.cluster.DropConversions(ctx)
	}
	e.answerer.use(e.Launch)
	r, reviews, hooks, sandbox := e.runs, e.operator.Reviews, e.hooks, e.Sandbox
	r.running.Go(func() {
		for {
			select {
			case run := <-reviews:
				r.running.Go(func() { e.answerer.answer(r.ctx, run, hooks[run.Hook], sandbox) })
			case <-r.ctx.Done():
				return
			}
		}
	})
	if err := e.awaitRegistration(ctx); err != nil {
		return err
	}
	e.Tell("connecting the webhooks")
	admissions := e.Admissions
	err := e.cluster.CallWebhooks(ctx, realcluster.Webhooks{
		Configuration: in.ConfigurationName(), Converted: slices.Collect(maps.Keys(e.Converted)),
		AdmissionPort: options.AdmissionPort, ConversionPort: options.ConversionPort,
		Admits: func(kind memcluster.Kind) bool {
			return slices.ContainsFunc(admissions, func(a webhook.Admission) bool {
				_, matches := a.Version(kind, "", "")
				return matches
			})
		},
	})
	if err != nil {
		return err
	}
	e.unsynced = true
	if err := e.sync(ctx); err != nil {
		return err
	}
	e.operator.Proceed()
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

func (a *answerer) answer(ctx context.Context, run realoperator.Run, h *hookState, sandbox string) {
	a.mutex.Lock()
	launch := a.launch
	a.mutex.Unlock()
	ended := endedRun{Run: run}
	ended.err = ended.execute(ctx, launch, h.Program, sandbox)
	if ended.err == nil {
		ended.err = cmp.Or(h.checkRole(ended.outputs.Operations, assumeKind), ended.writeOutputs())
	}
	// It is kept before the client has its answer.
	if ctx.Err() == nil {
		a.mutex.Lock()
		a.ended = append(a.ended, ended)
		a.mutex.Unlock()
	}
	run.Finish(ended.err != nil)
}

func assumeKind(apiVersion, name string) (memcluster.Kind, bool, error) {
	return memcluster.Assume(apiVersion, name), true, nil
}

// takeAnswers gives the Session the webhook runs that have ended, and returns the first failure.
func (e *engine) takeAnswers() (failure error) {
	e.answerer.mutex.Lock()
	runs := e.answerer.ended
	e.answerer.ended = nil
	e.answerer.mutex.Unlock()
	for _, run := range runs {
		name := e.hooks[run.Hook].Name
		e.NoteRequest(run.contexts)
		e.NoteLog(run.log)
		if run.err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: webhook %q fails: %w", name, run.binding(), run.err))
			continue
		}
		e.NoteOutputs(name, run.outputs)
		if run.outputs.Admission != nil {
			e.NoteReview(webhook.NewReview(name, run.contexts, run.outputs.Response))
		}
	}
	return failure
}

// Convert prefers the hook's own error, of which the API server's says nothing.
func (e *engine) Convert(ctx context.Context, objects []memcluster.Object, to memcluster.Kind) ([]memcluster.Object, error) {
	converted, err := e.cluster.Read(ctx, objects, to)
	return converted, cmp.Or(e.takeAnswers(), err)
}

func (e *engine) awaitRegistration(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case report := <-e.operator.Reports:
			if report.Kind == realoperator.Registered {
				return nil
			}
			if err := e.trouble(ctx, report); err != nil {
				return err
			}
		}
	}
}
