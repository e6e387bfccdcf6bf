package hook

import (
	"os"
	"slices"
	"strings"
	"time"
)

type admissionConfig struct {
	Name                 string                   `json:"name"`
	Rules                []ruleConfig             `json:"rules"`
	Namespace            namespaceLabels          `json:"namespace,omitzero"`
	LabelSelector        expressionSet[LabelRule] `json:"labelSelector,omitzero"`
	FailurePolicy        string                   `json:"failurePolicy"`
	SideEffects          string                   `json:"sideEffects"`
	TimeoutSeconds       int                      `json:"timeoutSeconds,omitempty"`
	IncludeSnapshotsFrom []string                 `json:"includeSnapshotsFrom,omitempty"`
}

type ruleConfig struct {
	APIGroups   []string    `json:"apiGroups"`
	APIVersions []string    `json:"apiVersions"`
	Resources   []string    `json:"resources"`
	Operations  []Operation `json:"operations"`
}

type namespaceLabels struct {
	LabelSelector expressionSet[LabelRule] `json:"labelSelector"`
}

func (b admissionBinding) config(job Job) admissionConfig {
	config := admissionConfig{
		Name: b.bindingName(), FailurePolicy: "Fail", SideEffects: "None", TimeoutSeconds: int(b.Timeout / time.Second),
		Namespace:     namespaceLabels{expressionSet[LabelRule]{nilIfEmpty(b.namespaceRules())}},
		LabelSelector: expressionSet[LabelRule]{nilIfEmpty(b.LabelSelector)},
	}
	if b.failsOpen() {
		config.FailurePolicy = "Ignore"
	}
	if len(job.Writes) > 0 && !b.mutates {
		config.SideEffects = "NoneOnDryRun"
	}
	for _, rule := range b.rules() {
		group, version := splitAPIVersion(rule.APIVersion)
		config.Rules = append(config.Rules, ruleConfig{
			APIGroups: []string{group}, APIVersions: []string{version},
			Resources: []string{strings.TrimSuffix(b.watchOf(rule).Resource+"/"+rule.Subresource, "/")}, Operations: rule.Operations,
		})
	}
	// The operator takes the snapshots in this order, so the others are never older than the sign of its start.
	if len(b.Snapshots) > 0 {
		config.IncludeSnapshotsFrom = []string{startedBinding}
	}
	for _, watch := range b.Snapshots {
		config.IncludeSnapshotsFrom = append(config.IncludeSnapshotsFrom, watch.Name)
	}
	return config
}

func (b admissionBinding) namespaceRules() []LabelRule {
	const nameLabel = "kubernetes.io/metadata.name"
	rules := slices.Clip(b.NamespaceSelector)
	switch {
	case b.AllNamespaces:
		return rules
	case len(b.Namespaces) > 0:
		return append(rules, LabelRule{Key: nameLabel, Operator: "In", Values: b.Namespaces})
	}
	spared := []string{"kube-system"}
	if own := b.operatorNamespace(); own != "" && own != spared[0] {
		spared = append(spared, own)
	}
	return append(rules, LabelRule{Key: nameLabel, Operator: "NotIn", Values: spared})
}

// operatorNamespace asks the Pod if the operator has its namespace from a flag, which a hook cannot see.
func (b admissionBinding) operatorNamespace() string {
	if b.settings.namespace != "" {
		return b.settings.namespace
	}
	content, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace") // missing outside a Pod
	return strings.TrimSpace(string(content))
}

func splitAPIVersion(apiVersion string) (group, version string) {
	if group, version, hasGroup := strings.Cut(apiVersion, "/"); hasGroup {
		return group, version
	}
	return "", apiVersion
}
