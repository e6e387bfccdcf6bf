package hook

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
)

// A Request is a write that a client has sent to the API server.
type Request struct {
	Operation Operation

	// Namespace and Name are those of the request's target. Name is empty while an object with generateName has none yet.
	Namespace, Name, Subresource string

	// Object is what would be stored, and OldObject what is stored now. A create has no OldObject, and
	// a delete no Object. All fields of a missing one are absent.
	Object, OldObject Object

	User User

	// DryRun is set if the client asks for a dry run, as with kubectl --dry-run=server. The library then drops
	// the operations of a [Verdict], so ask only if you have side effects of your own.
	DryRun bool
}

// A User is who has sent a request. A ServiceAccount's Name is system:serviceaccount:NAMESPACE:NAME.
type User struct {
	Name   string
	Groups []string
}

// reviewedRequest is the request of a webhook's context, whose text has been validated.
func reviewedRequest(context *contextFile) (gjson.Result, error) {
	request := gjson.Get(context.text, "0.review.request")
	if !request.IsObject() {
		return request, errors.New(`wrong shape: a webhook's context must have a "review" with a "request"`)
	}
	return request, nil
}

// readRequest returns as much as it could read with an error too.
func (b admissionBinding) readRequest(context *contextFile) (*admissionReview, error) {
	fields, err := reviewedRequest(context)
	r := &admissionReview{binding: b}
	var kind, user gjson.Result
	fields.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "operation":
			r.Operation = Operation(value.Str)
		case "namespace":
			r.Namespace = value.Str
		case "name":
			r.Name = value.Str
		case "subResource":
			r.Subresource = value.Str
		case "dryRun":
			r.DryRun = value.Bool()
		case "kind":
			kind = value
		case "userInfo":
			user = value
		case "object":
			r.object = objectText(value)
		case "oldObject":
			r.oldObject = objectText(value)
		}
		return true
	})
	r.User.Name = member(user, "username").Str
	for _, group := range member(user, "groups").Array() {
		r.User.Groups = append(r.User.Groups, group.Str)
	}
	r.watch = b.watchOf(b.Rules[0]) // a hand-written context may name no kind
	if name := member(kind, "kind").Str; name != "" {
		r.watch.Kind = name
		r.watch.APIVersion = member(kind, "version").Str
		if group := member(kind, "group").Str; group != "" {
			r.watch.APIVersion = group + "/" + r.watch.APIVersion
		}
	}
	r.watch.Namespaces = nil
	r.watch.inRequest = true
	r.Object = r.objectOf(r.object)
	r.OldObject = r.objectOf(r.oldObject)
	return r, cmp.Or(err, r.checkShape())
}

func objectText(value gjson.Result) string {
	if value.IsObject() {
		return value.Raw
	}
	return ""
}

func (r *admissionReview) objectOf(text string) Object {
	n := &snapshot{watch: r.watch, projection: newProjection(r.watch), text: text}
	fields := make(row, len(n.fields))
	if text != "" {
		fields.read(jsonscan.At(text, 0), &n.root)
	}
	return Object{n, fields}
}

// checkShape keeps a missing object from reading as one that breaks no rule.
func (r *admissionReview) checkShape() error {
	switch r.Operation {
	case OpCreate, OpUpdate, OpConnect:
		if r.object == "" {
			return fmt.Errorf(`wrong shape: a request to %s must have an "object"`, r.Operation)
		}
	case OpDelete:
	default:
		return errors.New(`wrong shape: a request's "operation" must be CREATE, UPDATE, DELETE or CONNECT`)
	}
	return nil
}

func (r *admissionReview) target() Ref {
	return Ref{r.watch.APIVersion, r.watch.Kind, r.Namespace, cmp.Or(r.Name, r.Object.Name())}
}
