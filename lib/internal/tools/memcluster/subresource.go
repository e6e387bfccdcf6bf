package memcluster

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Drop is a change that an API server leaves out of a write, and says nothing about.
type Drop struct {
	Key Key
	// Cause names the part that is left out, and how to write it.
	Cause string
	// Whole is set if nothing is left of the write.
	Whole bool
	// Uncertain is set if the change was kept, because only the kind's CRD could tell.
	Uncertain bool
}

// TakeDrops returns the drops since the last call.
func (c *Cluster) TakeDrops() []Drop {
	drops := c.drops
	c.drops = nil
	return drops
}

// accept returns as much of asked as a write to the subresource takes. A write to the object itself
// comes back without a status that is kept apart, since the stored one needs no second check.
func (r resource) accept(subresource string, current, asked Object) (Object, *Drop, error) {
	isRequest := r.kind.Group == "certificates.k8s.io" && r.kind.Kind == "CertificateSigningRequest"
	switch {
	case subresource == "":
		return asked, r.dropStatus(current, asked), nil
	case subresource == "approval" && isRequest:
		next := current.DeepCopy()
		copyField(next, asked, "status", "conditions")
		return next, r.dropIfDifferent(next, asked, "the subresource approval takes only status.conditions"), nil
	case subresource == "status" && (r.kind.separateStatus || r.kind.guessed):
		next := current.DeepCopy()
		copyField(next, asked, "status")
		if isRequest && !sameJSON(verdicts(current), verdicts(asked)) {
			copyField(next, current, "status", "conditions")
			return next, &Drop{Key: KeyOf(current), Cause: "only the subresource approval takes the conditions Approved and Denied"}, nil
		}
		return next, r.dropIfDifferent(next, asked, "the subresource status takes no change outside status"), nil
	case subresource == "status":
		return nil, nil, apierrors.NewNotFound(r.kind.Resource().GroupResource(), current.GetName())
	}
	return nil, nil, fmt.Errorf("the in-memory cluster has no subresource %q", subresource)
}

func (r resource) dropStatus(current, asked Object) *Drop {
	changed := !sameJSON(current.Object["status"], asked.Object["status"])
	if r.kind.separateStatus {
		delete(asked.Object, "status")
	}
	if !changed || (!r.kind.separateStatus && !r.kind.guessed) {
		return nil
	}
	return &Drop{Key: KeyOf(current), Cause: "its status changes only through the subresource status", Uncertain: r.kind.guessed}
}

func (r resource) dropIfDifferent(next, asked Object, cause string) *Drop {
	copyField(asked, next, "metadata", "resourceVersion") // a precondition, not a change
	if r.kind.builtIn {
		copyField(asked, next, "metadata") // many built-in kinds take it through a subresource too
	}
	if sameJSON(next.Object, asked.Object) {
		return nil
	}
	return &Drop{Key: KeyOf(next), Cause: cause}
}

// verdicts are the conditions that approve or deny a CertificateSigningRequest.
func verdicts(request Object) []any {
	conditions, _, _ := unstructured.NestedSlice(request.Object, "status", "conditions")
	conditions = slices.DeleteFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] != "Approved" && condition["type"] != "Denied"
	})
	return append([]any{}, conditions...)
}

// sameJSON compares numbers as floats, because the operator's jq rounds the ones that it leaves alone.
func sameJSON(a, b any) bool {
	withFloats := func(value any) (decoded any) {
		encoded, _ := json.Marshal(value) // it was decoded from JSON
		_ = json.Unmarshal(encoded, &decoded)
		return decoded
	}
	return reflect.DeepEqual(a, b) || reflect.DeepEqual(withFloats(a), withFloats(b))
}
