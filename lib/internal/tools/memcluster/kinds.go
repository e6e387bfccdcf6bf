package memcluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flant/kube-client/fake"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const newestMinor = 32

// A Kind is a kind as a cluster serves it.
type Kind struct {
	metav1.APIResource
	builtIn bool
	// guessed is set for a custom kind without its CRD, whose scope and subresources are unknown.
	guessed        bool
	separateStatus bool
}

// Resource is the kind's address in the API.
func (k Kind) Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.Name}
}

// APIVersion is the kind's group and version.
func (k Kind) APIVersion() string { return k.Resource().GroupVersion().String() }

// HasStatus reports whether the kind has a status subresource.
func (k Kind) HasStatus() bool { return k.separateStatus }

// Matches accepts what the operator does: any case, plural and short names, and no API version.
func (k Kind) Matches(apiVersion, name string) bool {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	return (same(k.Kind) || same(k.Name) || slices.ContainsFunc(k.ShortNames, same)) && (apiVersion == "" || apiVersion == k.APIVersion())
}

func builtInKinds(minor int) (kinds []Kind) {
	for _, list := range fake.ClusterResources(fake.ClusterVersion(fmt.Sprintf("v1.%d.0", minor))) {
		if strings.Contains(list.GroupVersion, "projectcalico") { // an add-on that got into some of the tables
			continue
		}
		for _, resource := range list.APIResources {
			kinds = append(kinds, Kind{APIResource: resource, builtIn: true, separateStatus: true})
		}
	}
	return kinds
}

func find(kinds []Kind, apiVersion, name string) (Kind, bool) {
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Matches(apiVersion, name) })
	if i < 0 {
		return Kind{}, false
	}
	return kinds[i], true
}

// BuiltIn looks a kind up among those of Kubernetes itself.
func BuiltIn(apiVersion, name string) (Kind, bool) {
	return find(builtInKinds(newestMinor), apiVersion, name)
}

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
		Group: version.Group, Version: version.Version, Name: plural(name), Kind: name, Namespaced: true,
	}}
}

// Served describes a kind that a live cluster lists.
func Served(resource metav1.APIResource, separateStatus bool) Kind {
	return Kind{APIResource: resource, separateStatus: separateStatus}
}

func kindsOfCRD(crd Object) (kinds []Kind) {
	text := func(keys ...string) string {
		value, _, _ := unstructured.NestedString(crd.Object, keys...)
		return value
	}
	shortNames, _, _ := unstructured.NestedStringSlice(crd.Object, "spec", "names", "shortNames")
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, entry := range versions {
		version, _ := entry.(map[string]any)
		name, _, _ := unstructured.NestedString(version, "name")
		_, separateStatus, _ := unstructured.NestedFieldNoCopy(version, "subresources", "status")
		kinds = append(kinds, Served(metav1.APIResource{
			Group: text("spec", "group"), Version: name, Name: text("spec", "names", "plural"), Kind: text("spec", "names", "kind"),
			ShortNames: shortNames, Namespaced: text("spec", "scope") != "Cluster",
		}, separateStatus))
	}
	return kinds
}

// Kind resolves a kind as a binding or an operation names it. Without an Origin, a custom kind is
// taken to be served.
func (c *Cluster) Kind(apiVersion, name string) (kind Kind, err error) {
	if kind, known := find(c.kinds, apiVersion, name); known {
		return kind, nil
	}
	if c.origin != nil {
		if kind, err = c.origin.Kind(apiVersion, name); err != nil {
			return Kind{}, err
		}
		_, kind.builtIn = BuiltIn(kind.APIVersion(), kind.Kind)
	} else if err := CheckNotRemoved(apiVersion, name); err != nil {
		return Kind{}, err
	} else if kind = Guess(apiVersion, name); !strings.Contains(kind.Group, ".") || kind.Group != strings.ToLower(kind.Group) {
		return Kind{}, fmt.Errorf("kind %q with apiVersion %q is not part of Kubernetes, and a custom kind needs a lower-case API group with a dot", name, apiVersion)
	}
	c.kinds = append(c.kinds, kind)
	return kind, nil
}
