package hooktest

import (
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A Message is what an admission webhook has told a client.
type Message struct {
	// Webhook is the binding's name.
	Webhook string
	// Operation is CREATE, UPDATE, DELETE or CONNECT, and Object is named as in "Pod default/a".
	Operation, Object string
	Text              string
}

// String gives the object and the text, as in "Pod default/a: the image has no tag".
func (m Message) String() string { return m.Object + ": " + m.Text }

// Denials returns the requests that admission webhooks have denied, in order.
func (r Result) Denials() (denials []Message) {
	for _, review := range r.outcome.Reviews {
		if review.Denied {
			denials = append(denials, Message{review.Webhook, review.Operation, review.Target.String(), review.Message})
		}
	}
	return denials
}

// Warnings returns what admission webhooks have warned clients of, in order.
func (r Result) Warnings() (warnings []Message) {
	for _, review := range r.outcome.Reviews {
		for _, text := range review.Warnings {
			warnings = append(warnings, Message{review.Webhook, review.Operation, review.Target.String(), text})
		}
	}
	return warnings
}

// Converted returns an object of a kind that a hook converts, as a client of the given API version reads it.
// The result does not exist if the object does not, or if no hook converts its kind to that version.
func (r Result) Converted(name, apiVersion string) gjson.Result {
	current := r.cluster.Objects.Named(name)
	if current == nil || current.GetAPIVersion() == apiVersion {
		return r.Object(name)
	}
	// An object is converted in the stage in which it has last changed.
	for _, conversion := range slices.Backward(r.result.Conversions) {
		if conversion.Converted.GetAPIVersion() == apiVersion && reflect.DeepEqual(conversion.Given, current) {
			return parse(kube.Manifest(conversion.Converted).Object)
		}
	}
	return gjson.Result{}
}
