// Package webhook knows the webhook bindings of hooks in any language: which requests they get, and
// which of them a cluster would refuse or suffer from.
package webhook

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// An Admission is a validating or a mutating binding. The two have the same fields here.
type Admission struct {
	admissionv1.ValidatingWebhook
	// Type is that of its contexts.
	Type      string
	Snapshots []string
}

// Admissions returns a config's mutating bindings, and then its validating ones.
func Admissions(config program.Config) (all []Admission) {
	for _, binding := range config.KubernetesMutating {
		m := binding.Webhook.MutatingWebhook
		all = append(all, Admission{Type: protocol.Mutating, Snapshots: binding.IncludeSnapshotsFrom, ValidatingWebhook: admissionv1.ValidatingWebhook{
			Name: m.Name, Rules: m.Rules, FailurePolicy: m.FailurePolicy, NamespaceSelector: m.NamespaceSelector,
			ObjectSelector: m.ObjectSelector, TimeoutSeconds: m.TimeoutSeconds, MatchConditions: m.MatchConditions,
		}})
	}
	for _, binding := range config.KubernetesValidating {
		all = append(all, Admission{*binding.Webhook.ValidatingWebhook, protocol.Validating, binding.IncludeSnapshotsFrom})
	}
	return all
}

func lists[T ~string](list []T, wanted string) bool {
	return slices.Contains(list, "*") || slices.Contains(list, T(wanted))
}

// Version returns the version in which a rule takes requests for a kind: the kind's own if it can, as
// the matchPolicy Equivalent has it. An empty operation means any.
func (a Admission) Version(kind memcluster.Kind, subresource, operation string) (version string, matches bool) {
	if kind.Group == admissionv1.GroupName {
		return "", false // so that a broken webhook can always be removed
	}
	for _, rule := range a.Rules {
		if (operation != "" && !lists(rule.Operations, operation)) || !lists(rule.APIGroups, kind.Group) || !inScope(rule, kind) {
			continue
		}
		if !slices.ContainsFunc(rule.Resources, func(resource string) bool { return names(resource, kind.Name, subresource) }) {
			continue
		}
		if lists(rule.APIVersions, kind.Version) {
			return kind.Version, true
		}
		if !matches {
			version = rule.APIVersions[0]
			matches = true
		}
	}
	return version, matches
}

func names(pattern, resource, subresource string) bool {
	wantedResource, wantedSubresource, _ := strings.Cut(pattern, "/")
	return (wantedResource == "*" || wantedResource == resource) && (wantedSubresource == "*" || wantedSubresource == subresource)
}

func inScope(rule admissionv1.RuleWithOperations, kind memcluster.Kind) bool {
	return rule.Scope == nil || *rule.Scope == admissionv1.AllScopes || (*rule.Scope == admissionv1.NamespacedScope) == kind.Namespaced
}

// SelectsNamespace adds the label that an API server gives every Namespace.
func (a Admission) SelectsNamespace(name string, given map[string]string) bool {
	return selects(a.NamespaceSelector, labels.Merge(given, labels.Set{"kubernetes.io/metadata.name": name}))
}

// SelectsObject reports whether any of the objects that are not nil matches.
func (a Admission) SelectsObject(objects ...memcluster.Object) bool {
	return slices.ContainsFunc(objects, func(o memcluster.Object) bool { return o != nil && selects(a.ObjectSelector, o.GetLabels()) })
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	matcher, err := metav1.LabelSelectorAsSelector(selector) // the operator has checked it
	return selector == nil || (err == nil && matcher.Matches(set))
}
