// Package install derives what an installation needs from what hooks declare.
package install

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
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
func Needs(descriptions []hook.Description) (needs []Need) {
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
			for _, namespace := range orAll(p.Namespaces) {
				for _, name := range orAll(p.Names) {
					for _, verb := range p.Verbs {
						target := Target{namespace, p.APIVersion, p.Kind, p.Subresource, name}
						// RBAC sees no name in a request to create.
						if verb == "create" && p.Subresource == "" {
							target.Name = ""
						}
						verbs[target] = append(verbs[target], verb)
					}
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

func groupKind(apiVersion, kind string) schema.GroupKind {
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
}

// assumedKind is the kind as generated rules name it, with no cluster to ask.
func (n Need) assumedKind() memcluster.Kind {
	kind, builtIn := memcluster.BuiltIn(n.APIVersion, n.Kind)
	if !builtIn {
		kind = memcluster.Guess(n.APIVersion, n.Kind)
	}
	kind.Name = cmp.Or(n.Resource, kind.Name)
	return kind
}

func (t Target) compare(other Target) int {
	return cmp.Or(cmp.Compare(t.Namespace, other.Namespace), cmp.Compare(t.Kind, other.Kind), cmp.Compare(t.APIVersion, other.APIVersion),
		cmp.Compare(t.Subresource, other.Subresource), cmp.Compare(t.Name, other.Name))
}

func orAll(list []string) []string {
	if len(list) == 0 {
		return []string{""}
	}
	return list
}
