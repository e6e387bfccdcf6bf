package operator

import (
	"slices"
	"strconv"
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	"github.com/tidwall/gjson"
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

// A Report is one thing that the operator has logged.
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

const failedMessage = "Hook failed. Will retry after delay."

var webhookEvents = []hooktypes.BindingType{hooktypes.KubernetesValidating, hooktypes.KubernetesMutating, hooktypes.KubernetesConversion}

func parseLine(line string) (report Report, isNews bool) {
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		return Report{Kind: Ended, Cause: strings.TrimSpace(line)}, true
	}
	entry := gjson.Parse(line)
	message := entry.Get("msg").Str
	cause := entry.Get("error").Str
	isWebhookRun := slices.Contains(webhookEvents, hooktypes.BindingType(entry.Get("event").Str))
	switch {
	case isWebhookRun && message == failedMessage && !strings.HasSuffix(cause, hookFailed):
		return Report{Kind: WebhookFailed, Cause: "webhook " + strconv.Quote(entry.Get("binding").Str) + " fails: " + withoutContent(cause)}, true
	case isWebhookRun:
		return Report{}, false
	case strings.HasSuffix(message, "WebhookConfiguration") && cause != "":
		return Report{Kind: WebhookFailed, Cause: "the API server refuses the webhooks, which the operator would only log: " + cause}, true
	case message == warningMessage:
		return Report{Kind: Warned, Cause: cause}, true
	case message == registeredMessage:
		report.Kind = Registered
	case message == "Hook executed successfully":
		report.Kind = Succeeded
	case message == "Hook failed, but allowed to fail":
		report.Kind = Failed
		report.Allowed = true
	case message == failedMessage:
		report.Kind = Failed
	case message == "Enable Kubernetes binding for hook failed. Will retry after delay.":
		report.Kind = CannotWatch
	case message == "handleWatchEvent: applyFilter error":
		return Report{Kind: FilterFailed, Cause: "the jqFilter of " + entry.Get("debugName").Str + " fails on a changed object; " + withheld}, true
	case message == reachedMessage:
		report.Kind = Reached
	case message == startFailedMessage || entry.Get("level").Str == "fatal":
		report.Kind = Ended
	default:
		return Report{}, false
	}
	report.Hook, _ = strconv.Atoi(entry.Get("hook").Str) // the other kinds have none
	report.OnSchedule = entry.Get("event").Str == "schedule"
	report.Binding = entry.Get("binding").Str
	report.Attempt = int(entry.Get("failedCount").Int())
	if !strings.HasSuffix(cause, hookFailed) {
		report.Cause = withoutContent(cause)
	}
	return report, true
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

// withoutContent returns the first of a run's errors in one line, since a thousand refused writes would fill a screen.
func withoutContent(cause string) string {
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
