package program

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A Target is what a set of verbs applies to. An empty Namespace or Name means all.
type Target struct{ Namespace, APIVersion, Kind, Subresource, Name string }

// A Need is the verbs that the operator must be allowed on one target.
type Need struct {
	Target
	Verbs []string
	// Resource is the kind's plural, if any watch or permission names it.
	Resource string
}

// Needs merges the hooks' watches and writes, in a fixed order.
func Needs(descriptions ...protocol.Description) (needs []Need) {
	verbs := map[Target][]string{}
	resources := map[schema.GroupKind]string{}
	for _, description := range descriptions {
		permissions := slices.Clone(description.Writes)
		for _, watch := range description.Watches {
			permissions = append(permissions, watch.Permission)
		}
		for _, p := range permissions {
			if p.Resource != "" {
				resources[groupKind(p.APIVersion, p.Kind)] = p.Resource
			}
			for _, verb := range p.Verbs {
				for _, target := range targets(p, verb) {
					verbs[target] = append(verbs[target], verb)
				}
			}
		}
	}
	for _, target := range slices.SortedFunc(maps.Keys(verbs), Target.compare) {
		sorted := slices.Compact(slices.Sorted(slices.Values(verbs[target])))
		needs = append(needs, Need{target, sorted, resources[groupKind(target.APIVersion, target.Kind)]})
	}
	return needs
}

func targets(p protocol.Permission, verb string) (all []Target) {
	names := p.Names
	if verb == "create" && p.Subresource == "" {
		names = nil // RBAC sees no name in a request to create
	}
	for _, namespace := range OrAll(p.Namespaces) {
		for _, name := range OrAll(names) {
			all = append(all, Target{namespace, p.APIVersion, p.Kind, p.Subresource, name})
		}
	}
	return all
}

func groupKind(apiVersion, kind string) schema.GroupKind {
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
}

// AssumedKind is the kind as generated rules name it, with no cluster to ask.
func (n Need) AssumedKind() kube.Kind {
	kind := kube.Assume(n.APIVersion, n.Kind)
	kind.Name = cmp.Or(n.Resource, kind.Name)
	return kind
}

// DeclarePlurals tells a resolver the plurals that hooks give to their kinds.
func DeclarePlurals(kinds *kube.Resolver, hooks []*Hook) {
	for _, h := range hooks {
		for _, granted := range h.role {
			if granted.Resource != "" {
				kinds.DeclarePlural(granted.kind.GroupKind(), granted.Resource)
			}
		}
		for _, reviewed := range h.Description.Webhooks {
			kinds.DeclarePlural(groupKind(reviewed.APIVersion, reviewed.Kind), reviewed.Resource)
		}
	}
}

// Describe names the target as RBAC does, as in "secrets token in kube-system".
func (t Target) Describe(kind kube.Kind) string {
	text := strings.TrimSpace(path.Join(kind.FullName(), t.Subresource) + " " + t.Name)
	if t.Namespace != "" {
		text += " in " + t.Namespace
	}
	return text
}

func (t Target) compare(other Target) int {
	return cmp.Or(cmp.Compare(t.Namespace, other.Namespace), cmp.Compare(t.Kind, other.Kind), cmp.Compare(t.APIVersion, other.APIVersion),
		cmp.Compare(t.Subresource, other.Subresource), cmp.Compare(t.Name, other.Name))
}

// OrAll gives the empty name, which stands for all, in place of an empty list.
func OrAll(list []string) []string {
	if len(list) == 0 {
		return []string{""}
	}
	return list
}
