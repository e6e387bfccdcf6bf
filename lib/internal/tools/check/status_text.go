package check

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
)

const (
	// maxHookLines keeps a healthy installation within ten lines.
	maxHookLines = 8
	// A finding shows so many objects that have a message of their own, and so many others.
	maxObjectLines, maxObjectNames = 20, 5
	maxPastError                   = 100
)

// Text is for people.
func (s Status) Text() string {
	var parts []string
	for _, in := range s.Installations {
		parts = append(parts, in.text(s.Time))
	}
	return printable(strings.Join(parts, "\n"))
}

// printable keeps the terminal from obeying an escape sequence in a hook's error.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func (in *Installed) text(now time.Time) string {
	var text strings.Builder
	verdict := fmt.Sprint(in.countProblems(), " problems")
	switch count := in.countProblems(); {
	case count == 1:
		verdict = "1 problem"
	case count == 0 && !in.hasSeenRuns:
		verdict = "unknown"
	}
	fmt.Fprintf(&text, "%s/%s: %s\n  %s in %s; %s\n", in.Namespace, in.Name, verdict, in.Operator, in.Image, in.describePods())
	in.writeHooks(&text, now)
	for _, f := range in.Findings {
		mark := "FAIL"
		if f.IsAllowed {
			mark = "note"
		}
		fmt.Fprintf(&text, "  %s  %s\n", mark, strings.TrimPrefix(f.Hook+": ", ": ")+f.describe(now))
		if f.Fix != "" {
			text.WriteString(continuation[1:] + "fix: " + f.Fix + "\n")
		}
	}
	for _, unseen := range in.Unseen {
		text.WriteString("  skip  cannot see " + unseen + "\n")
	}
	return text.String()
}

func (in *Installed) describePods() string {
	var pods []string
	isLeaderShown := in.Leader == ""
	for _, pod := range in.Pods {
		switch {
		case pod.Name == in.Leader:
			pods = append(pods, pod.Name+" (leader)")
			isLeaderShown = true
		case !pod.Ready:
			pods = append(pods, pod.Name+" (not Ready)")
		default:
			pods = append(pods, pod.Name)
		}
	}
	text := "pods: " + strings.Join(pods, ", ")
	if len(pods) == 0 {
		text += "none"
	}
	if !isLeaderShown {
		text += "; leader: " + in.Leader
	}
	return text
}

// writeHooks sums up the healthy ones for which there is no room.
func (in *Installed) writeHooks(text *strings.Builder, now time.Time) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	var rest []string
	for i, h := range in.Hooks {
		if len(in.Hooks) > maxHookLines && i >= maxHookLines-1 && h.Mode == protocol.ModeOn && h.LastError.Message == "" {
			rest = append(rest, h.Name)
			continue
		}
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\n", h.Name, h.Mode, in.describeRuns(h, now)) // it writes to memory
	}
	_ = table.Flush()
	if len(rest) > 0 {
		text.WriteString("  also on: " + strings.Join(rest, ", ") + "\n")
	}
}

func (in *Installed) describeRuns(h status.Hook, now time.Time) string {
	text := "last run " + ago(now.Sub(h.LastRun))
	if h.LastRun.IsZero() {
		text = "no run is known"
	}
	if failure := h.LastError; failure.Message != "" {
		text += fmt.Sprintf(", last error %s: %.*s", ago(now.Sub(failure.Time)), maxPastError, failure.Message)
	}
	return text
}

// continuation starts a further line of a finding.
const continuation = "\n        "

func (f Finding) describe(now time.Time) string {
	if len(f.objects) == 0 {
		return f.Text
	}
	limit, separator := maxObjectNames, ", "
	if f.objects[0].Message != "" {
		limit, separator = maxObjectLines, continuation
	}
	var entries []string
	for _, p := range f.objects[:min(len(f.objects), limit)] {
		entries = append(entries, strings.TrimSuffix(p.Object+" ("+span(now.Sub(p.Since))+"): "+p.Message, ": "))
	}
	if more := len(f.objects) - limit; more > 0 {
		entries = append(entries, fmt.Sprintf("and %d more, which hookctl status -o json lists", more))
	}
	return f.Text + continuation + strings.Join(entries, separator)
}
