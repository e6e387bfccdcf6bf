package kube

import (
	"errors"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func resolved(kind Kind, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(kind.APIVersion(), " ", kind.Name, " built-in:", kind.BuiltIn, " guessed:", kind.Guessed, " status:", kind.HasStatus)
}

func TestResolverWithoutACluster(t *testing.T) {
	crds, err := ParseCRDs(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: geese.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Goose, plural: geese, shortNames: [gs]}, versions: [{name: v1, subresources: {status: {}}}]}}`)
	tooltest.Must(t, err)
	kinds := Resolver{Defined: KindsOfCRD(crds[0])}
	kinds.DeclarePlural(schema.GroupKind{Group: "example.com", Kind: "Mouse"}, "mice")
	for _, test := range [][3]string{
		{"", "DEPLOY", "apps/v1 deployments built-in:true guessed:false status:true"},
		{"example.com/v1", "gs", "example.com/v1 geese built-in:false guessed:false status:true"},
		{"example.com/v1", "Mouse", "example.com/v1 mice built-in:false guessed:true"},
		{"example.com/v1", "Widget", "example.com/v1 widgets built-in:false guessed:true"},
		{"example.com/v1", "wdg", "write the kind in full, such as Widget"},
		{"v1", "Secert", "did you mean Secret?"},
		{"Example/v1", "Widget", "lower-case group that has a dot"},
		{"batch/v1beta1", "CronJob", "was removed in Kubernetes 1.25; use batch/v1"},
	} {
		tooltest.Contains(t, resolved(kinds.Resolve(test[0], test[1])), test[2])
	}
}

func TestGuessTakesTheScopeOfItsObjects(t *testing.T) {
	var kinds Resolver
	o := NewObject("example.com/v1", "Widget", "a")
	if !kinds.IsNamespaced(kinds.Assume("example.com/v1", "Widget")) {
		t.Error("a kind without objects is guessed to be cluster-scoped")
	}
	for i, step := range [][2]string{{"", "false"}, {"team", "true"}, {"", "true"}} {
		o.SetNamespace(step[0])
		kind, err := kinds.Of(o)
		tooltest.Must(t, err)
		if got := fmt.Sprint(kinds.IsNamespaced(kind)); got != step[1] {
			t.Errorf("after object %d, in the namespace %q, got namespaced=%s, want %s", i, step[0], got, step[1])
		}
	}
}

func TestResolverAsksALiveCluster(t *testing.T) {
	live, _ := standIn(t)
	kinds := &live.Kinds
	tooltest.Equal(t, resolved(kinds.Resolve("", "node")), "v1 nodes built-in:true guessed:false status:true")
	tooltest.Contains(t, resolved(kinds.Resolve("example.com/v1", "Mouse")), "example.com/v1 mice")
	tooltest.Contains(t, resolved(kinds.ResolveInGroup("example.com", "mice")), "example.com/v2 mice")
	// A group that does not answer may well have the kind.
	for apiVersion, isAbsent := range map[string]bool{"v1": true, "example.com/v1": true, "broken.example.com/v1": false} {
		_, err := kinds.Resolve(apiVersion, "Pod")
		if err == nil || errors.Is(err, ErrNotServed) != isAbsent {
			t.Errorf("%s: want an error with ErrNotServed=%v, got %v", apiVersion, isAbsent, err)
		}
	}
}
