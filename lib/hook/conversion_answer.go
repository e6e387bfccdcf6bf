package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/jsontree"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// A conversionReview is the objects of one request, as JSON, before and after.
type conversionReview struct {
	policy             redact.Policy
	from, to           string // versions without their group
	group              string
	objects, converted []string
}

func (b conversionBinding) isCalledBy(contextText string) bool {
	return firstTrigger(contextText) == b.bindingName()
}

func (b conversionBinding) serve(p *process, a *attempt) error {
	const timeout = 30 * time.Second // the API server's, which cannot be set
	if watch := b.watchOf(""); holdsCredentials(a.settings, watch) {
		if w, isStarted := p.startWorker(protocol.ConversionPath); isStarted {
			return w.supervise(p, a, func() *redact.Redactor {
				masker := &redact.Redactor{Mask: mask}
				for _, object := range gjson.Get(a.contextText, "0.review.request.objects").Array() {
					masker.Learn(object.Raw, watch.policy())
				}
				return masker
			})
		}
	}
	return p.answerWithin(timeout, protocol.ConversionPath, a, b.answer)
}

func (b conversionBinding) answer(a *attempt) error {
	request, err := reviewedRequest(a.in.context)
	if err != nil {
		return err
	}
	r := &conversionReview{policy: b.watchOf("").policy(), group: b.Group}
	_, r.from = splitAPIVersion(gjson.Get(a.in.context.text, "0.fromVersion").Str)
	_, r.to = splitAPIVersion(gjson.Get(a.in.context.text, "0.toVersion").Str)
	objects := member(request, "objects")
	if !objects.IsArray() {
		return errors.New(`wrong shape: a request to convert must have "objects"`)
	}
	for _, object := range objects.Array() {
		if !object.IsObject() {
			return errors.New(`wrong shape: each of the "objects" to convert must be an object`)
		}
		r.objects = append(r.objects, object.Raw)
	}
	a.review = r
	chain := b.chain(r.from, r.to)
	if chain == nil {
		return errors.New(`the context's "fromVersion" and "toVersion" are not two of the versions ` + strings.Join(b.versions(), ", "))
	}
	for _, object := range r.objects {
		tree := jsontree.Parse(object)
		if err := protect(func() error { return r.convert(Draft{node: tree}, chain) }); err != nil {
			metadata := gjson.Get(object, "metadata")
			ref := Ref{Kind: b.Kind, Namespace: member(metadata, "namespace").Str, Name: member(metadata, "name").Str}
			// An exit status is the only failure that the operator passes on.
			return fmt.Errorf("cannot convert %s from %s to %s: %s", ref, r.from, r.to, r.masked(object, err))
		}
		r.converted = append(r.converted, tree.Text())
	}
	return nil
}

// convert leaves an object of another version to the run that the operator makes for that version.
func (r *conversionReview) convert(object Draft, chain []ConversionStep) error {
	apiVersion := Field("apiVersion")
	if object.Get(apiVersion).Str != r.group+"/"+r.from {
		return nil
	}
	identity := func() (text string) {
		for _, field := range append(Fields{Field("kind")}, identityFields...) {
			text += object.Get(field).Str + "/"
		}
		return text
	}
	before := identity()
	for _, step := range chain {
		if step.Convert != nil {
			if err := step.Convert(object); err != nil {
				return err
			}
		}
		object.Change(Set(apiVersion, r.group+"/"+step.To))
	}
	if identity() != before {
		return errors.New("its kind, name, namespace and uid must stay as they are")
	}
	return nil
}

// masked is for an error that quotes the object, since the operator logs it.
func (r *conversionReview) masked(object string, err error) string {
	masker := redact.Redactor{Mask: mask}
	masker.Learn(object, r.policy)
	return masker.Sweep(err.Error())
}

// masker needs no credential of the request, since a conversion has no operations.
func (r *conversionReview) masker(a *attempt) *redact.Redactor { return a.out.masker() }

func (r *conversionReview) response() (variable string, content []byte) {
	return protocol.ConversionPath, []byte(`{"convertedObjects":[` + strings.Join(r.converted, ",") + "]}\n")
}

func (r *conversionReview) learn(rec *recorder) {
	for _, object := range r.objects {
		for _, name := range gjson.GetMany(object, "apiVersion", "kind", "metadata.name", "metadata.namespace") {
			rec.redactor.Exempt(name.Str)
		}
		rec.redactor.Learn(object, r.policy)
	}
}

func (r *conversionReview) recordedRequest(rec *recorder) string {
	objects := make([]string, len(r.objects))
	for i, object := range r.objects {
		objects[i], _ = rec.redactor.Apply(object, r.policy)
	}
	return `,"type":"` + protocol.Conversion + `","fromVersion":` + encode(r.group+"/"+r.from) + `,"toVersion":` + encode(r.group+"/"+r.to) +
		`,"review":{"request":{"objects":[` + strings.Join(objects, ",") + `]}}`
}

func (r *conversionReview) recordedResponse(rec *recorder) *recording.Response {
	response := &recording.Response{}
	for _, object := range r.converted {
		redacted, exact := rec.redactor.Apply(object, r.policy)
		if !exact {
			redacted = `{"redacted":true}`
		}
		response.ConvertedObjects = append(response.ConvertedObjects, json.RawMessage(redacted))
	}
	return response
}

func (r *conversionReview) recordedPatch(*recorder) []json.RawMessage { return nil }
