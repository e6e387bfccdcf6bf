package testcluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
)

const namespaces, definitions = "namespaces", "customresourcedefinitions"

// A leftover is an object that a test has made.
type leftover struct {
	resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func (l leftover) isAdmission() bool { return l.resource.Group == admissionv1.GroupName }

// turn puts first what could refuse the other deletions, and last what would take other objects out of reach.
func (l leftover) turn() int {
	switch {
	case l.isAdmission():
		return 0
	case l.resource.Resource == namespaces || l.resource.Resource == definitions:
		return 2
	}
	return 1
}

// empty deletes all that a test has made, once its programs have ended, and returns when the server shows none of it.
// It fails for a server that this would not make as good as new.
func (s *server) empty() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client := discovery.NewDiscoveryClientForConfigOrDie(s.config)
	leftovers, err := s.leftovers(ctx, client)
	if err != nil {
		return err
	}
	slices.SortFunc(leftovers, func(a, b leftover) int { return cmp.Compare(a.turn(), b.turn()) })
	for i, l := range leftovers {
		if err := s.remove(ctx, l); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if l.isAdmission() && (i+1 == len(leftovers) || !leftovers[i+1].isAdmission()) {
			if err := s.awaitAdmission(ctx); err != nil {
				return err
			}
		}
	}
	for _, l := range leftovers {
		if l.resource.Resource != definitions {
			continue
		}
		// A CRD goes in the background, and discovery follows later.
		err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			if _, err := s.client.Resource(l.resource).Get(ctx, l.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return false, err
			}
			resources, err := deletableResources(client)
			return err == nil && !slices.ContainsFunc(resources, func(r schema.GroupVersionResource) bool { return r.GroupResource().String() == l.Name }), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func deletableResources(client discovery.DiscoveryInterface) ([]schema.GroupVersionResource, error) {
	lists, err := client.ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	return slices.Collect(maps.Keys(resources)), err
}

func (s *server) leftovers(ctx context.Context, client discovery.DiscoveryInterface) (leftovers []leftover, _ error) {
	resources, err := deletableResources(client)
	if err != nil {
		return nil, err
	}
	lister := metadata.NewForConfigOrDie(s.config)
	for _, resource := range resources {
		list, err := lister.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			others := slices.DeleteFunc(slices.Clone(o.ManagedFields), isAPIServer)
			switch {
			case len(o.ManagedFields) > 0 && len(others) == 0:
			case len(others) < len(o.ManagedFields) && resource.Resource != definitions:
				return nil, fmt.Errorf("the server's own %s/%s has been changed", resource.Resource, o.Name)
			default:
				leftovers = append(leftovers, leftover{resource, o.ObjectMeta})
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
	client := s.client.Resource(l.resource).Namespace(l.Namespace)
	if len(l.Finalizers) > 0 && l.resource.Resource != definitions {
		if _, err := client.Patch(ctx, l.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := client.Delete(ctx, l.Name, options); err != nil || l.resource.Resource != namespaces {
		return err
	}
	terminating, err := client.Get(ctx, l.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	delete(terminating.Object, "spec")
	_, err = client.Update(ctx, terminating, metav1.UpdateOptions{}, "finalize")
	return err
}
