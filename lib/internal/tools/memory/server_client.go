package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A client is for the operator's patcher. It has only the methods that the patcher calls.
type client struct {
	kubernetes.Interface
	server *server
}

func (c client) Dynamic() dynamic.Interface { return c }

func (c client) GroupVersionResource(apiVersion, name string) (schema.GroupVersionResource, error) {
	kind, err := c.server.state.Kinds.Resolve(apiVersion, name)
	return kind.Resource(), err
}

func (c client) Resource(address schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	kind, _ := c.server.state.Kinds.Find(func(kind kube.Kind) bool { return kind.Resource() == address })
	return resource{server: c.server, kind: kind}
}

type resource struct {
	dynamic.ResourceInterface
	server    *server
	kind      kube.Kind
	namespace string
}

func (r resource) Namespace(namespace string) dynamic.ResourceInterface {
	r.namespace = namespace
	return r
}

func (r resource) existing(ctx context.Context, name string) (kube.Object, error) {
	o, err := r.server.state.Get(ctx, r.kind, r.namespace, name)
	r.server.ids.note(o)
	if o == nil && err == nil {
		err = apierrors.NewNotFound(r.kind.Resource().GroupResource(), name)
	}
	return o, err
}

func (r resource) Get(ctx context.Context, name string, _ metav1.GetOptions, _ ...string) (kube.Object, error) {
	o, err := r.existing(ctx, name)
	if err == nil {
		o, err = r.server.inVersion(o, r.kind, r.kind.Version)
	}
	return o.DeepCopy(), err
}

func (r resource) Create(ctx context.Context, o kube.Object, _ metav1.CreateOptions, _ ...string) (kube.Object, error) {
	if !r.kind.Guessed && r.kind.Namespaced != (r.namespace != "") {
		return nil, fmt.Errorf("a %s must have a namespace exactly if its kind is namespaced", r.kind.Kind)
	}
	next, err := kube.Decode(o.MarshalJSON())
	if err != nil {
		return nil, err
	}
	if err := r.kind.Normalize(next); err != nil {
		return nil, err
	}
	// As on an API server, webhooks hear of a name that is taken too.
	if next, err = r.server.review(r.request("CREATE", next, nil), r.kind.Version, r.server.name); err != nil {
		return nil, err
	}
	taken, err := r.server.state.Get(ctx, r.kind, r.namespace, next.GetName())
	if err != nil {
		return nil, err
	}
	if taken != nil {
		return nil, apierrors.NewAlreadyExists(r.kind.Resource().GroupResource(), next.GetName())
	}
	if r.kind.HasStatus && r.kind.Kind != "Node" { // a Node alone may be created with its status
		delete(next.Object, "status")
	}
	r.kind.DropEmptied(next, nil)
	next.SetUID(r.server.ids.next())
	r.server.stampCreation(next, r.server.now())
	if r.server.countsGenerations(next) {
		next.SetGeneration(1)
	}
	r.server.store(kube.KeyOf(next), next)
	if r.kind.Kind == kube.CRDKind {
		kinds := &r.server.state.Kinds
		kinds.Defined = append(kube.KindsOfCRD(next), kinds.Defined...)
	}
	return next.DeepCopy(), nil
}

func (s *server) name(o kube.Object) error {
	if o.GetName() == "" && o.GetGenerateName() != "" {
		s.generatedNames++
		o.SetName(fmt.Sprintf("%s%05d", o.GetGenerateName(), s.generatedNames))
	}
	if o.GetName() == "" {
		return errors.New("metadata.name is missing")
	}
	return nil
}

func (r resource) request(operation string, o, old kube.Object) request {
	return request{operation: operation, kind: r.kind, object: o, old: old, fromOperator: true}
}

func (r resource) Update(ctx context.Context, o kube.Object, _ metav1.UpdateOptions, subresources ...string) (kube.Object, error) {
	return r.write(ctx, o.GetName(), subresources, func(kube.Object) ([]byte, error) { return o.MarshalJSON() })
}

func (r resource) Patch(ctx context.Context, name string, patchType types.PatchType, patch []byte, _ metav1.PatchOptions, subresources ...string) (kube.Object, error) {
	return r.write(ctx, name, subresources, func(current kube.Object) ([]byte, error) {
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

func (r resource) write(ctx context.Context, name string, subresources []string, edit func(current kube.Object) ([]byte, error)) (kube.Object, error) {
	stored, err := r.existing(ctx, name)
	if err != nil {
		return nil, err
	}
	current, err := r.server.inVersion(stored, r.kind, r.kind.Version)
	if err != nil {
		return nil, err
	}
	asked, err := kube.Decode(edit(current))
	if err != nil {
		return nil, err
	}
	subresource := strings.Trim(strings.Join(subresources, "/"), "/")
	next, dropped, err := r.accept(subresource, current, asked)
	if err != nil {
		return nil, err
	}
	keepsStatus := subresource == "" && r.kind.HasStatus
	if err := r.kind.Normalize(next); err != nil {
		return nil, err
	}
	if kube.KeyOf(next) != kube.KeyOf(current) {
		return nil, errors.New("an object's kind, namespace and name cannot change")
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"} {
		copyField(next, current, "metadata", field)
	}
	r.kind.DropEmptied(next, current)
	if status, has := current.Object["status"]; has && keepsStatus {
		next.Object["status"] = status
	}
	if dropped != nil {
		dropped.whole = !dropped.uncertain && sameJSON(current.Object, next.Object)
		r.server.drops = append(r.server.drops, *dropped)
	}
	update := r.request("UPDATE", next, current)
	update.subresource = subresource
	next, err = r.server.update(update, stored)
	return next.DeepCopy(), err
}

// update takes a request through webhooks and validation, and returns what it has stored.
func (s *server) update(r request, stored kube.Object) (kube.Object, error) {
	next, err := s.review(r, stored.GroupVersionKind().Version, asItIs)
	if err != nil {
		return nil, err
	}
	if err := checkImmutable(r.kind, next, stored); err != nil {
		return nil, err
	}
	countGeneration(r.kind, next, stored)
	s.storeUnlessFinalized(next)
	return next, nil
}

func (r resource) Delete(ctx context.Context, name string, options metav1.DeleteOptions, _ ...string) error {
	current, err := r.existing(ctx, name)
	if err != nil {
		return err
	}
	return r.server.requestDeletion(r.request("DELETE", nil, current), options.PropagationPolicy)
}

func (s *server) storeUnlessFinalized(next kube.Object) {
	key := kube.KeyOf(next)
	if next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0 {
		next = nil
	}
	s.store(key, next)
}

func copyField(to, from kube.Object, keys ...string) {
	if value, found, _ := unstructured.NestedFieldNoCopy(from.Object, keys...); found {
		_ = unstructured.SetNestedField(to.Object, value, keys...) // both have an object at every parent
	} else {
		unstructured.RemoveNestedField(to.Object, keys...)
	}
}
