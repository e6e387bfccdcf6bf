package program

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A Review is one answer of an admission webhook.
type Review struct {
	Hook, Webhook, Operation string
	Target                   kube.Key

	Denied   bool
	Message  string
	Warnings []string
	// Requested and Mutated are the object before and after a patch. Both are nil without one.
	Requested, Mutated kube.Object
}

// Review returns the answer of a run on an admission request.
func (run Run) Review() Review {
	first, response := gjson.GetBytes(run.Context, "0"), run.Response
	request := first.Get("review.request")
	r := Review{
		Hook: run.Hook.Name, Webhook: first.Get("binding").Str, Operation: request.Get("operation").Str,
		Denied: !response.Admission.Allowed, Warnings: response.Admission.Warnings, Mutated: response.Mutated,
	}
	r.Target.Group = request.Get("kind.group").Str
	r.Target.Kind = request.Get("kind.kind").Str
	r.Target.Name = request.Get("name").Str
	if r.Target.Name == "" {
		r.Target.Name = request.Get("object.metadata.generateName").Str
	}
	if r.Target.Group != "" || r.Target.Kind != "Namespace" { // a request puts a Namespace inside itself
		r.Target.Namespace = request.Get("namespace").Str
	}
	if r.Denied {
		r.Message = response.Admission.Message
	}
	if r.Mutated != nil {
		r.Requested = kube.DecodeObject([]byte(request.Get("object").Raw))
	}
	return r
}

// IsSilent is true of a request that was simply allowed.
func (r Review) IsSilent() bool { return !r.Denied && len(r.Warnings) == 0 && r.Mutated == nil }

// Err is a denial in the API server's words, or nil.
func (r Review) Err() error {
	if !r.Denied {
		return nil
	}
	return Denial(fmt.Sprintf("admission webhook %q denied the request: %s", r.Webhook, r.Message))
}

// A Denial is a webhook's refusal, as opposed to its failure.
type Denial string

func (d Denial) Error() string { return string(d) }

// ReviewedObjects returns the objects of a webhook's binding context.
func ReviewedObjects(context []byte) (objects []kube.Object) {
	request := gjson.GetBytes(context, "0.review.request")
	for _, object := range append(request.Get("objects").Array(), request.Get("object"), request.Get("oldObject")) {
		if object.IsObject() {
			objects = append(objects, kube.DecodeObject([]byte(object.Raw)))
		}
	}
	return objects
}
