package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"
)

// ConnectOptions choose a cluster and an identity, as kubectl's flags do.
type ConnectOptions struct{ Kubeconfig, Context, As string }

// Live reads a real cluster.
type Live struct {
	Kinds Resolver

	typed   kubernetes.Interface
	dynamic dynamic.Interface
	// unrestricted is only for Exec.
	unrestricted *rest.Config
	// skew is how far the server's clock is ahead.
	skew atomic.Int64
}

// ErrNoCluster means that there is no kubeconfig, or an empty one.
var ErrNoCluster = errors.New("no cluster is configured; give --kubeconfig or set KUBECONFIG")

// Connect loads the kubeconfig as kubectl does, and sends nothing yet.
func Connect(options ConnectOptions) (*Live, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	rules.MigrationRules = nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, ErrNoCluster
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
	return NewLive(config)
}

// NewLive returns a connection that cannot write.
func NewLive(config *rest.Config) (_ *Live, err error) {
	l := &Live{unrestricted: config}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{l, next} })
	if l.typed, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	l.Kinds.discovery = l.typed.Discovery()
	l.dynamic, err = dynamic.NewForConfig(config)
	return l, err
}

// Now is the server's time, to the second, as of its last answer. This machine's clock may be wrong.
func (l *Live) Now() time.Time { return time.Now().Add(time.Duration(l.skew.Load())) }

type readOnly struct {
	live *Live
	next http.RoundTripper
}

// RoundTrip also lets through the question "may I?", which is a POST that stores nothing.
func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews") {
		return nil, fmt.Errorf("refusing to %s on a read-only connection", request.Method)
	}
	response, err := r.next.RoundTrip(request)
	if err == nil {
		if now, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			r.live.skew.Store(int64(time.Until(now)))
		}
	}
	return response, err
}

// List leaves out managedFields.
func (l *Live) List(ctx context.Context, kind Kind, namespace string, options metav1.ListOptions) (objects []Object, err error) {
	err = EachObject(ctx, l.dynamic.Resource(kind.Resource()).Namespace(namespace), options, func(o Object) {
		o.SetManagedFields(nil)
		objects = append(objects, o)
	})
	return objects, err
}

// ListAs lists a built-in kind as its Go type.
func ListAs[T any](ctx context.Context, cluster *Live, apiVersion, kindName, namespace, labelSelector string) ([]T, error) {
	kind, _ := BuiltIn(apiVersion, kindName)
	objects, err := cluster.List(ctx, kind, namespace, metav1.ListOptions{LabelSelector: labelSelector})
	if err != nil {
		return nil, err
	}
	typed := make([]T, len(objects))
	for i, o := range objects {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed[i]); err != nil {
			return nil, err
		}
	}
	return typed, nil
}

// GetAs reads an object of a built-in kind into its Go type, which stays as it is if there is none.
func (l *Live) GetAs(ctx context.Context, apiVersion, kindName, namespace, name string, typed any) (found bool, _ error) {
	kind, _ := BuiltIn(apiVersion, kindName)
	o, err := l.Get(ctx, kind, namespace, name)
	if err != nil || o == nil {
		return false, err
	}
	return true, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed)
}

// EachObject reads in pages, to spare the API server. An object that visit keeps does not keep its page in memory.
func EachObject(ctx context.Context, client dynamic.ResourceInterface, options metav1.ListOptions, visit func(Object)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	pages.PageBufferSize = 1 // a waiting page still has its managedFields
	return pages.EachListItemWithAlloc(ctx, options, func(item runtime.Object) error {
		visit(item.(Object))
		return nil
	})
}

// Get returns nil for an object that does not exist.
func (l *Live) Get(ctx context.Context, kind Kind, namespace, name string) (Object, error) {
	o, err := l.dynamic.Resource(kind.Resource()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return o, err
}

// May asks whether this connection's user is allowed a request. An empty namespace or name means all.
func (l *Live) May(ctx context.Context, verb string, kind Kind, subresource, namespace, name string) (bool, error) {
	review, err := l.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: kind.Group, Resource: kind.Name, Subresource: subresource, Namespace: namespace, Name: name,
		}},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
