package supervisor

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"

	"github.com/hookset/hookset/lib/internal/operator"
)

// hookFailed is what the relay prints for a failed run, whose cause the caller knows.
const hookFailed = "hookctl: the hook has failed"

// A Kind is what a Report is about.
type Kind int

const (
	// Succeeded means that a run's operations have been applied.
	Succeeded Kind = iota + 1
	// Failed means that a run or one of its operations has failed.
	Failed
	// CannotWatch means that a hook's bindings cannot start. The operator tries again.
	CannotWatch
	// FilterFailed means that a jqFilter has failed on a changed object, which its binding then misses.
	FilterFailed
	// WebhookFailed means that the API server has refused the webhooks, or an operation of one of their runs.
	WebhookFailed
	// Warned means that the API server has answered the operator with a warning.
	Warned
	// Registered comes first, from an operator with webhooks.
	Registered
	// Reached answers a Command that waits.
	Reached
	// Ended is the last Report.
	Ended
)

// A Report is one thing that has happened in the operator. The operator's process prints it as a line of JSON.
type Report struct {
	Kind Kind
	// Hook is an index of the configs, for the first three kinds.
	Hook int
	// OnSchedule is set if a schedule has caused the run.
	OnSchedule bool
	Binding    string
	// Allowed is set if the binding has allowFailure. Otherwise the operator tries again, and Attempt counts.
	Allowed bool
	Attempt int
	// Cause is empty if the run has failed because Finish was told so.
	Cause string
}

// A reporter sends reports from the operator's process, in the order in which things happen.
type reporter struct {
	mutex sync.Mutex
	out   *json.Encoder
}

func (r *reporter) send(report Report) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	_ = r.out.Encode(report) // the reader may have stopped
}

// HandleWarningHeader passes on what the API server says beside an answer, such as that it has dropped a field.
func (r *reporter) HandleWarningHeader(_ int, _, text string) {
	r.send(Report{Kind: Warned, Cause: text})
}

var webhookTypes = []hooktypes.BindingType{hooktypes.KubernetesValidating, hooktypes.KubernetesMutating, hooktypes.KubernetesConversion}

func (r *reporter) sendOutcome(outcome operator.Outcome) {
	report := Report{
		Kind: Failed, Binding: outcome.Binding, OnSchedule: outcome.Type == hooktypes.Schedule, Allowed: outcome.AllowFailure, Attempt: outcome.Attempt,
	}
	report.Hook, _ = strconv.Atoi(outcome.Hook) // see fileName
	if outcome.Err != nil && !strings.HasSuffix(outcome.Err.Error(), hookFailed) {
		report.Cause = WithoutContent(outcome.Err.Error())
	}
	switch {
	case slices.Contains(webhookTypes, outcome.Type):
		if report.Cause == "" {
			return
		}
		report = Report{Kind: WebhookFailed, Cause: "webhook " + strconv.Quote(outcome.Binding) + " fails: " + report.Cause}
	case outcome.Type == "":
		report.Kind = CannotWatch
	case outcome.Err == nil:
		report.Kind = Succeeded
	}
	r.send(report)
}

const withheld = "the operator's message is withheld, since it can quote a credential, and a run in memory shows the cause"

// quoting start those errors of the operator that go on to quote an object, or a part of one.
var quoting = map[string]string{
	"failed to apply jqFilter":       "its jqFilter fails; " + withheld,
	"failed to convert filterResult": "the jq filter's result is not a Kubernetes object",
	"convert to unstructured":        "its object is not a Kubernetes object",
	"jqFilter: ":                     "its jqFilter fails; " + withheld,
	`patch: Invalid value: "`:        "the patched object has a field of the wrong type",
}

// WithoutContent returns the first of a run's errors in one line, since a thousand refused writes would fill a screen.
func WithoutContent(cause string) string {
	count, list, isList := strings.Cut(cause, " occurred:\n\t* ")
	if isList {
		cause, _, _ = strings.Cut(list, "\n\t* ")
	}
	for start, replacement := range quoting {
		if before, _, found := strings.Cut(cause, start); found {
			cause = before + replacement
		}
	}
	cause = strings.TrimSpace(cause)
	if isList && count != "1 error" {
		cause += " (the first of " + count + ")"
	}
	return cause
}
