package realcluster

import (
	"context"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/hookset/hookset/lib/internal/tools/live"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

var (
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	definition  = schema.GroupKind{Group: definitions.Group, Kind: "CustomResourceDefinition"}
	apiService  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	namespace   = schema.GroupKind{Kind: "Namespace"}
)

// oldPrefixes are the places in etcd that are not named after their resource.
var oldPrefixes = map[string]string{
	"nodes": "minions", "services": "services/specs", "endpoints": "services/endpoints",
	"replicationcontrollers": "controllers", "ingresses": "ingress",
}

// A kind is one version of a kind that the server stores.
type kind struct {
	memcluster.Kind
	// prefix starts the etcd key of each object.
	prefix string
}

// discover lists the served kinds, with the preferred version of each first.
func (c *Cluster) discover(ctx context.Context) error {
	groups, lists, err := c.typed.Discovery().ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	crds, err := c.dynamic.Resource(definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	custom := map[string]bool{}
	c.defined = nil
	for _, crd := range crds.Items {
		custom[crd.GetName()] = true
		c.defined = append(c.defined, memcluster.KindsOfCRD(&crd)...)
	}
	byVersion := map[string][]memcluster.Kind{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = live.KindsIn(list)
	}
	c.served = nil
	for _, group := range groups {
		for _, version := range group.Versions {
			for _, k := range byVersion[version.GroupVersion] {
				if slices.Contains(k.Verbs, "watch") {
					c.served = append(c.served, kind{k, prefixOf(k.APIResource, custom)})
				}
			}
		}
	}
	return nil
}

func prefixOf(resource metav1.APIResource, custom map[string]bool) string {
	switch {
	case custom[resource.Name+"."+resource.Group] || resource.Group == definition.Group || resource.Group == apiService.Group:
		return path.Join(registry, resource.Group, resource.Name) + "/"
	case oldPrefixes[resource.Name] != "":
		return registry + oldPrefixes[resource.Name] + "/"
	}
	return registry + resource.Name + "/"
}

func (c *Cluster) find(apiVersion, name string) (kind, bool) {
	i := slices.IndexFunc(c.served, func(k kind) bool { return k.Matches(apiVersion, name) })
	if i < 0 {
		return kind{}, false
	}
	return c.served[i], true
}

// KnownKind is Kind without asking the server again.
func (c *Cluster) KnownKind(apiVersion, name string) (_ memcluster.Kind, served bool) {
	found, served := c.find(apiVersion, name)
	return found.Kind, served
}

// Kind resolves a kind as a binding or an operation names it.
func (c *Cluster) Kind(ctx context.Context, apiVersion, name string) (_ memcluster.Kind, served bool, _ error) {
	if found, served := c.KnownKind(apiVersion, name); served {
		return found, true, nil
	}
	err := c.discover(ctx) // a hook may have added a CRD
	found, served := c.KnownKind(apiVersion, name)
	return found, served, err
}

// resourceOf returns the kind of an object, and the client for its place.
func (c *Cluster) resourceOf(o memcluster.Object) (kind, dynamic.ResourceInterface, error) {
	k, served := c.find(o.GetAPIVersion(), o.GetKind())
	if !served {
		return kind{}, nil, fmt.Errorf("the API server does not serve %s %s", o.GetAPIVersion(), o.GetKind())
	}
	if k.Namespaced && o.GetNamespace() == "" {
		return kind{}, nil, fmt.Errorf("it has no namespace, unlike other objects of its kind; add one, or add the CRD of %s", o.GetKind())
	}
	return k, c.dynamic.Resource(k.Resource()).Namespace(o.GetNamespace()), nil
}
