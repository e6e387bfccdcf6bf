package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// A Webhook is an [Admission] or a [Conversion]: a part of a hook that the API server calls, through the
// operator, while a client waits. Each request is a process of its own, and requests run at the same time.
type Webhook interface {
	// bind checks the webhook, and adds its bindings and the watches that it needs to the job.
	bind(*Job, Settings) error
}

// A webhookBinding is an interface so that a hook without webhooks links none of their code.
type webhookBinding interface {
	bindingName() string
	configure(*bindingConfig, Job)
	describe() []protocol.Reviewed
	// isCalledBy looks at a context that has not been validated. As a method, it stays out of hooks without webhooks.
	isCalledBy(contextText string) bool
	// serve is the rest of a run whose context file has been read.
	serve(*process, *attempt) error
}

// A review is the request of a webhook run, and as much of its answer as there is.
type review interface {
	// response returns the variable that names the response's file, and the file's content.
	response() (variable string, content []byte)
	// masker also knows the credentials of the request.
	masker(*attempt) *redact.Redactor
	// learn gives the recorder the request's credentials.
	learn(*recorder)
	// recordedRequest returns the members of the recorded context, each after a comma.
	recordedRequest(*recorder) string
	recordedResponse(*recorder) *recording.Response
	recordedPatch(*recorder) []json.RawMessage
}

// errStarting ends a webhook's function at its first look at a snapshot that may still be unfilled.
var errStarting = errors.New("the operator is still starting, and has not listed the objects that this webhook needs")

func (j *Job) bindWebhooks(settings Settings) error {
	if len(j.Webhooks) > 0 && settings.addonOperator {
		return errors.New("it has webhooks, which addon-operator never calls; run it under shell-operator")
	}
	j.Watches = slices.Clip(j.Watches)
	for _, webhook := range j.Webhooks {
		if err := webhook.bind(j, settings); err != nil {
			return err
		}
	}
	return nil
}

// conversionsWhileDisabled are those of a hook that HOOKSET_ONLY still lists, as an installation does. Without its conversion,
// the API server would either refuse the kind's other versions or drop their fields.
func (h *Hook) conversionsWhileDisabled(settings Settings) (conversions Job) {
	if !settings.isInstalled {
		return Job{}
	}
	err := protect(func() error {
		job, err := h.Setup(settings)
		if err != nil || job.Off != "" {
			return err
		}
		conversions.Webhooks = job.Webhooks
		return conversions.bindWebhooks(settings)
	})
	if err != nil { // which may be why it was disabled
		return Job{}
	}
	return conversions
}

func (j *Job) addBinding(binding webhookBinding) error {
	// The operator makes a webhook's address from its name, with hyphens for dots.
	addressOf := func(b webhookBinding) string {
		return strings.Join(strings.FieldsFunc(b.bindingName(), func(r rune) bool { return r == '.' || r == '-' }), "-")
	}
	if slices.ContainsFunc(j.bindings, func(other webhookBinding) bool { return addressOf(other) == addressOf(binding) }) {
		return fmt.Errorf("webhook %q is declared twice, or differs from another only in dots and hyphens", binding.bindingName())
	}
	j.bindings = append(j.bindings, binding)
	return nil
}

const startedBinding = "operator-started"

// watchStart adds the binding by which a webhook knows that the snapshots are filled. The operator lists
// a hook's bindings in order, and every cluster has this Namespace. So the binding must be the last one.
func (j *Job) watchStart() {
	if j.needsStart {
		watch := Watch{Name: startedBinding, APIVersion: "v1", Kind: "Namespace", Names: []string{"kube-system"}, SkipUID: true}
		watch.passive = true
		j.Watches = append(j.Watches, watch)
	}
}

func firstTrigger(contextText string) string { return gjson.Get(contextText, "0.binding").Str }

// answerWithin ends the process once the API server has stopped waiting, since the operator never would.
func (p *process) answerWithin(timeout time.Duration, responseVariable string, a *attempt, answer func(*attempt) error) error {
	if p.isAwaited(responseVariable) {
		defer time.AfterFunc(timeout, func() {
			_, _ = fmt.Fprintf(p.stderr, "%s: the webhook has not answered within %s\n", p.hook.Name, timeout)
			os.Exit(1)
		}).Stop()
	}
	if err := p.readInput(a); err != nil {
		return err
	}
	if len(a.in.context.triggers) > 1 {
		return a.in.context.notOneRequest()
	}
	if err := answer(a); err != nil {
		return err
	}
	return p.write(a)
}

func (f *contextFile) notOneRequest() error {
	return fmt.Errorf("the binding context must hold one request for one of this hook's webhooks, but is for %q", f.triggers)
}
