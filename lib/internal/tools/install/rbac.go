package install

import (
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Needs are all that the operator must be allowed.
func (in Installation) Needs() []program.Need {
	return program.Needs(append(in.rightsOf(in.Hooks...), in.ownRights())...)
}

// NeedsOf includes what the operator must be allowed for the hook's webhooks.
func (in Installation) NeedsOf(h *program.Hook) []program.Need {
	return program.Needs(in.rightsOf(h)...)
}

func (in Installation) rightsOf(hooks ...*program.Hook) (descriptions []protocol.Description) {
	for _, h := range hooks {
		descriptions = append(descriptions, h.Description, in.webhookRights(h.Description.Webhooks))
		if in.IsLocal {
			descriptions = append(descriptions, program.LocalRights(h.Description))
		}
	}
	return descriptions
}

// RBAC gives a ClusterRole for what has no namespace, and a Role in each namespace, with their bindings.
func (in Installation) RBAC() (objects []runtime.Object) {
	const version = "rbac.authorization.k8s.io/v1"
	name := in.Namespace + ":" + in.Name // installations in two namespaces must not share a role
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: in.Namespace, Name: in.Name}}
	needs := in.Needs()
	needs = slices.Concat(in.watchesOutlastingTheirNamespace(needs), needs)
	for len(needs) > 0 {
		namespace := needs[0].Namespace
		var rules []rbacv1.PolicyRule
		for len(needs) > 0 && needs[0].Namespace == namespace {
			rules = append(rules, rule(needs[0]))
			needs = needs[1:]
		}
		kind := RoleKind(namespace) // a ClusterRole has a Role's fields, as their bindings have each other's
		objects = append(objects,
			&rbacv1.Role{TypeMeta: typeMeta(version, kind), ObjectMeta: in.meta(namespace, name), Rules: rules},
			&rbacv1.RoleBinding{
				TypeMeta: typeMeta(version, kind+"Binding"), ObjectMeta: in.meta(namespace, name),
				Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name},
			})
	}
	return objects
}

// watchesOutlastingTheirNamespace repeats each watch of a named object without its namespace.
// A missing namespace holds no Role, and a refused list keeps the operator from starting the other
// hooks. A watch without a name is not widened, since that would show every object of its kind.
func (in Installation) watchesOutlastingTheirNamespace(needs []program.Need) (widened []program.Need) {
	if len(in.Hooks) < 2 {
		return nil
	}
	for _, need := range needs {
		mayGo := need.Namespace != "" && need.Namespace != in.Namespace && !isSystem(need.Namespace)
		if mayGo && need.Name != "" && slices.Contains(need.Verbs, "watch") {
			need.Namespace = ""
			need.Verbs = []string{"list", "watch"}
			widened = append(widened, need)
		}
	}
	return widened
}

func rule(n program.Need) rbacv1.PolicyRule {
	kind := n.AssumedKind()
	rule := rbacv1.PolicyRule{APIGroups: []string{kind.Group}, Resources: []string{path.Join(kind.Name, n.Subresource)}, Verbs: n.Verbs}
	if n.Name != "" {
		rule.ResourceNames = []string{n.Name}
	}
	return rule
}

// RoleKind is that of the role for a namespace, or for none.
func RoleKind(namespace string) string {
	if namespace == "" {
		return "ClusterRole"
	}
	return "Role"
}
