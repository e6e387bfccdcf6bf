package supervisor

import (
	"errors"
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/operator"
)

// A stockLog turns the log of shell-operator's code into reports, since that code has no other way to tell
// what it does. hookset-operator states the outcomes of its runs itself.
type stockLog struct{ reports *reporter }

// Write takes one entry.
func (l stockLog) Write(line []byte) (int, error) {
	entry := gjson.ParseBytes(line)
	cause := entry.Get("error").Str
	outcome := operator.Outcome{
		Hook: entry.Get("hook").Str, Binding: entry.Get("binding").Str,
		Type: hooktypes.BindingType(entry.Get("event").Str), Attempt: int(entry.Get("failedCount").Int()),
	}
	if cause != "" {
		outcome.Err = errors.New(cause)
	}
	switch message := entry.Get("msg").Str; {
	case message == "Hook executed successfully" || message == "Hook failed. Will retry after delay.":
		l.reports.sendOutcome(outcome)
	case message == "Hook failed, but allowed to fail":
		outcome.AllowFailure = true
		l.reports.sendOutcome(outcome)
	case message == "Enable Kubernetes binding for hook failed. Will retry after delay.":
		outcome.Type = ""
		l.reports.sendOutcome(outcome)
	case message == "handleWatchEvent: applyFilter error":
		l.reports.send(Report{Kind: FilterFailed, Cause: "the jqFilter of " + entry.Get("debugName").Str + " fails on a changed object; " + withheld})
	case strings.HasSuffix(entry.Get("caller").Str, "WebhookConfiguration/submit"):
		l.reports.send(Report{Kind: WebhookFailed, Cause: "the API server refuses the webhooks, and the operator would exit: " + cause})
	case entry.Get("level").Str == "fatal":
		l.reports.send(Report{Kind: Ended, Cause: WithoutContent(cause)})
	}
	return len(line), nil
}
