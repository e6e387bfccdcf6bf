package program

import (
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/flant/shell-operator/pkg/webhook/conversion"
	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A Response is a webhook run's answer. It is empty for any other run.
type Response struct {
	RawAdmission, RawConversion []byte

	Admission *admission.Response
	// Mutated is the request's object after a patch, if there is one.
	Mutated kube.Object
	// Converted are the objects of a conversion.
	Converted []kube.Object
}

// response refuses what the operator or the API server would turn into a failed request, and never quotes it.
func (f files) response() (r Response, _ error) {
	var admissionErr, conversionErr error
	r.RawAdmission, admissionErr = f.Read(protocol.AdmissionPath)
	r.RawConversion, conversionErr = f.Read(protocol.ConversionPath)
	if err := errors.Join(admissionErr, conversionErr); err != nil {
		return r, err
	}
	var err error
	// The operator parses both files after every run.
	if len(r.RawAdmission) > 0 {
		if r.Admission, err = admission.ResponseFromBytes(r.RawAdmission); err != nil {
			return r, errors.New("the operator would refuse its admission response: want JSON with allowed, and a patch only as one line of base64")
		}
	}
	var converted *conversion.Response
	if len(r.RawConversion) > 0 {
		if converted, err = conversion.ResponseFromBytes(r.RawConversion); err != nil {
			return r, errors.New("the operator would refuse its conversion response: want JSON with convertedObjects")
		}
	}
	if f.reviewType != protocol.Validating && f.reviewType != protocol.Mutating {
		r.Admission = nil
	}
	switch f.reviewType {
	case protocol.Validating, protocol.Mutating:
		err = r.checkAdmission(f.reviewType, f.request)
	case protocol.Conversion:
		err = r.checkConversion(converted, f.request)
	}
	return r, err
}

func (r *Response) checkAdmission(reviewType string, request gjson.Result) error {
	switch {
	case r.Admission == nil:
		return fmt.Errorf("it wrote no response to $%s, so the operator would deny the request", protocol.AdmissionPath)
	case len(r.Admission.Patch) == 0:
		return nil
	case reviewType == protocol.Validating:
		return errors.New("its response has a patch, for which the API server would count a validating webhook as failed")
	case !r.Admission.Allowed:
		return nil
	}
	patch, err := jsonpatch.DecodePatch(r.Admission.Patch)
	if err != nil {
		return errors.New("its patch is not a JSON patch")
	}
	if len(patch) == 0 {
		return nil
	}
	object := request.Get("object")
	if !object.IsObject() {
		return errors.New("its response has a patch, but the request has no object")
	}
	patched, err := patch.Apply([]byte(object.Raw))
	if err != nil {
		return errors.New("its patch does not apply to the request's object, as when a path has no parent")
	}
	r.Mutated = kube.DecodeObject(patched)
	return nil
}

func (r *Response) checkConversion(response *conversion.Response, request gjson.Result) error {
	if response == nil {
		return fmt.Errorf("it wrote no response to $%s, so the conversion would fail", protocol.ConversionPath)
	}
	if response.FailedMessage != "" {
		return fmt.Errorf("it reports a failure, which the operator never passes on to the client: %s", response.FailedMessage)
	}
	given := request.Get("objects").Array()
	if len(response.ConvertedObjects) != len(given) {
		return fmt.Errorf("it was given %d objects to convert, and returned %d", len(given), len(response.ConvertedObjects))
	}
	const identity = "[kind,metadata.namespace,metadata.name,metadata.uid]"
	for i, converted := range response.ConvertedObjects {
		if !gjson.ParseBytes(converted.Raw).IsObject() || fmt.Sprint(gjson.GetBytes(converted.Raw, identity).Value()) != fmt.Sprint(given[i].Get(identity).Value()) {
			return fmt.Errorf("converted object %d lacks the kind, name, namespace or uid that it was given with", i+1)
		}
		r.Converted = append(r.Converted, kube.DecodeObject(converted.Raw))
	}
	return nil
}
