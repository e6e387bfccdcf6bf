package report

import (
	"fmt"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// verdicts returns a line for each warning and each denial of a webhook.
func verdicts(result simulate.Outcome, m *mask.Masker) (lines []string) {
	for _, review := range result.Reviews {
		say := func(what, text string) {
			text = strings.Join(strings.Fields(m.Text(text)), " ")
			lines = append(lines, fmt.Sprintf("%s: %s %s, by %s: %s", what, review.Operation, review.Target, review.Webhook, text))
		}
		for _, warning := range review.Warnings {
			say("warning", warning)
		}
		if review.Denied {
			say("denied", review.Message)
		}
	}
	return lines
}

func countDenials(result simulate.Outcome) (count int) {
	for _, review := range result.Reviews {
		if review.Denied {
			count++
		}
	}
	return count
}

// mutationDiffs compare what a client has sent with what a webhook has made of it.
func mutationDiffs(result simulate.Outcome, m *mask.Masker) (all []string) {
	for _, review := range result.Reviews {
		if review.Mutated == nil {
			continue
		}
		if diff := objectDiff(review.Target.String(), review.Requested, "requested", review.Mutated, "after "+review.Webhook, m); diff != "" {
			all = append(all, diff)
		}
	}
	return all
}

// conversionDiffs are no changes: they show each object as a client of another version reads it.
func conversionDiffs(result simulate.Outcome, m *mask.Masker) (all []string) {
	for _, c := range result.Conversions {
		all = append(all, objectDiff(kube.KeyOf(c.Given).String(), c.Given, "as "+c.Given.GetAPIVersion(), c.Converted, "as "+c.Converted.GetAPIVersion(), m))
	}
	return all
}

func objectDiff(subject string, before kube.Object, beforeLabel string, after kube.Object, afterLabel string, m *mask.Masker) string {
	view := mask.View{Policies: m.ForObject(after), TrustUnchanged: true}
	return labelledDiff(subject, side{kube.Manifest(before).Object, beforeLabel}, side{kube.Manifest(after).Object, afterLabel}, m, view)
}
