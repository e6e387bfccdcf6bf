package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/flant/shell-operator/pkg/app"
	"github.com/itchyny/gojq"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/jq"
)

// maxTurnWait is short, since the write that is waited for may be held by a slow webhook.
const maxTurnWait = 100 * time.Millisecond

// jqPatch has the outcome of the stock operator's: read, filter, update if changed, and repeat at a conflict.
// It first tries a cached copy, and believes only the server: an update that is taken was made from the
// current object, and anything else is decided on a fresh one.
func (w *writer) jqPatch(op *operation) error {
	filter := jq.Compile(op.JQFilter)
	defer w.awaitTurn(op.key())()

	var refusal error
	fields, writtenAfter := w.cache.get(op.key())
	cached := unstructured.Unstructured{Object: fields}
	if fields != nil {
		changed, err := change(filter, fields)
		switch {
		case err != nil:
		case changed == nil && writtenAfter.After(op.dueSince):
			return nil // the server has had this very version since the patch became due, so a read could have given it
		case changed != nil && hasSameVersion(changed, &cached):
			refusal = w.update(op, changed)
			if !isRefusal(refusal) {
				return refusal // after a timeout the write may have been made, and a filter must not be applied twice
			}
		}
	}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := w.read(op)
		if err != nil {
			return err
		}
		if refusal != nil && !apierrors.IsConflict(refusal) && hasSameVersion(live, &cached) {
			return refusal
		}
		changed, err := change(filter, live.Object)
		if err != nil || changed == nil {
			return err
		}
		return w.update(op, changed)
	})
	if op.IgnoreMissingObject && op.isMissing {
		return nil
	}
	return err
}

// awaitTurn keeps two hooks from patching one object at the same moment, which would cost one of them a conflict.
func (w *writer) awaitTurn(key objectKey) (done func()) {
	mine := make(chan struct{})
	if earlier, isBusy := w.turns.Swap(key, mine); isBusy {
		select {
		case <-earlier.(chan struct{}):
		case <-time.After(maxTurnWait):
		}
	}
	return func() {
		w.turns.CompareAndDelete(key, mine)
		close(mine)
	}
}

// hasSameVersion is false for a filter that drops the resourceVersion, whose update the server would take from any copy.
func hasSameVersion(a, b *unstructured.Unstructured) bool {
	return a.GetResourceVersion() != "" && a.GetResourceVersion() == b.GetResourceVersion() && a.GetUID() == b.GetUID() && a.GetName() == b.GetName()
}

// isRefusal reports whether the server has certainly not made a write.
func isRefusal(err error) bool {
	status, isAnswer := errors.AsType[*apierrors.StatusError](err)
	return isAnswer && status.ErrStatus.Code < http.StatusInternalServerError
}

// change returns nil if the filter leaves the object as it is.
func change(filter jq.Filter, object map[string]any) (*unstructured.Unstructured, error) {
	result, err := runFilter(filter, object)
	if err != nil {
		return nil, fmt.Errorf("failed to apply jqFilter: %w", err)
	}
	if text, _ := result.(string); strings.HasPrefix(text, protocol.Refused) {
		return nil, errors.New(text)
	}
	fields, _ := result.(map[string]any)
	changed := &unstructured.Unstructured{Object: fields}
	if changed.GetKind() == "" {
		return nil, errors.New("failed to convert filterResult: it is not a Kubernetes object")
	}
	if gojq.Compare(object, result) == 0 {
		return nil, nil
	}
	// The server keeps its own managedFields if an update has none, and is then spared a third of the parsing.
	before, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "managedFields")
	if after, _, _ := unstructured.NestedFieldNoCopy(fields, "metadata", "managedFields"); gojq.Compare(before, after) == 0 {
		unstructured.RemoveNestedField(fields, "metadata", "managedFields")
	}
	return changed, nil
}

func (w *writer) read(op *operation) (*unstructured.Unstructured, error) {
	answer, err := send(w.rest.Get(), op, op.Name)
	op.isMissing = apierrors.IsNotFound(err)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, numbers.Unmarshal(answer, &object.Object)
}

func (w *writer) update(op *operation, object *unstructured.Unstructured) error {
	body, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	request := w.rest.Put().Param("fieldManager", app.KubeClientFieldManager).Body(body).Suffix(op.Subresource)
	began := time.Now()
	answer, err := send(request, op, object.GetName())
	if err == nil && object.GetName() == op.Name {
		w.cache.wrote(op.key(), answer, began)
	}
	return err
}

// send leaves the answer as it is, since that of most updates is never read.
func send(request *rest.Request, op *operation, name string) ([]byte, error) {
	root := "/apis"
	if op.resource.Group == "" {
		root = "/api"
	}
	result := request.AbsPath(path.Join(root, op.resource.Group, op.resource.Version)).
		NamespaceIfScoped(op.Namespace, op.Namespace != "").Resource(op.resource.Name).Name(name).Do(context.Background())
	answer, _ := result.Raw() // Error has the server's own words
	return answer, result.Error()
}
