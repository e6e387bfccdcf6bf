// Package live reads a real cluster through a connection that cannot write.
package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// ErrNotServed says that the cluster lacks a kind.
var ErrNotServed = errors.New("the cluster does not serve")

// Options choose a cluster and an identity, as kubectl's flags do.
type Options struct{ Kubeconfig, Context, As string }

// A Cluster is a memcluster.Origin.
type Cluster struct {
	typed   kubernetes.Interface
	dynamic dynamic.Interface
}

// Connect loads the kubeconfig as kubectl does, and sends nothing yet.
func Connect(options Options) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	rules.MigrationRules = nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster is configured; give --kubeconfig or set KUBECONFIG")
	case err != nil && strings.Contains(err.Error(), "error loading config file"):
		return nil, errors.New("the kubeconfig cannot be read or parsed") // the parser's error can quote a token
	case err != nil:
		return nil, err
	}
	if options.As != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: options.As}
	}
	config.QPS = 50
	config.Burst = 100
	config.Timeout = time.Minute
	config.WarningHandler = rest.NoWarnings{}
	return New(config)
}

// New makes config read-only, and returns the cluster that it names.
func New(config *rest.Config) (_ *Cluster, err error) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	c := &Cluster{}
	if c.typed, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	c.dynamic, err = dynamic.NewForConfig(config)
	return c, err
}

type readOnly struct{ next http.RoundTripper }

// RoundTrip also lets through the question "may I?", which is a POST that stores nothing.
func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews") {
		return nil, fmt.Errorf("refusing to %s on a read-only connection", request.Method)
	}
	return r.next.RoundTrip(request)
}

// Kind resolves a kind through discovery.
func (c *Cluster) Kind(apiVersion, name string) (memcluster.Kind, error) {
	return c.find(apiVersion, name, func(kind memcluster.Kind) bool { return kind.Matches(apiVersion, name) })
}

// KindInGroup is Kind for the preferred version of a group.
func (c *Cluster) KindInGroup(group, name string) (memcluster.Kind, error) {
	return c.find("", name, func(kind memcluster.Kind) bool { return kind.MatchesInGroup(group, name) })
}

func (c *Cluster) find(apiVersion, name string, matches func(memcluster.Kind) bool) (memcluster.Kind, error) {
	lists, err := c.resourceLists(apiVersion)
	if err != nil && !apierrors.IsNotFound(err) && !discovery.IsGroupDiscoveryFailedError(err) {
		return memcluster.Kind{}, err
	}
	for _, list := range lists {
		for _, kind := range KindsIn(list) {
			if !matches(kind) {
				continue
			}
			if apiVersion == "" { // the list of preferred versions has no subresources
				return c.Kind(list.GroupVersion, name)
			}
			return kind, nil
		}
	}
	return memcluster.Kind{}, fmt.Errorf("%w %s", ErrNotServed, strings.TrimSpace(apiVersion+" "+name))
}

// KindsIn returns the kinds that discovery lists for one version of a group.
func KindsIn(list *metav1.APIResourceList) (kinds []memcluster.Kind) {
	version, _ := schema.ParseGroupVersion(list.GroupVersion)
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		resource.Group = version.Group
		resource.Version = version.Version
		hasStatus := slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Name+"/status" })
		kinds = append(kinds, memcluster.Served(resource, hasStatus))
	}
	return kinds
}

func (c *Cluster) resourceLists(apiVersion string) ([]*metav1.APIResourceList, error) {
	if apiVersion == "" {
		return c.typed.Discovery().ServerPreferredResources()
	}
	list, err := c.typed.Discovery().ServerResourcesForGroupVersion(apiVersion)
	if err != nil {
		return nil, err
	}
	return []*metav1.APIResourceList{list}, nil
}

// List leaves out managedFields.
func (c *Cluster) List(ctx context.Context, kind memcluster.Kind, namespace string, options metav1.ListOptions) (objects []memcluster.Object, err error) {
	err = EachObject(ctx, c.dynamic.Resource(kind.Resource()).Namespace(namespace), options, func(o memcluster.Object) {
		o.SetManagedFields(nil)
		objects = append(objects, o)
	})
	return objects, err
}

// EachObject reads in pages, to spare the API server. An object that visit keeps does not keep its page in memory.
func EachObject(ctx context.Context, client dynamic.ResourceInterface, options metav1.ListOptions, visit func(memcluster.Object)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	pages.PageBufferSize = 1 // a waiting page still has its managedFields
	return pages.EachListItemWithAlloc(ctx, options, func(item runtime.Object) error {
		visit(item.(memcluster.Object))
		return nil
	})
}

// Get returns nil for an object that does not exist.
func (c *Cluster) Get(ctx context.Context, kind memcluster.Kind, namespace, name string) (memcluster.Object, error) {
	o, err := c.dynamic.Resource(kind.Resource()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return o, err
}

// May asks whether this connection's user is allowed a request. An empty namespace or name means all.
func (c *Cluster) May(ctx context.Context, verb string, kind memcluster.Kind, subresource, namespace, name string) (bool, error) {
	review, err := c.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: kind.Group, Resource: kind.Name, Subresource: subresource, Namespace: namespace, Name: name,
		}},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
