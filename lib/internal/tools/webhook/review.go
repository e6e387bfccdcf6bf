package webhook

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Review is one answer of an admission webhook.
type Review struct {
	Hook, Webhook, Operation string
	Target                   memcluster.Key

	Denied   bool
	Message  string
	Warnings []string
	// Requested and Mutated are the object before and after a patch. Both are nil without one.
	Requested, Mutated memcluster.Object
}

// NewReview takes a run's binding context, and its response to an admission request.
func NewReview(hook string, context []byte, response program.Response) Review {
	first := gjson.GetBytes(context, "0")
	request := first.Get("review.request")
	r := Review{
		Hook: hook, Webhook: first.Get("binding").Str, Operation: request.Get("operation").Str,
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
		r.Requested = program.DecodeObject([]byte(request.Get("object").Raw))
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

// ObjectsIn returns the objects of a webhook's binding context.
func ObjectsIn(context []byte) (objects []memcluster.Object) {
	request := gjson.GetBytes(context, "0.review.request")
	for _, object := range append(request.Get("objects").Array(), request.Get("object"), request.Get("oldObject")) {
		if object.IsObject() {
			objects = append(objects, program.DecodeObject([]byte(object.Raw)))
		}
	}
	return objects
}
