package memcluster

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flant/kube-client/fake"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/core/plural"
)

const newestMinor = 32

// A Kind is a kind as a cluster serves it.
type Kind struct {
	metav1.APIResource
	builtIn bool
	// guessed is set for a custom kind without its CRD, whose scope and subresources are unknown.
	guessed        bool
	separateStatus bool
	// stored is set for the version in which a CRD stores its objects.
	stored bool
}

// Resource is the kind's address in the API.
func (k Kind) Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.Name}
}

// APIVersion is the kind's group and version.
func (k Kind) APIVersion() string { return k.Resource().GroupVersion().String() }

// GroupKind names the kind in all of its versions.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// HasStatus reports whether the kind has a status subresource.
func (k Kind) HasStatus() bool { return k.separateStatus }

// IsBuiltIn reports whether the kind is part of Kubernetes.
func (k Kind) IsBuiltIn() bool { return k.builtIn }

// IsStored reports whether a CRD stores its objects in this version.
func (k Kind) IsStored() bool { return k.stored }

// IsGuessed reports whether the kind's plural and scope are only guesses.
func (k Kind) IsGuessed() bool { return k.guessed }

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
			kinds = append(kinds, Kind{APIResource: resource, builtIn: true, separateStatus: true})
		}
	}
	return kinds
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

// CheckNotRemoved refuses a kind that only older releases of Kubernetes serve.
func CheckNotRemoved(apiVersion, name string) error {
	if _, served := BuiltIn(apiVersion, name); served {
		return nil
	}
	for minor := newestMinor - 1; minor >= 16; minor-- {
		if old, served := find(builtInKinds(minor), apiVersion, name); served {
			advice := ""
			if current, exists := BuiltIn("", name); exists {
				advice = "; use " + current.APIVersion()
			}
			return fmt.Errorf("%s %s was removed in Kubernetes 1.%d%s", old.APIVersion(), old.Kind, minor+1, advice)
		}
	}
	return nil
}

// Guess describes a custom kind whose CRD is not at hand.
func Guess(apiVersion, name string) Kind {
	version := schema.FromAPIVersionAndKind(apiVersion, name)
	return Kind{guessed: true, APIResource: metav1.APIResource{
		Group: version.Group, Version: version.Version, Name: plural.Of(name), Kind: name, Namespaced: true,
	}}
}

// Assume describes a kind with no cluster to ask.
func Assume(apiVersion, name string) Kind {
	if kind, builtIn := BuiltIn(apiVersion, name); builtIn {
		return kind
	}
	return Guess(apiVersion, name)
}

// Served describes a kind that a live cluster lists.
func Served(resource metav1.APIResource, separateStatus bool) Kind {
	return Kind{APIResource: resource, separateStatus: separateStatus}
}

// KindsOfCRD returns each version that a CRD serves.
func KindsOfCRD(crd Object) (kinds []Kind) {
	text := func(keys ...string) string {
		value, _, _ := unstructured.NestedString(crd.Object, keys...)
		return value
	}
	short, _, _ := unstructured.NestedStringSlice(crd.Object, "spec", "names", "shortNames")
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, entry := range versions {
		version, _ := entry.(map[string]any)
		if version["served"] == false {
			continue
		}
		name, _, _ := unstructured.NestedString(version, "name")
		_, separateStatus, _ := unstructured.NestedFieldNoCopy(version, "subresources", "status")
		kind := Served(metav1.APIResource{
			Group: text("spec", "group"), Version: name, Name: text("spec", "names", "plural"), Kind: text("spec", "names", "kind"),
			ShortNames: short, Namespaced: text("spec", "scope") != "Cluster",
		}, separateStatus)
		kind.stored = version["storage"] == true
		kinds = append(kinds, kind)
	}
	return kinds
}
