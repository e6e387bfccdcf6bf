package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flant/shell-operator/pkg/webhook/conversion"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// webhooks are those of the hooks so far, which are taken to share an operator.
type webhooks struct {
	program.WebhookRegistry
	// conversions holds the rules of each CRD, in versions without their group.
	conversions map[string][]conversion.Rule
}

func (w *webhooks) lint(h *program.Hook, isAddon bool) (findings []finding) {
	config := h.Config
	if !program.HasWebhooks(h) {
		return nil
	}
	if isAddon {
		return []finding{{true, program.ErrAddonWebhooks.Error()}}
	}
	if err := w.Add(h); err != nil {
		findings = append(findings, finding{true, err.Error()})
	}
	if config.Settings != nil {
		findings = append(findings, finding{false, "executionMinInterval also holds up webhook requests, until they time out"})
	}
	for _, a := range config.Admissions() {
		findings = append(findings, lintAdmission(a, h.Description.StartedBinding)...)
	}
	for _, binding := range config.KubernetesConversion {
		for _, rule := range binding.Webhook.Rules {
			short := conversion.Rule{FromVersion: rule.ShortFromVersion(), ToVersion: rule.ShortToVersion()}
			w.conversions[binding.Webhook.CrdName] = append(w.conversions[binding.Webhook.CrdName], short)
		}
	}
	return findings
}

func lintAdmission(a program.Admission, startedBinding string) (findings []finding) {
	add := func(isError bool, text string) {
		findings = append(findings, finding{isError, fmt.Sprintf("webhook %q: %s", a.Name, text)})
	}
	if len(a.Rules) == 0 {
		add(true, "it has no rules, so it is never called")
	}
	for _, rule := range a.Rules {
		for _, resource := range rule.Resources {
			if doubt := doubtOf(rule.APIGroups, resource); doubt != "" {
				add(false, doubt)
			}
		}
	}
	if lock := a.Lock(""); lock != "" {
		findings = append(findings, finding{false, lock + "; " + program.LockRemedy})
	}
	if len(a.Snapshots) > 0 && !slices.Contains(a.Snapshots, startedBinding) {
		add(false, "its snapshots are empty until the operator has started, which looks like no objects")
	}
	return findings
}

// doubtOf finds a rule that means a built-in kind and does not name it, as with "pod", or deployments in the core group.
func doubtOf(groups []string, pattern string) string {
	resource, _, _ := strings.Cut(pattern, "/")
	inGroups := func(kind kube.Kind) bool {
		return slices.Contains(groups, "*") || slices.Contains(groups, kind.Group)
	}
	kinds := kube.BuiltInKinds()
	if resource == "*" || slices.ContainsFunc(kinds, func(kind kube.Kind) bool { return inGroups(kind) && kind.Name == resource }) {
		return ""
	}
	for _, group := range groups {
		if group == "*" || strings.Contains(group, ".") && !slices.ContainsFunc(kinds, func(kind kube.Kind) bool { return kind.Group == group }) {
			return "" // it may be a custom one
		}
	}
	doubt := fmt.Sprintf("Kubernetes has no resource %q in the groups %q, so no request matches", resource, groups)
	if meant, exists := kube.BuiltIn("", resource); exists {
		doubt += fmt.Sprintf("; did you mean %q in %q?", meant.Name, meant.Group)
	}
	return doubt
}

// lintChains looks at the rules of all hooks together, as the operator does.
func (w *webhooks) lintChains(h *program.Hook) (findings []finding) {
	for _, crd := range program.ConvertedCRDs(h) {
		var versions, missing []string
		for _, rule := range w.conversions[crd] {
			versions = append(versions, rule.FromVersion, rule.ToVersion)
		}
		versions = slices.Compact(slices.Sorted(slices.Values(versions)))
		for _, from := range versions {
			for _, to := range versions {
				if from != to && !slices.Contains(w.conversions[crd], conversion.Rule{FromVersion: from, ToVersion: to}) {
					missing = append(missing, from+" to "+to)
				}
			}
		}
		if len(missing) > 0 {
			findings = append(findings, finding{false, fmt.Sprintf("no rule converts %s from %s; without a chain such a request fails, "+
				"and the operator's search for one can skip a step", crd, strings.Join(missing, ", or from "))})
		}
	}
	return findings
}
