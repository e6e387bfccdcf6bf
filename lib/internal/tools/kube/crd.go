package kube

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// These are the API version and the kind of a CRD itself.
const CRDVersion, CRDKind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"

// CRDs holds each definition once.
type CRDs []Object

// ParseCRDs reads YAML that holds nothing but CRDs.
func ParseCRDs(text string) (set CRDs, _ error) {
	sources, err := ReadObjects(strings.NewReader(text), Stdin)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		if source.Object.GetKind() != CRDKind {
			return nil, fmt.Errorf("%s is no %s", KeyOf(source.Object), CRDKind)
		}
		set = append(set, source.Object)
	}
	return set, nil
}

// Of returns the CRD of a kind in any of its versions, or nil.
func (s CRDs) Of(apiVersion, kind string) Object {
	group := schema.FromAPIVersionAndKind(apiVersion, kind).Group
	for _, definition := range s {
		if slices.ContainsFunc(KindsOfCRD(definition), func(k Kind) bool { return k.MatchesInGroup(group, kind) }) {
			return definition
		}
	}
	return nil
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
		_, hasStatus, _ := unstructured.NestedFieldNoCopy(version, "subresources", "status")
		kinds = append(kinds, Kind{HasStatus: hasStatus, Stored: version["storage"] == true, APIResource: metav1.APIResource{
			Group: text("spec", "group"), Version: name, Name: text("spec", "names", "plural"), Kind: text("spec", "names", "kind"),
			ShortNames: short, Namespaced: text("spec", "scope") != "Cluster",
		}})
	}
	return kinds
}
