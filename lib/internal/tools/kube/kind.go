package kube

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/flant/kube-client/fake"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/core/plural"
)

const newestMinor = 36

// NamespaceKind is that of a Namespace.
var NamespaceKind = schema.GroupKind{Kind: "Namespace"}

// A Kind is a kind as a cluster serves it.
type Kind struct {
	metav1.APIResource
	// BuiltIn is set for a kind of Kubernetes itself.
	BuiltIn bool
	// Guessed is set for a custom kind without its CRD, whose plural, scope and subresources are unknown.
	Guessed bool
	// HasStatus is set if the kind has a status subresource.
	HasStatus bool
	// Stored is set for the version in which a CRD stores its objects.
	Stored bool
}

// Resource is the kind's address in the API.
func (k Kind) Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.Name}
}

// APIVersion is the kind's group and version.
func (k Kind) APIVersion() string { return k.Resource().GroupVersion().String() }

// GroupKind names the kind in all of its versions.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// FullName is the kind's plural with its group. A CRD has this name.
func (k Kind) FullName() string { return k.Resource().GroupResource().String() }

// Matches accepts what the operator does: any case, plural and short names, and no API version.
func (k Kind) Matches(apiVersion, name string) bool {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	named := same(k.Kind) || same(k.Name) || slices.ContainsFunc(k.ShortNames, same)
	return named && (apiVersion == "" || apiVersion == k.APIVersion())
}

// MatchesInGroup is Matches for any version of a group, as RBAC names a resource.
func (k Kind) MatchesInGroup(group, name string) bool { return k.Group == group && k.Matches("", name) }

func builtInKinds(minor int) (kinds []Kind) {
	for _, list := range fake.ClusterResources(fake.ClusterVersion(fmt.Sprintf("v1.%d.0", minor))) {
		if strings.Contains(list.GroupVersion, "projectcalico") { // an add-on that got into some of the tables
			continue
		}
		for _, resource := range list.APIResources {
			resource.ShortNames = shortNames[resource.Name]
			kinds = append(kinds, Kind{APIResource: resource, BuiltIn: true, HasStatus: hasStatus(list.GroupVersion, resource)})
		}
	}
	return kinds
}

// hasStatus goes by the kind's Go type. The two kinds that client-go lacks, the CRD and the APIService, have the subresource.
func hasStatus(apiVersion string, resource metav1.APIResource) bool {
	typed, isKnown := scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(apiVersion, resource.Kind)]
	if !isKnown {
		return true
	}
	_, hasField := typed.FieldByName("Status")
	return hasField && slices.Contains(resource.Verbs, "update") // a review has a status, but is never stored
}

var currentKinds = sync.OnceValue(func() []Kind { return builtInKinds(newestMinor) })

func find(kinds []Kind, apiVersion, name string) (Kind, bool) {
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Matches(apiVersion, name) })
	if i < 0 {
		return Kind{}, false
	}
	return kinds[i], true
}

// BuiltIn looks a kind up among those of Kubernetes itself.
func BuiltIn(apiVersion, name string) (Kind, bool) {
	return find(currentKinds(), apiVersion, name)
}

// BuiltInKinds returns the kinds of Kubernetes itself.
func BuiltInKinds() []Kind { return slices.Clone(currentKinds()) }

// Guess describes a custom kind whose CRD is not at hand.
func Guess(apiVersion, name string) Kind {
	version := schema.FromAPIVersionAndKind(apiVersion, name)
	return Kind{Guessed: true, APIResource: metav1.APIResource{
		Group: version.Group, Version: version.Version, Name: plural.Of(name), Kind: name, Namespaced: true,
	}}
}
