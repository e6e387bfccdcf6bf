package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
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
	configure(*bindingConfig)
	describe() []Reviewed
	// answer decides on the review in the attempt's context.
	answer(*attempt) error
}

// A review is the request of a webhook run, and as much of its answer as there is.
type review interface {
	// response returns the variable that names the response's file, and the file's content.
	response() (variable string, content []byte)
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
	// The operator makes a webhook's address from its name, with hyphens for dots.
	var addresses []string
	for _, binding := range j.bindings {
		address := strings.Join(strings.FieldsFunc(binding.bindingName(), func(r rune) bool { return r == '.' || r == '-' }), "-")
		if slices.Contains(addresses, address) {
			return fmt.Errorf("webhook %q is declared twice, or differs from another only in dots and hyphens", binding.bindingName())
		}
		addresses = append(addresses, address)
	}
	return nil
}

// watchStart adds the binding by which a webhook knows that the snapshots are filled. The operator lists
// a hook's bindings in order, and every cluster has this Namespace. So the binding must be the last one.
func (j *Job) watchStart() {
	if j.needsStart {
		watch := Watch{Name: protocol.StartedBinding, APIVersion: "v1", Kind: "Namespace", Names: []string{"kube-system"}, SkipUID: true}
		watch.passive = true
		j.Watches = append(j.Watches, watch)
	}
}

func (p process) answer(a *attempt) error {
	triggers := a.in.context.triggers
	at := slices.IndexFunc(a.job.bindings, func(b webhookBinding) bool { return b.bindingName() == triggers[0] })
	if at < 0 || len(triggers) > 1 {
		return fmt.Errorf("the binding context must hold one request for one of this hook's webhooks, but is for %q", triggers)
	}
	if err := a.job.bindings[at].answer(a); err != nil {
		return err
	}
	return p.write(a)
}
