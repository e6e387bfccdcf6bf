package testcluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
)

// A leftover is an object that a test has made.
type leftover struct {
	resource schema.GroupVersionResource
	*unstructured.Unstructured
}

// empty deletes all that a test has made, and returns once the server shows none of it. It fails for a server
// that this would not make as good as new.
func (s *server) empty() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		leftovers, err := s.leftovers(ctx)
		if err != nil || len(leftovers) == 0 {
			return err
		}
		// Each waits for a pass without the kinds before it: a Namespace or a CRD would keep its objects out of reach.
		first := slices.MinFunc(leftovers, func(a, b leftover) int { return cmp.Compare(a.turn(), b.turn()) }).turn()
		for _, l := range leftovers {
			if l.turn() != first {
				continue
			}
			if err := s.remove(ctx, l); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
}

func (l leftover) turn() int {
	if l.GetKind() == "Namespace" || l.GetKind() == "CustomResourceDefinition" {
		return 1
	}
	return 0
}

func (s *server) leftovers(ctx context.Context) (leftovers []leftover, _ error) {
	client, err := discovery.NewDiscoveryClientForConfig(s.config)
	if err != nil {
		return nil, err
	}
	lists, err := client.ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return nil, err
	}
	for resource := range resources {
		list, err := s.client.Resource(resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue // its CRD has just gone
		}
		if err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			managers := o.GetManagedFields()
			others := slices.DeleteFunc(slices.Clone(managers), isAPIServer)
			switch {
			case len(managers) > 0 && len(others) == 0:
			case len(others) < len(managers) && o.GetKind() != "CustomResourceDefinition":
				return nil, fmt.Errorf("the server's own %s %s has been changed", o.GetKind(), o.GetName())
			case resource.Group == admissionv1.GroupName:
				return nil, fmt.Errorf("a %s stays in force for a while after its deletion", o.GetKind())
			default:
				leftovers = append(leftovers, leftover{resource, &o})
			}
		}
	}
	return leftovers, nil
}

func isAPIServer(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == "kube-apiserver" || entry.Manager == "kubernetes-service-cidr-controller" || strings.HasPrefix(entry.Manager, "api-priority-and-fairness-")
}

// remove does what the owners of finalizers, a kubelet and the controller of Namespaces would do.
func (s *server) remove(ctx context.Context, l leftover) error {
	client := s.client.Resource(l.resource).Namespace(l.GetNamespace())
	if len(l.GetFinalizers()) > 0 && l.GetKind() != "CustomResourceDefinition" {
		if _, err := client.Patch(ctx, l.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := client.Delete(ctx, l.GetName(), options); err != nil || l.GetKind() != "Namespace" {
		return err
	}
	terminating, err := client.Get(ctx, l.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	delete(terminating.Object, "spec")
	_, err = client.Update(ctx, terminating, metav1.UpdateOptions{}, "finalize")
	return err
}
