package hook

import (
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/jsontree"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// An admissionReview is one request with its answer.
type admissionReview struct {
	Request
	binding admissionBinding
	// watch has the request's own kind.
	watch Watch
	// object and oldObject are JSON, or empty.
	object, oldObject string
	// tree is the object as Mutate has left it.
	tree *jsontree.Node

	denial   string
	warnings []string
	patch    []jsontree.Step
}

func (b admissionBinding) answer(a *attempt) error {
	r, err := b.readRequest(a.in.context)
	if err != nil {
		return err
	}
	a.review = r
	a.request = r.Object.snapshot
	// A hand-written context need not have this snapshot.
	if started := a.in.context.snapshot(startedBinding); started != nil {
		a.in.starting = started.present && len(started.rows) == 0
	}
	if err := protect(func() error { return r.decide(a) }); err != nil {
		a.out.operations = nil
		if err := r.absorb(a, err); err != nil {
			return err
		}
	}
	r.hideCredentials(a)
	switch {
	case r.denial != "":
		a.unsent = recording.Denied
	case r.DryRun:
		a.unsent = recording.DryRunRequest
	}
	if b.settings.dryRun {
		r.allowInDryRun(a)
	}
	return nil
}

func (r *admissionReview) decide(a *attempt) error {
	if r.binding.mutates {
		return r.mutate(a)
	}
	verdict := &Verdict{Output: a.out}
	if err := r.binding.Validate(a.in, r.Request, verdict); err != nil {
		return err
	}
	a.out.closeLedgers()
	if len(a.out.gauges) > 0 {
		return errors.New("a webhook cannot report a gauge, since the operator would drop the hook's other gauges")
	}
	r.denial = strings.Join(verdict.denials, "; ")
	r.warnings = verdict.warnings
	return nil
}

func (r *admissionReview) mutate(a *attempt) error {
	if r.Operation != OpCreate && r.Operation != OpUpdate {
		return nil
	}
	r.tree = jsontree.Parse(r.object)
	mutation := &Mutation{Draft: Draft{r.tree, r.Object.snapshot}}
	if err := r.binding.Mutate(a.in, r.Request, mutation); err != nil {
		return err
	}
	patch, policy := r.tree.Patch(), r.patchPolicy()
	masker := sync.OnceValue(a.out.masker)
	for _, step := range patch {
		if masker().Sweep(step.Pointer) != step.Pointer {
			return errors.New("the operator would log a key that holds a Secret setting or a watched credential")
		}
		if masker().Sweep(step.Value) != step.Value {
			return errors.New("the operator would log the Secret setting or watched credential that is set at " + step.Pointer + "; refer to a Secret there instead")
		}
		if step.Value == "" || !policy.Guards() {
			continue
		}
		// A Redactor that has learnt nothing is exact only for a value without credentials.
		if _, exact := new(redact.Redactor).Apply(step.Value, policy, step.Keys...); !exact {
			return errors.New("the operator would log the credential that is set at " + step.Pointer + "; if it is none, list the field in Public")
		}
	}
	r.patch = patch
	r.warnings = mutation.warnings
	return nil
}

// patchPolicy lets an annotation be set. Annotations count as credentials only for what others put there.
func (r *admissionReview) patchPolicy() redact.Policy {
	policy := r.watch.policy()
	annotations := Field("metadata", "annotations")
	policy.Sensitive = slices.DeleteFunc(policy.Sensitive, func(keys []string) bool { return slices.Equal(keys, annotations.keys) })
	policy.Sensitive = append(policy.Sensitive, r.watch.Sensitive.keys()...)
	return policy
}

// absorb answers in place of a function that has failed, or returns the failure. The operator would
// turn a failure into a denial even where the API server is told to ignore it.
func (r *admissionReview) absorb(a *attempt, failure error) error {
	isStarting := errors.Is(failure, errStarting)
	cause := r.masker(a).Sweep(failure.Error())
	switch {
	case isStarting && r.binding.failsOpen():
		r.warnings = []string{r.binding.bindingName() + " was skipped: " + cause}
	case isStarting:
		r.denial = cause + "; try again"
	case r.binding.failsOpen():
		a.in.Log.Error("the webhook has failed, and lets the request pass", "object", r.target().String(), "error", oneLine(cause))
		r.warnings = []string{r.binding.bindingName() + " was skipped: it has failed, and the operator's log has the cause"}
	default:
		return errors.New(r.target().String() + ": " + cause)
	}
	return nil
}

func (r *admissionReview) masker(a *attempt) *redact.Redactor {
	masker := a.out.masker()
	masker.Exempt(r.Name, r.Namespace, r.User.Name)
	if policy := r.patchPolicy(); policy.Guards() {
		for _, object := range []string{r.object, r.oldObject} {
			if object != "" {
				masker.Learn(object, policy)
			}
		}
	}
	return masker
}

func (r *admissionReview) hideCredentials(a *attempt) {
	if r.denial == "" && len(r.warnings) == 0 {
		return
	}
	masker := r.masker(a)
	r.denial = masker.Sweep(r.denial)
	for i, warning := range r.warnings {
		r.warnings[i] = masker.Sweep(warning)
	}
}

// allowInDryRun is HOOKSET_DRY_RUN: the request passes as it is.
func (r *admissionReview) allowInDryRun(a *attempt) {
	if r.denial != "" {
		r.warnings = append(r.warnings, "dry run: "+r.binding.bindingName()+" would deny this request: "+r.denial)
		r.denial = ""
	}
	if len(r.patch) == 0 {
		return
	}
	var pointers []string
	for _, step := range r.patch {
		pointers = append(pointers, step.Pointer)
	}
	a.in.Log.Info("dry run: would mutate an object", "object", r.target().String(), "fields", pointers)
}

func (r *admissionReview) response() (variable string, content []byte) {
	content = strconv.AppendBool([]byte(`{"allowed":`), r.denial == "")
	if r.denial != "" {
		content = gjson.AppendJSONString(appendKey(content, "message"), r.denial)
	}
	if len(r.warnings) > 0 {
		content = appendTexts(appendKey(content, "warnings"), r.warnings)
	}
	if len(r.patch) > 0 && !r.binding.settings.dryRun {
		patch := []byte{'['}
		for _, step := range r.patch {
			patch = append(appendComma(patch), step.JSON()...)
		}
		content = append(appendKey(content, "patch"), '"')
		content = append(base64.StdEncoding.AppendEncode(content, append(patch, ']')), '"')
	}
	return protocol.AdmissionPath, append(content, "}\n"...)
}

func appendTexts(dst []byte, texts []string) []byte {
	dst = append(dst, '[')
	for _, text := range texts {
		dst = gjson.AppendJSONString(appendComma(dst), text)
	}
	return append(dst, ']')
}
