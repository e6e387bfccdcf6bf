package operator

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// policies are those that name credentials in one kind. The strictest decides.
type policies []redact.Policy

func (p policies) hides(keys []string) bool {
	return slices.ContainsFunc(p, func(policy redact.Policy) bool { return policy.Hides(keys) })
}

// policiesFor takes what all hooks declare, since one may write what another knows to be a credential.
func (o *Operator) policiesFor(apiVersion, kind string) (found policies) {
	if policy := redact.ForObjects(apiVersion, kind, nil, nil); policy.Guards() {
		found = append(found, policy)
	}
	for _, d := range o.descriptions {
		watches := slices.Clip(d.Watches)
		for _, reviewed := range d.Webhooks {
			watches = append(watches, reviewed.Watched)
		}
		for _, w := range watches {
			if len(w.Sensitive) > 0 && strings.EqualFold(w.Kind, kind) && len(redact.ForObjects(apiVersion, kind, nil, nil).Encoded) == 0 {
				found = append(found, redact.ForObjects(apiVersion, kind, w.Sensitive, w.Public))
			}
		}
	}
	return found
}

// learnInputs gives a Redactor the credentials that a run can have read.
func (o *Operator) learnInputs(r *redact.Redactor, hook string, contexts contextFile) {
	d := o.descriptions[hook]
	r.Exempt(hook, os.Getenv(protocol.Namespace))
	for _, setting := range d.Settings {
		if value := strings.TrimSpace(os.Getenv(setting.Name)); setting.Secret && value != "" {
			r.LearnText(value)
		}
	}
	if d.Name == "" {
		learnEnvironment(r)
	}
	var kind string
	var ofKind policies
	for item := range contexts.items() {
		if item.Kind() != kind {
			kind = item.Kind()
			ofKind = o.policiesFor(item.APIVersion(), kind)
		}
		if len(ofKind) == 0 {
			continue
		}
		// The library's filter keeps an object's shape, and a script's may take anything from a Secret.
		seen := item.Whole()
		if d.Name != "" || seen == "" {
			seen, _, _ = item.JSON() // the run has had it
		}
		r.Exempt(item.Name, item.Namespace, kind, item.APIVersion())
		ofKind.learn(r, seen)
	}
	for _, c := range contexts.contexts {
		if c.AdmissionReview != nil && c.AdmissionReview.Request != nil {
			request := c.AdmissionReview.Request
			ofKind := o.policiesFor(schema.GroupVersion{Group: request.Kind.Group, Version: request.Kind.Version}.String(), request.Kind.Kind)
			ofKind.learn(r, string(request.Object.Raw))
			ofKind.learn(r, string(request.OldObject.Raw))
		}
	}
}

func (p policies) learn(r *redact.Redactor, object string) {
	for _, policy := range p {
		if object != "" {
			r.Learn(object, policy)
		}
	}
}

// ownVariables start the names of those that the pod has whatever its hooks are.
var ownVariables = []string{protocol.Prefix, "SHELL_OPERATOR_", "KUBERNETES_SERVICE_", "KUBERNETES_PORT", "HOSTNAME=", "HOME=", "PATH=", "PWD=", "TMPDIR="}

// learnEnvironment is for a script, which cannot say which of its variables come from a Secret.
func learnEnvironment(r *redact.Redactor) {
	for _, variable := range os.Environ() {
		_, value, _ := strings.Cut(variable, "=")
		if value != "" && !slices.ContainsFunc(ownVariables, func(start string) bool { return strings.HasPrefix(variable, start) }) {
			r.LearnText(value)
		}
	}
}

// learnWrites adds the credentials that a run has made up or fetched, and puts into a Secret.
func (o *Operator) learnWrites(r *redact.Redactor, operations []objectpatch.OperationSpec) {
	for _, op := range operations {
		if op.Object == nil && op.MergePatch == nil {
			continue
		}
		subject := runfiles.Subject(op)
		if ofKind := o.policiesFor(subject.GetAPIVersion(), subject.GetKind()); len(ofKind) > 0 {
			if op.MergePatch != nil {
				subject = runfiles.Subject(objectpatch.OperationSpec{Object: op.MergePatch})
			}
			body, _ := json.Marshal(subject.Object) // it has the types of JSON
			ofKind.learn(r, string(body))
		}
	}
}
