// Package install derives what an installation needs from what hooks declare.
package install

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hookset/hookset/lib/hook"
)

// A Target is what a set of verbs applies to. An empty Namespace or Name means all.
type Target struct{ Namespace, APIVersion, Kind, Subresource, Name string }

// A Need is the verbs that the operator must be allowed on one target.
type Need struct {
	Target
	Verbs []string
}

// Needs merges the hooks' watches and writes, in a fixed order.
func Needs(descriptions []hook.Description) (needs []Need) {
	verbs := map[Target][]string{}
	for _, description := range descriptions {
		permissions := slices.Clone(description.Writes)
		for _, watch := range description.Watches {
			permissions = append(permissions, watch.Permission)
		}
		for _, p := range permissions {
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
		needs = append(needs, Need{target, slices.Compact(slices.Sorted(slices.Values(verbs[target])))})
	}
	return needs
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
