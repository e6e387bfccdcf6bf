package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/kube/spelling"
)

var knownVerbs = []string{
	"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection",
	"approve", "sign", "bind", "escalate", "impersonate", "use", "*",
}

// ParseAllowed reads VERBS:RESOURCE or VERBS:RESOURCE:NAMESPACE, where RESOURCE is written as for
// kubectl auth can-i: secrets, deployments.apps or nodes/status.
func ParseAllowed(text string) (p protocol.Permission, err error) {
	parts := strings.Split(strings.ToLower(strings.Join(strings.Fields(text), "")), ":")
	if len(parts) != 2 && len(parts) != 3 {
		return p, errors.New("want VERBS:RESOURCE or VERBS:RESOURCE:NAMESPACE, such as get,create:secrets")
	}
	p.Verbs = strings.Split(parts[0], ",")
	for _, verb := range p.Verbs {
		if !slices.Contains(knownVerbs, verb) {
			return p, fmt.Errorf("%q is not one of the verbs %s", verb, strings.Join(knownVerbs, ", "))
		}
	}
	p.Namespaces = parts[2:]
	resource, subresource, hasSubresource := strings.Cut(parts[1], "/")
	names := p.Namespaces
	if hasSubresource {
		names = append(slices.Clip(names), subresource)
	}
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return p, fmt.Errorf("%q is not the name of a namespace or a subresource", name)
		}
	}
	kind, err := kindOfResource(resource)
	if err != nil {
		return p, err
	}
	if len(p.Namespaces) > 0 && !kind.Namespaced {
		return p, fmt.Errorf("%s are in no namespace", kind.Name)
	}
	p.APIVersion = kind.APIVersion()
	p.Kind = kind.Kind
	p.Resource = kind.Name
	p.Subresource = subresource
	return p, nil
}

// kindOfResource gives a custom resource no version, and its plural for a kind: RBAC needs neither.
func kindOfResource(resource string) (kube.Kind, error) {
	name, group, hasGroup := strings.Cut(resource, ".")
	var plurals []string
	for _, kind := range kube.BuiltInKinds() {
		if kind.MatchesInGroup(group, name) || (!hasGroup && kind.Matches("", name)) {
			return kind, nil
		}
		plurals = append(plurals, kind.Name)
	}
	if !strings.Contains(group, ".") || len(validation.IsDNS1123Subdomain(resource)) > 0 {
		problem := fmt.Sprintf("%q is not a resource of Kubernetes, and a custom one is written PLURAL.GROUP", resource)
		if meant := spelling.Meant(name, plurals); meant != "" {
			problem += " (did you mean " + meant + "?)"
		}
		return kube.Kind{}, errors.New(problem)
	}
	kind := kube.Guess(group+"/", name)
	kind.Name = name
	return kind, nil
}

// DescribeScripts stands in for the --describe that scripts lack. Their watches and webhooks come from their
// configs, and all of them get the allowed writes.
func DescribeScripts(hooks []*Hook, allowed []protocol.Permission) error {
	if len(allowed) > 0 && !HasScripts(hooks) {
		return errors.New("--allow is for scripts, and all of these hooks say themselves what they write")
	}
	for _, h := range hooks {
		if h.Described {
			continue
		}
		var err error
		if h.Description, err = describeScript(h.Name, h.Config, allowed); err != nil {
			return err
		}
	}
	return nil
}

func describeScript(name string, config Config, allowed []protocol.Permission) (protocol.Description, error) {
	description := protocol.Description{Name: name, Writes: allowed}
	for _, binding := range config.OnKubernetesEvents {
		permissions, err := toWatch(binding.Monitor, allowed)
		if err != nil {
			return description, fmt.Errorf("%s: binding %q: %w", name, binding.BindingName, err)
		}
		for _, permission := range permissions {
			description.Watches = append(description.Watches, protocol.Watched{Binding: binding.BindingName, Permission: permission})
		}
	}
	for _, a := range config.Admissions() {
		description.Webhooks = append(description.Webhooks, protocol.Reviewed{Type: a.Type, Watched: protocol.Watched{Binding: a.Name}})
	}
	for _, binding := range config.KubernetesConversion {
		plural, group, _ := strings.Cut(binding.Webhook.CrdName, ".")
		converted := protocol.Watched{Binding: binding.BindingName, Permission: protocol.Permission{APIVersion: group + "/", Resource: plural}}
		description.Webhooks = append(description.Webhooks, protocol.Reviewed{Type: protocol.Conversion, Watched: converted})
	}
	return description, nil
}

func toWatch(monitor *kubeevents.MonitorConfig, allowed []protocol.Permission) ([]protocol.Permission, error) {
	if err := kube.CheckKind(monitor.ApiVersion, monitor.Kind); err != nil {
		return nil, err
	}
	kind := kube.Assume(monitor.ApiVersion, monitor.Kind)
	p := protocol.Permission{APIVersion: kind.APIVersion(), Kind: kind.Kind, Verbs: []string{"list", "watch"}}
	// In lower case it may be a plural, a singular or a short name, and RBAC takes only the plural.
	if kind.Guessed && kind.Kind == strings.ToLower(kind.Kind) {
		i := slices.IndexFunc(allowed, func(other protocol.Permission) bool {
			return other.APIVersion == kind.Group+"/" && (other.Resource == kind.Name || kube.Abbreviates(kind.Kind, other.Resource))
		})
		if i < 0 {
			return nil, fmt.Errorf("only its CRD could tell the plural of %q; write the kind as the CRD does, or add --allow list,watch:PLURAL.%s", kind.Kind, kind.Group)
		}
		p.Resource = allowed[i].Resource
	}
	if monitor.NameSelector != nil {
		p.Names = monitor.NameSelector.MatchNames
	}
	switch scope := monitor.NamespaceSelector; {
	case scope == nil:
	case scope.LabelSelector != nil:
		return []protocol.Permission{p, {APIVersion: "v1", Kind: "Namespace", Verbs: p.Verbs}}, nil
	case scope.NameSelector != nil:
		p.Namespaces = scope.NameSelector.MatchNames
	}
	return []protocol.Permission{p}, nil
}
