package operator

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// maxTurnWait is short, since the write that is waited for may be held by a slow webhook.
const maxTurnWait = 100 * time.Millisecond

const filterFailure = "failed to apply jqFilter: "

// jqPatch has the outcome of the stock operator's: read, filter, update if changed, and repeat at a conflict.
// It first tries the watches' copy, and believes only the server: an update that is taken was made from the
// current object, and anything else is decided on a fresh one.
func (b *batch) jqPatch(op *operation) error {
	defer b.awaitTurn(op.key())()
	if isSettled, err := b.patchJointly(op); isSettled {
		return err
	}
	var refusal error
	cached := b.cached(op.target())
	if changed := op.changeOfCopy(cached); changed != "" {
		refusal = op.update(cached, changed)
		if !isRefusal(refusal) {
			return refusal // after a timeout the write may have been made, and a filter must not be applied twice
		}
	}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := b.read(op)
		if err != nil {
			return err
		}
		if refusal != nil && !apierrors.IsConflict(refusal) && hasSameVersion(live, cached) {
			return refusal
		}
		changed, err := op.change(live)
		if err != nil || changed == live {
			return err
		}
		return op.update(live, changed)
	})
	if op.IgnoreMissingObject && op.isMissing {
		return nil
	}
	return err
}

func (b *batch) cached(object target) string {
	return b.watches.Newest(object.resource, object.NamespacedName)
}

// awaitTurn keeps two hooks from patching one object at the same moment, which would cost one of them a conflict.
func (w *writer) awaitTurn(key objectKey) (done func()) {
	mine := make(chan struct{})
	if earlier, isBusy := w.turns.Swap(key, mine); isBusy {
		awaitWithin(earlier.(chan struct{}), maxTurnWait)
	}
	return func() {
		w.turns.CompareAndDelete(key, mine)
		close(mine)
	}
}

func awaitWithin(event <-chan struct{}, limit time.Duration) (hasCome bool) {
	select {
	case <-event:
		return true
	case <-time.After(limit):
		return false
	}
}

// hasSameVersion is false for a filter that drops the resourceVersion, whose update the server would take from any copy.
func hasSameVersion(a, b string) bool {
	for _, path := range []string{"metadata.resourceVersion", "metadata.uid", "metadata.name"} {
		if value := gjson.Get(a, path).Str; value == "" || value != gjson.Get(b, path).Str {
			return false
		}
	}
	return true
}

// isRefusal reports whether the server has certainly not made a write.
func isRefusal(err error) bool {
	status, isAnswer := errors.AsType[*apierrors.StatusError](err)
	return isAnswer && status.ErrStatus.Code < http.StatusInternalServerError
}

// change returns the object as it is if the filter changes nothing.
func (op *operation) change(object string) (string, error) {
	changed, err := op.batch.filters.Compile(op.JQFilter).Patch(object)
	if err != nil {
		return "", fmt.Errorf(filterFailure+"%w", err)
	}
	result := gjson.Parse(changed)
	if strings.HasPrefix(result.Str, protocol.Refused) {
		return "", errors.New(result.Str)
	}
	if !result.IsObject() || result.Get("kind").Str == "" {
		return "", errors.New("failed to convert filterResult: it is not a Kubernetes object")
	}
	return changed, nil
}

// changeOfCopy is empty unless the filter changes an object that may be out of date, so that the server would refuse the result if it is.
func (op *operation) changeOfCopy(object string) string {
	if object == "" {
		return ""
	}
	changed, err := op.change(object)
	if err != nil || changed == object || !hasSameVersion(changed, object) {
		return ""
	}
	return changed
}

func (b *batch) read(op *operation) (string, error) {
	from := op.target()
	from.subresource = ""
	object, err := b.send(http.MethodGet, from, func(*rest.Request) {})
	op.isMissing = apierrors.IsNotFound(err)
	if err == nil && (!gjson.Valid(object) || !gjson.Parse(object).IsObject()) {
		return "", errors.New("the server's answer is no object")
	}
	return object, err
}

func (op *operation) update(before, after string) error {
	answer, err := op.batch.update(op.target(), before, after)
	if err == nil {
		op.noteUpdate(op.target(), before, answer)
	}
	return err
}

func (b *batch) update(to target, before, after string) (answer string, _ error) {
	// The server keeps its own managedFields if an update has none, and is then spared a third of the parsing.
	const managedFields = "metadata.managedFields"
	body := make([]byte, 0, len(after))
	if kept := gjson.Get(after, managedFields); kept.Index > 0 && kept.Raw == gjson.Get(before, managedFields).Raw {
		body = append(append(append(body, after[:kept.Index]...), "null"...), after[kept.Index+len(kept.Raw):]...)
	} else {
		body = append(body, after...)
	}
	to.Name = gjson.Get(after, "metadata.name").Str
	return b.send(http.MethodPut, to, withBody("application/json", body))
}
