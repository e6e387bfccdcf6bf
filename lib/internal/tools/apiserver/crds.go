package apiserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// Define gives each custom kind that is not served a CRD which takes any content, and has a status subresource.
func (c *Cluster) Define(ctx context.Context, kinds ...kube.Kind) error {
	var awaited []kube.Kind
	for _, k := range kinds {
		if _, served := c.Kinds.Known(k.APIVersion(), k.Kind); served || k.BuiltIn {
			continue
		}
		if err := c.discover(ctx); err != nil {
			return err
		}
		groupKind := k.GroupKind()
		if slices.ContainsFunc(c.defined, func(other kube.Kind) bool { return other.Matches(k.APIVersion(), k.Kind) }) {
			awaited = append(awaited, k) // it may have been made just now
			continue
		}
		hasCRD := slices.ContainsFunc(c.defined, func(other kube.Kind) bool { return other.MatchesInGroup(k.Group, k.Kind) })
		if hasCRD && c.permissive[groupKind] == nil {
			return fmt.Errorf("the CRD of %s does not serve the version %s", k.Kind, k.Version)
		}
		c.permissive[groupKind] = append(c.permissive[groupKind], k.Version)
		k.Namespaced = c.shown.Kinds.IsNamespaced(k)
		crd := permissiveCRD(k, c.permissive[groupKind])
		c.expect(crd)
		if err := c.write(ctx, crd); err != nil {
			return fmt.Errorf("cannot make a CRD for %s %s: %w", k.APIVersion(), k.Kind, err)
		}
		awaited = append(awaited, k)
	}
	return c.awaitKinds(ctx, awaited)
}

func (c *Cluster) awaitKinds(ctx context.Context, kinds []kube.Kind) error {
	for _, k := range kinds {
		err := await(ctx, "the API server to serve "+k.APIVersion()+" "+k.Kind, func() (bool, error) { return c.Serves(ctx, k.APIVersion(), k.Kind) })
		if err != nil {
			return err
		}
		if err := c.backdate(ctx, k.FullName()); err != nil {
			return err
		}
	}
	return nil
}

// backdate makes a CRD that was written from here look old. In the first seconds of a CRD, an API
// server holds each new object back for two, so that its peers can learn of the kind.
func (c *Cluster) backdate(ctx context.Context, name string) error {
	if !c.expected[kube.Key{GroupKind: definition, Name: name}] {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		crd, err := c.dynamic.Resource(definitions).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		conditions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "status", "conditions")
		list, _ := conditions.([]any)
		for _, condition := range list {
			condition.(map[string]any)["lastTransitionTime"] = time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
		}
		_, err = c.dynamic.Resource(definitions).UpdateStatus(ctx, crd, metav1.UpdateOptions{})
		return err
	})
}

func permissiveCRD(k kube.Kind, versionNames []string) kube.Object {
	var versions []any
	for i, name := range versionNames {
		versions = append(versions, map[string]any{
			"name": name, "served": true, "storage": i == 0,
			"subresources": map[string]any{"status": map[string]any{}},
			"schema":       map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
		})
	}
	scope := "Cluster"
	if k.Namespaced {
		scope = "Namespaced"
	}
	crd := kube.NewObject(kube.CRDVersion, kube.CRDKind, k.FullName())
	crd.Object["spec"] = map[string]any{
		"group": k.Group, "scope": scope, "versions": versions,
		"names": map[string]any{"kind": k.Kind, "plural": k.Name, "singular": strings.ToLower(k.Kind)},
	}
	// A group under k8s.io or kubernetes.io is refused without it.
	crd.SetAnnotations(map[string]string{"api-approved.kubernetes.io": "unapproved, a stand-in made by hookctl"})
	return crd
}
