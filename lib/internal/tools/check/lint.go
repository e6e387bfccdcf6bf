// Package check finds what would fail: Lint in a hook's config, and a Doctor in a cluster.
package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/flant/shell-operator/pkg/webhook/conversion"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A finding is an error if the operator would not start or would stall, and otherwise a warning.
type finding struct {
	isError bool
	text    string
}

func (f finding) String() string {
	if f.isError {
		return "error: " + f.text
	}
	return "warning: " + f.text
}

// Lint checks each hook's config with the operator's validator, and for known traps. The hooks have been described.
// It says whether any has an error or, if strict, a warning.
func Lint(ctx context.Context, l program.Launch, hooks []*program.Hook, strict bool) (report string, failed bool) {
	shared := &webhooks{conversions: map[string][]conversion.Rule{}}
	byHook := make([][]finding, len(hooks))
	for i, h := range hooks {
		byHook[i] = lintConfig(ctx, l, h)
		if h.Described {
			byHook[i] = slices.Concat(byHook[i], lintJob(h.Description), lintFields(h))
		}
		byHook[i] = append(byHook[i], shared.lint(h, l.Addon)...)
	}
	var text strings.Builder
	for i, h := range hooks {
		findings := slices.Concat(byHook[i], shared.lintChains(h))
		if len(findings) == 0 {
			text.WriteString(h.Name + ": ok\n")
		}
		for _, f := range findings {
			text.WriteString(h.Name + ": " + f.String() + "\n")
			failed = failed || f.isError || strict
		}
	}
	return text.String(), failed
}

func lintConfig(ctx context.Context, l program.Launch, h *program.Hook) (findings []finding) {
	if err := l.Configure(ctx, h); err != nil {
		findings = append(findings, finding{true, err.Error()})
		// Look past Helm bindings, so that one pass shows everything.
		l.Addon = true
		if next := l.Configure(ctx, h); next != nil && next.Error() != err.Error() {
			findings = append(findings, finding{true, next.Error()})
		}
	}
	config := h.Config
	for _, b := range config.OnKubernetesEvents {
		findings = append(findings, lintBinding(b)...)
		if config.Version == "v0" && len(b.Monitor.EventTypes) > 0 && !l.HooksetOperator {
			findings = append(findings, finding{true, fmt.Sprintf("binding %q: without configVersion, the stock operator panics at each event; "+
				"write the config for configVersion v1, or use %s", b.BindingName, protocol.HooksetOperator)})
		}
	}
	if config.V1 != nil {
		for _, b := range config.V1.OnKubernetesEvent {
			if b.ResynchronizationPeriod != "" {
				findings = append(findings, finding{false, fmt.Sprintf("binding %q: the operator never reads resynchronizationPeriod; add a schedule", b.Name)})
			}
		}
	}
	return findings
}

func lintBinding(b hooktypes.OnKubernetesEventConfig) (findings []finding) {
	add := func(isError bool, text string) {
		findings = append(findings, finding{isError, fmt.Sprintf("binding %q: %s", b.BindingName, text)})
	}
	if err := kube.CheckKind(b.Monitor.ApiVersion, b.Monitor.Kind); err != nil {
		add(true, err.Error()+"; a kind that is not served blocks every hook")
	}
	if len(b.IncludeSnapshotsFrom) > 0 && b.Group == "" && len(b.Monitor.EventTypes) > 0 {
		add(false, "includeSnapshotsFrom without a group repeats every snapshot for each queued event, so contexts grow quadratically")
	}
	if namesNoNamespace(b.Monitor.NamespaceSelector) {
		add(false, "an empty list of namespaces means all namespaces")
	}
	return findings
}

func namesNoNamespace(scope *eventtypes.NamespaceSelector) bool {
	if scope == nil || scope.LabelSelector != nil {
		return false
	}
	return scope.NameSelector == nil || len(scope.NameSelector.MatchNames) == 0
}
