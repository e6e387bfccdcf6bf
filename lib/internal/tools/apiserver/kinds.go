package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

var (
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	definition  = schema.GroupKind{Group: definitions.Group, Kind: kube.CRDKind}
	apiService  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

// oldPrefixes are the places in etcd that are not named after their resource.
var oldPrefixes = map[string]string{
	"nodes": "minions", "services": "services/specs", "endpoints": "services/endpoints",
	"replicationcontrollers": "controllers", "ingresses": "ingress",
}

func (c *Cluster) discover(ctx context.Context) error {
	if err := c.Kinds.Discover(); err != nil {
		return err
	}
	crds, err := c.dynamic.Resource(definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	c.defined = nil
	for _, crd := range crds.Items {
		c.defined = append(c.defined, kube.KindsOfCRD(&crd)...)
	}
	return nil
}

// prefixOf starts the etcd key of each object of a kind.
func (c *Cluster) prefixOf(k kube.Kind) string {
	isCustom := slices.ContainsFunc(c.defined, func(other kube.Kind) bool { return other.GroupKind() == k.GroupKind() })
	if isCustom || k.Group == definition.Group || k.Group == apiService.Group {
		return path.Join(registry, k.Group, k.Name) + "/"
	}
	return registry + cmp.Or(oldPrefixes[k.Name], k.Name) + "/"
}

// Serves takes a kind as a binding or an operation names it.
func (c *Cluster) Serves(ctx context.Context, apiVersion, name string) (bool, error) {
	if _, served := c.Kinds.Known(apiVersion, name); served {
		return true, nil
	}
	err := c.discover(ctx) // a hook may have added a CRD
	_, served := c.Kinds.Known(apiVersion, name)
	return served, err
}

// resourceOf returns the kind of an object, and the client for its place.
func (c *Cluster) resourceOf(o kube.Object) (kube.Kind, dynamic.ResourceInterface, error) {
	k, served := c.Kinds.Known(o.GetAPIVersion(), o.GetKind())
	if !served {
		return k, nil, fmt.Errorf("the API server does not serve %s %s", o.GetAPIVersion(), o.GetKind())
	}
	if k.Namespaced && o.GetNamespace() == "" {
		return k, nil, fmt.Errorf("it has no namespace, unlike other objects of its kind; add one, or add the CRD of %s", o.GetKind())
	}
	return k, c.dynamic.Resource(k.Resource()).Namespace(o.GetNamespace()), nil
}
