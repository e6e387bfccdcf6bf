package memcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
)

// Client returns the client for the operator's patcher. It has only the methods that the patcher calls.
func (c *Cluster) Client() objectpatch.KubeClient { return client{cluster: c} }

type client struct {
	kubernetes.Interface
	cluster *Cluster
}

func (c client) Dynamic() dynamic.Interface { return c }

func (c client) GroupVersionResource(apiVersion, name string) (schema.GroupVersionResource, error) {
	kind, err := c.cluster.Kind(apiVersion, name)
	return kind.Resource(), err
}

func (c client) Resource(address schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	i := slices.IndexFunc(c.cluster.kinds, func(kind Kind) bool { return kind.Resource() == address })
	return resource{cluster: c.cluster, kind: c.cluster.kinds[i]}
}

type resource struct {
	dynamic.ResourceInterface
	cluster   *Cluster
	kind      Kind
	namespace string
}

func (r resource) Namespace(namespace string) dynamic.ResourceInterface {
	r.namespace = namespace
	return r
}

func (r resource) key(name string) Key {
	return Key{r.kind.GroupKind(), r.namespace, name}
}

func (r resource) existing(ctx context.Context, name string) (Object, error) {
	o, err := r.cluster.lookup(ctx, r.kind, r.key(name))
	if o == nil && err == nil {
		err = apierrors.NewNotFound(r.kind.Resource().GroupResource(), name)
	}
	return o, err
}

func (r resource) Get(ctx context.Context, name string, _ metav1.GetOptions, _ ...string) (Object, error) {
	o, err := r.existing(ctx, name)
	if err == nil {
		o, err = r.cluster.InVersion(o, r.kind, r.kind.Version)
	}
	return o.DeepCopy(), err
}

func (r resource) Create(ctx context.Context, o Object, _ metav1.CreateOptions, _ ...string) (Object, error) {
	if !r.kind.guessed && r.kind.Namespaced != (r.namespace != "") {
		return nil, fmt.Errorf("a %s must have a namespace exactly if its kind is namespaced", r.kind.Kind)
	}
	next, err := viaJSON(o.MarshalJSON())
	if err != nil {
		return nil, err
	}
	if err := admit(r.kind, next); err != nil {
		return nil, err
	}
	// As on an API server, webhooks hear of a name that is taken too.
	if next, err = r.cluster.review(r.request("CREATE", next, nil), r.kind.Version, r.cluster.name); err != nil {
		return nil, err
	}
	taken, err := r.cluster.lookup(ctx, r.kind, r.key(next.GetName()))
	if err != nil {
		return nil, err
	}
	if taken != nil {
		return nil, apierrors.NewAlreadyExists(r.kind.Resource().GroupResource(), next.GetName())
	}
	if r.kind.separateStatus && r.kind.Kind != "Node" { // a Node alone may be created with its status
		delete(next.Object, "status")
	}
	dropEmptied(r.kind, next, nil)
	next.SetUID(r.cluster.ids.next())
	r.cluster.stampCreation(next, r.cluster.now())
	if r.cluster.countsGenerations(next) {
		next.SetGeneration(1)
	}
	r.cluster.store(r.key(next.GetName()), next)
	if r.kind.Kind == "CustomResourceDefinition" {
		r.cluster.kinds = append(KindsOfCRD(next), r.cluster.kinds...)
	}
	return next.DeepCopy(), nil
}

func (c *Cluster) name(o Object) error {
	if o.GetName() == "" && o.GetGenerateName() != "" {
		c.generatedNames++
		o.SetName(fmt.Sprintf("%s%05d", o.GetGenerateName(), c.generatedNames))
	}
	if o.GetName() == "" {
		return errors.New("metadata.name is missing")
	}
	return nil
}

func (r resource) request(operation string, o, old Object) Request {
	return Request{Operation: operation, Kind: r.kind, Object: o, Old: old, FromOperator: true}
}

