// Package lint checks a hook's config with the operator's validator, and for known traps.
package lint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/flant/shell-operator/pkg/webhook/conversion"

	"github.com/hookset/hookset/lib/internal/tools/jq"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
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

// Report lints each hook, and says whether any has an error or, if strict, a warning.
func Report(ctx context.Context, l program.Launch, hooks []program.Hook, strict bool) (report string, failed bool) {
	shared := &webhooks{conversions: map[string][]conversion.Rule{}}
	configs, byHook := make([]program.Config, len(hooks)), make([][]finding, len(hooks))
	for i, p := range hooks {
		configs[i], byHook[i] = lint(ctx, l, p.Program)
		if p.Description != nil {
			byHook[i] = slices.Concat(byHook[i], lintJob(configs[i]), lintFields(*p.Description, configs[i]))
		}
		byHook[i] = append(byHook[i], shared.lint(p.Name, configs[i], l.Addon)...)
	}
	var text strings.Builder
	for i, p := range hooks {
		findings := slices.Concat(byHook[i], shared.lintChains(configs[i]))
		if len(findings) == 0 {
			text.WriteString(p.Name + ": ok\n")
		}
		for _, f := range findings {
			text.WriteString(p.Name + ": " + f.String() + "\n")
			failed = failed || f.isError || strict
		}
	}
	return text.String(), failed
}

func lint(ctx context.Context, l program.Launch, p program.Program) (_ program.Config, findings []finding) {
	config, err := l.Config(ctx, p)
	if err != nil {
		findings = append(findings, finding{true, err.Error()})
		// Look past Helm bindings, so that one pass shows everything.
		l.Addon = true
		if config, err = l.Config(ctx, p); err != nil {
			return config, findings
		}
	}
	for _, b := range config.OnKubernetesEvents {
		findings = append(findings, lintBinding(b)...)
	}
	if config.V1 != nil {
		for _, b := range config.V1.OnKubernetesEvent {
			if b.ResynchronizationPeriod != "" {
				findings = append(findings, finding{false, fmt.Sprintf("binding %q: the operator never reads resynchronizationPeriod; add a schedule", b.Name)})
			}
		}
	}
	return config, findings
}

func lintBinding(b hooktypes.OnKubernetesEventConfig) (findings []finding) {
	add := func(isError bool, text string) {
		findings = append(findings, finding{isError, fmt.Sprintf("binding %q: %s", b.BindingName, text)})
	}
	if err := memcluster.CheckKind(b.Monitor.ApiVersion, b.Monitor.Kind); err != nil {
		add(true, err.Error()+"; a kind that is not served blocks every hook")
	}
	if b.Monitor.JqFilter != "" {
		if err := jq.Compile(b.Monitor.JqFilter).Err(); err != nil {
			add(true, "the jqFilter does not compile: "+err.Error())
		}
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
