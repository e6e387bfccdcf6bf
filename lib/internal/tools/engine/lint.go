package engine

import (
	"context"
	"fmt"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// A Finding is an error if the operator would not start or would stall, and otherwise a warning.
type Finding struct {
	IsError bool
	Text    string
}

// Lint checks a hook's config.
func (l Launch) Lint(ctx context.Context, p Program) (findings []Finding) {
	config, err := l.Config(ctx, p)
	if err != nil {
		findings = append(findings, Finding{true, err.Error()})
		// Look past Helm bindings, so that one pass shows everything.
		l.Addon = true
		if config, err = l.Config(ctx, p); err != nil {
			return findings
		}
	}
	for _, b := range config.OnKubernetesEvents {
		findings = append(findings, lintBinding(b)...)
	}
	if config.V1 != nil {
		for _, b := range config.V1.OnKubernetesEvent {
			if b.ResynchronizationPeriod != "" {
				findings = append(findings, Finding{false, fmt.Sprintf("binding %q: the operator never reads resynchronizationPeriod; add a schedule", b.Name)})
			}
		}
	}
	return findings
}

func lintBinding(b hooktypes.OnKubernetesEventConfig) (findings []Finding) {
	add := func(isError bool, text string) {
		findings = append(findings, Finding{isError, fmt.Sprintf("binding %q: %s", b.BindingName, text)})
	}
	if err := memcluster.CheckNotRemoved(b.Monitor.ApiVersion, b.Monitor.Kind); err != nil {
		add(true, err.Error()+"; a kind that is not served blocks every hook")
	}
	if b.Monitor.JqFilter != "" {
		if err := newJQFilter(b.Monitor.JqFilter).compileErr; err != nil {
			add(true, "the jqFilter does not compile: "+err.Error())
		}
	}
	if len(b.IncludeSnapshotsFrom) > 0 && b.Group == "" && len(b.Monitor.EventTypes) > 0 {
		add(false, "includeSnapshotsFrom without a group repeats every snapshot for each queued event, so contexts grow quadratically")
	}
	if scope := b.Monitor.NamespaceSelector; scope != nil && scope.LabelSelector == nil && (scope.NameSelector == nil || len(scope.NameSelector.MatchNames) == 0) {
		add(false, "an empty list of namespaces means all namespaces")
	}
	return findings
}