func (r resource) Update(ctx context.Context, o Object, _ metav1.UpdateOptions, subresources ...string) (Object, error) {
	return r.write(ctx, o.GetName(), subresources, func(Object) ([]byte, error) { return o.MarshalJSON() })
}

func (r resource) Patch(ctx context.Context, name string, patchType types.PatchType, patch []byte, _ metav1.PatchOptions, subresources ...string) (Object, error) {
	return r.write(ctx, name, subresources, func(current Object) ([]byte, error) {
		document, err := current.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if patchType == types.MergePatchType {
			return jsonpatch.MergePatch(document, patch)
		}
		steps, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return nil, errors.New("a step of the JSON patch has an unknown op, or lacks a field") // the decoder's own error quotes its value
		}
		return steps.Apply(document)
	})
}

func (r resource) write(ctx context.Context, name string, subresources []string, edit func(current Object) ([]byte, error)) (Object, error) {
	stored, err := r.existing(ctx, name)
	if err != nil {
		return nil, err
	}
	current, err := r.cluster.InVersion(stored, r.kind, r.kind.Version)
	if err != nil {
		return nil, err
	}
	asked, err := viaJSON(edit(current))
	if err != nil {
		return nil, err
	}
	subresource := strings.Trim(strings.Join(subresources, "/"), "/")
	next, drop, err := r.accept(subresource, current, asked)
	if err != nil {
		return nil, err
	}
	keepsStatus := subresource == "" && r.kind.separateStatus
	if err := admit(r.kind, next); err != nil {
		return nil, err
	}
	if KeyOf(next) != KeyOf(current) {
		return nil, errors.New("an object's kind, namespace and name cannot change")
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"} {
		copyField(next, current, "metadata", field)
	}
	dropEmptied(r.kind, next, current)
	if status, has := current.Object["status"]; has && keepsStatus {
		next.Object["status"] = status
	}
	if drop != nil {
		drop.Whole = !drop.Uncertain && sameJSON(current.Object, next.Object)
		r.cluster.drops = append(r.cluster.drops, *drop)
	}
	request := r.request("UPDATE", next, current)
	request.Subresource = subresource
	next, err = r.cluster.update(request, stored)
	return next.DeepCopy(), err
}

// update takes a request through webhooks and validation, and returns what it has stored.
func (c *Cluster) update(request Request, stored Object) (Object, error) {
	next, err := c.review(request, stored.GroupVersionKind().Version, asItIs)
	if err != nil {
		return nil, err
	}
	if err := checkImmutable(request.Kind, next, stored); err != nil {
		return nil, err
	}
	countGeneration(request.Kind, next, stored)
	c.storeUnlessFinalized(next)
	return next, nil
}

func (r resource) Delete(ctx context.Context, name string, options metav1.DeleteOptions, _ ...string) error {
	current, err := r.existing(ctx, name)
	if err != nil {
		return err
	}
	if _, err := r.cluster.review(r.request("DELETE", nil, current), "", asItIs); err != nil {
		return err
	}
	if policy := options.PropagationPolicy; policy != nil && *policy == metav1.DeletePropagationOrphan {
		r.cluster.orphanChildren(current.GetUID())
	}
	r.cluster.Delete(r.key(name))
	return nil
}

func (c *Cluster) storeUnlessFinalized(next Object) {
	key := KeyOf(next)
	if next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0 {
		next = nil
	}
	c.store(key, next)
}

// viaJSON gives a written object the Go types of one that came over the wire.
func viaJSON(document []byte, err error) (Object, error) {
	o := &unstructured.Unstructured{}
	if err == nil && o.UnmarshalJSON(document) != nil {
		err = errors.New("the result is not a Kubernetes object") // the decoder's own error quotes all of it
	}
	return o, err
}

func copyField(to, from Object, keys ...string) {
	if value, found, _ := unstructured.NestedFieldNoCopy(from.Object, keys...); found {
		_ = unstructured.SetNestedField(to.Object, value, keys...) // both have an object at every parent
	} else {
		unstructured.RemoveNestedField(to.Object, keys...)
	}
}
