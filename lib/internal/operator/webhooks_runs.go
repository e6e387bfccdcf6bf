package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/controller"
	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/flant/shell-operator/pkg/webhook/conversion"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

var errNoResponse = errors.New("the hook has written no response")

// admit gives the answers of the stock operator.
func (w *Webhooks) admit(ctx context.Context, event admission.Event) (*admission.Response, error) {
	if isEnabled, isKnown := w.isEnabled["/"+event.ConfigurationId+"/"+event.WebhookId]; isKnown && !isEnabled {
		return &admission.Response{Allowed: true}, nil
	}
	hooks := w.operator.stock.HookManager
	var call webhookCall
	hooks.HandleAdmissionEvent(ctx, event, call.set)
	result, err := w.run(ctx, call, hooks.DetectAdmissionEventType(event))
	if err != nil {
		return &admission.Response{Message: "Hook failed"}, nil //nolint:nilerr // the run has logged it
	}
	if result.AdmissionResponse == nil {
		return nil, errNoResponse
	}
	level := slog.LevelDebug
	if !result.AdmissionResponse.Allowed {
		level = slog.LevelInfo
	}
	w.operator.logger.Log(ctx, level, "AdmissionResponse from hook", "webhookID", event.WebhookId, "value", result.AdmissionResponse.Dump())
	return result.AdmissionResponse, nil
}

// convert gives every step the whole list, as the stock operator does, until all objects have the desired version.
func (w *Webhooks) convert(ctx context.Context, crd string, asked *apiextensionsv1.ConversionRequest) (*conversion.Response, error) {
	hooks, request := w.operator.stock.HookManager, *asked
	for _, version := range conversion.ExtractAPIVersions(asked.Objects) {
		w.chains.Lock()
		chain := hooks.FindConversionChain(crd, conversion.Rule{FromVersion: version, ToVersion: asked.DesiredAPIVersion})
		w.chains.Unlock()
		for _, step := range chain {
			var call webhookCall
			hooks.HandleConversionEvent(ctx, crd, &request, step, call.set)
			result, err := w.run(ctx, call, types.KubernetesConversion)
			switch response := result.ConversionResponse; {
			case err != nil:
				return nil, fmt.Errorf("Hook failed to convert to %s", asked.DesiredAPIVersion) //nolint:staticcheck // the stock operator's words
			case response == nil:
				return nil, errNoResponse
			case response.FailedMessage != "" || slices.Equal(conversion.ExtractAPIVersions(response.ConvertedObjects), []string{asked.DesiredAPIVersion}):
				return response, nil
			default:
				request.Objects = response.ConvertedObjects
			}
		}
	}
	return nil, fmt.Errorf("the hooks' conversions do not lead to %s", asked.DesiredAPIVersion)
}

// A webhookCall is the last hook that the hook manager has offered for a request, as in the stock operator.
type webhookCall struct {
	hook *hook.Hook
	info controller.BindingExecutionInfo
}

func (c *webhookCall) set(h *hook.Hook, info controller.BindingExecutionInfo) {
	*c = webhookCall{h, info}
}

// run is outside all queues, so its queue in logs and metrics is empty.
func (w *Webhooks) run(ctx context.Context, call webhookCall, bindingType types.BindingType) (hook.Result, error) {
	h, info := call.hook, call.info
	if h == nil {
		return hook.Result{}, errors.New("no hook has this webhook")
	}
	if err := h.RateLimitWait(ctx); err != nil {
		return hook.Result{}, err
	}
	series := map[string]string{"hook": h.Name, "binding": info.Binding, "queue": ""}
	defer w.operator.observeRunTime(time.Now(), series)
	result, err := w.operator.current.Load().runAndReport(&batch{writer: w.writer, isReview: true, awaitOthers: func([]*operation) {}}, runOf(h, bindingType, info), 0, series)
	return result.Result, err
}
