package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
)

// longRun is the time after which a run counts as a problem, since the hook sees no change meanwhile.
const longRun = 2 * time.Minute

// A Finding is one thing that is wrong with an installation, or with one of its hooks.
type Finding struct {
	Hook string `json:"hook,omitempty"`
	Text string `json:"text"`
	Fix  string `json:"fix,omitempty"`
	// IsAllowed is set for objects that have not waited for long.
	IsAllowed bool `json:"isAllowed,omitempty"`

	// objects have the same state and reason, the oldest first. The JSON has them with their hook.
	objects []protocol.Problem
}

func (in *Installed) fail(hook, text, fix string) {
	in.Findings = append(in.Findings, Finding{Hook: hook, Text: text, Fix: fix})
}

func (in *Installed) countProblems() (count int) {
	for _, f := range in.Findings {
		if !f.IsAllowed {
			count++
		}
	}
	return count
}

func (in *Installed) judgeHooks(now time.Time, allowedWait time.Duration) {
	logs := "see " + in.kubectl("logs")
	for _, h := range in.Hooks {
		switch h.Mode {
		case protocol.ModeOff:
			in.fail(h.Name, "it is off, and does nothing", "give it its main setting, which hookctl doctor names, or take it out of the installation")
		case protocol.ModeDisabled:
			in.fail(h.Name, "it is disabled, and does nothing", "take it out of "+protocol.Disable+", or out of the installation")
		case protocol.ModeDryRun:
			in.fail(h.Name, "it is in a dry run, and changes nothing", "change or unset "+protocol.DryRun)
		}
		if h.NotStarted != "" {
			in.fail(h.Name, "it has not started: "+h.NotStarted, "if the pod is new, wait; otherwise run hookctl doctor")
		}
		if h.WatchError != "" {
			in.fail(h.Name, "it decides from an old state: "+h.WatchError, logs)
		}
		if h.IsFailing {
			in.fail(h.Name, "it fails: "+h.LastError.Message, logs)
		}
		if age := now.Sub(h.RunningSince); !h.RunningSince.IsZero() && age > longRun {
			in.fail(h.Name, "a run has begun "+ago(age)+", and has not ended", logs)
		}
		in.judgeObjects(h, now, allowedWait)
	}
}

func (in *Installed) judgeObjects(h status.Hook, now time.Time, allowedWait time.Duration) {
	type groupKey struct{ state, reason string }
	var keys []groupKey
	groups := map[groupKey][]protocol.Problem{}
	for _, p := range h.Problems {
		key := groupKey{p.State, p.Reason}
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], p)
	}
	for _, key := range keys {
		objects := groups[key]
		slices.SortStableFunc(objects, func(a, b protocol.Problem) int { return a.Since.Compare(b.Since) })
		age := now.Sub(objects[0].Since)
		text, fix := describeState(key.state, len(objects))
		text += ", for up to " + span(age)
		if key.reason != "" {
			text += ": " + key.reason
		}
		isAllowed := key.state == protocol.Waiting && max(age, 0) < allowedWait
		in.Findings = append(in.Findings, Finding{Hook: h.Name, Text: text, Fix: fix, IsAllowed: isAllowed, objects: objects})
	}
	if h.Unlisted > 0 {
		in.cannotSee(fmt.Sprintf("%d more objects of %s", h.Unlisted, h.Name), "the operator has no room for them; hookctl plan -v lists all")
	}
}

func describeState(state string, count int) (text, fix string) {
	counted := func(one, many string) string {
		if count == 1 {
			return "1 " + one
		}
		return fmt.Sprint(count, " ", many)
	}
	switch state {
	case protocol.Waiting:
		return counted("object waits", "objects wait"), ""
	case protocol.WriteRefused:
		return counted("write is refused", "writes are refused"), "change the policy, the quota or the rights that refuse it"
	case protocol.Stalled:
		return counted("write does not hold", "writes do not hold"), "find the webhook or the controller that undoes it, with kubectl get --show-managed-fields"
	case protocol.Failing:
		return counted("object fails", "objects fail"), "mend that cause; the hook tries again by itself"
	}
	return counted("object is ", "objects are ") + cmp.Or(state, protocol.Skipped), "mend that cause"
}

// span takes a negative age, as from a clock that is ahead, for none.
func span(age time.Duration) string { return duration.HumanDuration(max(age, 0)) }

func ago(age time.Duration) string { return span(age) + " ago" }
