package operator

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	kubeclient "github.com/flant/kube-client/client"
	"github.com/flant/shell-operator/pkg/app"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/operator/watch"
)

// A target is what a request goes to.
type target struct {
	resource schema.GroupVersionResource
	types.NamespacedName
	subresource string
}

func (t target) key() objectKey { return objectKey{t.resource.GroupResource(), t.NamespacedName} }

func (op *operation) target() target {
	return target{resourceOf(op.resource), op.key().NamespacedName, op.Subresource}
}

// send returns the server's answer. That of a write goes to the watches too.
func (b *batch) send(method string, to target, prepare func(*rest.Request)) (string, error) {
	request := watch.At(b.server.Verb(method), to.resource, to.Namespace).Suffix(to.subresource)
	if method != http.MethodPost {
		request.Name(to.Name)
	}
	if method != http.MethodGet && method != http.MethodDelete {
		request.Param("fieldManager", app.KubeClientFieldManager)
	}
	prepare(request)
	laterDeletion := b.deletions[to.key()]
	wasUnchanged := laterDeletion != nil && laterDeletion.isUnchanged()
	result := request.Do(b.ctx)
	if err := result.Error(); err != nil {
		return "", err
	}
	body, _ := result.Raw()
	answer := string(body)
	if method == http.MethodGet {
		return answer, nil
	}
	b.watches.NoteWrite(b.ctx, b.server, to.resource.GroupResource(), to.Namespace, answer, method == http.MethodDelete)
	if laterDeletion != nil {
		laterDeletion.noteOwnWrite(method, wasUnchanged)
	}
	return answer, nil
}

// patcherClient leads the requests of shell-operator's patcher through the batch of an operation.
type patcherClient struct {
	*kubeclient.Client
	op *operation
}

func (c patcherClient) Dynamic() dynamic.Interface { return c }

func (c patcherClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return patcherResource{op: c.op, batch: c.op.batch, to: target{resource: resource}}
}

// A patcherResource has the methods that the patcher calls. The patcher's own contexts never end, and its options are the defaults.
type patcherResource struct {
	dynamic.ResourceInterface
	op    *operation
	batch *batch
	to    target
}

func (r patcherResource) Namespace(namespace string) dynamic.ResourceInterface {
	r.to.Namespace = namespace
	return r
}

func (r patcherResource) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	r.to.Name = name
	answer, err := r.batch.send(http.MethodGet, r.to, func(*rest.Request) {})
	if err != nil {
		return nil, err
	}
	r.op.fetched = answer
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON([]byte(answer))
}

func (r patcherResource) Create(_ context.Context, object *unstructured.Unstructured, _ metav1.CreateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return nil, r.sendObject(http.MethodPost, object)
}

func (r patcherResource) Update(_ context.Context, object *unstructured.Unstructured, _ metav1.UpdateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return nil, r.sendObject(http.MethodPut, object)
}

func (r patcherResource) sendObject(method string, object *unstructured.Unstructured) error {
	r.to.Name = object.GetName()
	body, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	answer, err := r.batch.send(method, r.to, withBody("application/json", body))
	switch {
	case err != nil:
	case method == http.MethodPost: // the server's defaults would crowd out what the hook has set
		r.to.Name = gjson.Get(answer, "metadata.name").Str
		r.op.noteUpdate(r.to, "", string(body))
	default:
		r.op.noteUpdate(r.to, r.op.fetched, answer)
	}
	r.op.fetched = ""
	return err
}

func (r patcherResource) Patch(_ context.Context, name string, patchType types.PatchType, patch []byte, _ metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error) {
	r.to.Name = name
	r.to.subresource = strings.Join(subresource, "/")
	cached := r.batch.cached(r.to)
	answer, err := r.batch.send(http.MethodPatch, r.to, withBody(string(patchType), patch))
	if err == nil {
		r.op.notePatch(r.to, cached, string(patch), answer)
	}
	return nil, err
}

func (r patcherResource) Delete(_ context.Context, name string, options metav1.DeleteOptions, _ ...string) error {
	r.to.Name = name
	err := r.batch.delete(r.to, options)
	if err == nil {
		r.op.noteUpdate(r.to, "", "")
	}
	return err
}

func withBody(contentType string, body []byte) func(*rest.Request) {
	return func(request *rest.Request) { request.SetHeader("Content-Type", contentType).Body(body) }
}
