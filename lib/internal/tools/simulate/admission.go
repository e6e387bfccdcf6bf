package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

// maxDepth ends webhooks whose own operations keep calling webhooks.
const maxDepth = 8

// webhooks do in memory what the API server and the operator do for webhook bindings.
type webhooks struct {
	*simulator
	ctx   context.Context // the operator's patcher passes none on
	depth int
	// user makes the changes of the current step.
	user User
}

// operatorUser is the one that a real run has.
var operatorUser = User{Name: "system:serviceaccount:hookctl:hookctl", Groups: []string{"system:serviceaccounts"}}

func (w *webhooks) Mutate(request memcluster.Request) (memcluster.Object, error) {
	for _, r := range w.runners {
		for _, a := range r.admissions {
			if a.Type != protocol.Mutating {
				continue
			}
			review, err := w.ask(r, a, request)
			if err := cmp.Or(err, review.Err()); err != nil {
				return nil, err
			}
			if review.Mutated == nil {
				continue
			}
			if request.Object, err = w.inVersion(review.Mutated, request.Kind, request.Kind.Version); err != nil {
				return nil, err
			}
		}
	}
	return request.Object, nil
}

// Validate goes on after a denial, since an API server calls all of them at once.
func (w *webhooks) Validate(request memcluster.Request) (denial error) {
	for _, r := range w.runners {
		for _, a := range r.admissions {
			if a.Type != protocol.Validating {
				continue
			}
			review, err := w.ask(r, a, request)
			if err != nil {
				return err
			}
			denial = cmp.Or(denial, review.Err())
		}
	}
	return denial
}

// ask returns an empty Review if the request is not for this webhook.
func (w *webhooks) ask(r *runner, a webhook.Admission, request memcluster.Request) (_ webhook.Review, err error) {
	subject := cmp.Or(request.Object, request.Old)
	request.Kind = w.Declared(request.Kind)
	if request.Kind.IsGuessed() {
		request.Kind.Namespaced = subject.GetNamespace() != ""
	}
	version, matches := a.Version(request.Kind, request.Subresource, request.Operation)
	if !matches || !a.SelectsObject(request.Object, request.Old) {
		return webhook.Review{}, nil
	}
	if selected, err := w.selectsNamespace(a, subject); err != nil || !selected {
		return webhook.Review{}, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: webhook %q fails on %s: %w", r.Name, a.Name, memcluster.KeyOf(subject), err)
		}
	}()
	if len(a.MatchConditions) > 0 {
		return webhook.Review{}, errors.New("only an API server evaluates its matchConditions; " + realAdvice)
	}
	sent, err := w.admissionRequest(request, version)
	if err != nil {
		return webhook.Review{}, err
	}
	next := bindingcontext.BindingContext{Binding: a.Name, AdmissionReview: &admissionv1.AdmissionReview{Request: sent}}
	next.Metadata.BindingType = hooktypes.KubernetesValidating
	if a.Type == protocol.Mutating {
		next.Metadata.BindingType = hooktypes.KubernetesMutating
	}
	next.Metadata.IncludeSnapshots = a.Snapshots
	contextFile, out, err := w.call(r, next, time.Duration(*a.TimeoutSeconds)*time.Second)
	if err != nil {
		return webhook.Review{}, err
	}
	review := webhook.NewReview(r.Name, contextFile, out.Response)
	w.NoteReview(review)
	return review, nil
}

// selectsNamespace is true outside namespaces, and takes a Namespace for its own.
func (w *webhooks) selectsNamespace(a webhook.Admission, subject memcluster.Object) (bool, error) {
	if subject.GetAPIVersion() == "v1" && subject.GetKind() == "Namespace" {
		return a.SelectsNamespace(subject.GetName(), subject.GetLabels()), nil
	}
	if subject.GetNamespace() == "" || a.NamespaceSelector == nil {
		return true, nil
	}
	named := namespaceNamed(subject.GetNamespace())
	namespace, err := w.Cluster.Lookup(w.ctx, named)
	return a.SelectsNamespace(named.GetName(), cmp.Or(namespace, named).GetLabels()), err
}

func namespaceNamed(name string) memcluster.Object {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}}
}

func (w *webhooks) admissionRequest(request memcluster.Request, version string) (*admissionv1.AdmissionRequest, error) {
	subject, kind := cmp.Or(request.Object, request.Old), request.Kind
	user := w.user
	if request.FromOperator {
		user = operatorUser
	}
	sent := &admissionv1.AdmissionRequest{
		UID: "00000000-0000-4000-8000-000000000000", Operation: admissionv1.Operation(request.Operation), DryRun: new(false),
		Name: subject.GetName(), Namespace: subject.GetNamespace(), UserInfo: user.info(),
		Kind:     metav1.GroupVersionKind{Group: kind.Group, Version: version, Kind: kind.Kind},
		Resource: metav1.GroupVersionResource{Group: kind.Group, Version: version, Resource: kind.Name}, SubResource: request.Subresource,
		RequestKind:     &metav1.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind},
		RequestResource: &metav1.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Name}, RequestSubResource: request.Subresource,
	}
	if kind.IsBuiltIn() && kind.Kind == "Namespace" {
		sent.Namespace = sent.Name
	}
	for target, o := range map[*runtime.RawExtension]memcluster.Object{&sent.Object: request.Object, &sent.OldObject: request.Old} {
		if o == nil {
			continue
		}
		converted, err := w.inVersion(o, kind, version)
		if err != nil {
			return nil, err
		}
		target.Object = converted
	}
	return sent, nil
}

// inVersion also does what an API server does for a CRD without a conversion webhook.
func (w *webhooks) inVersion(o memcluster.Object, kind memcluster.Kind, version string) (memcluster.Object, error) {
	switch {
	case o.GroupVersionKind().Version == version || w.Converts(kind):
		return w.Cluster.InVersion(o, kind, version)
	case kind.IsBuiltIn():
		return nil, fmt.Errorf("only an API server converts a %s to %s; %s", kind.Kind, version, realAdvice)
	}
	kind.Version = version
	o = o.DeepCopy()
	o.SetAPIVersion(kind.APIVersion())
	return o, nil
}

// info has the groups that an API server adds.
func (u User) info() authenticationv1.UserInfo {
	if u.Name == "" {
		u = User{Name: "admin", Groups: []string{"system:masters"}}
	}
	if account, isAccount := strings.CutPrefix(u.Name, "system:serviceaccount:"); isAccount && len(u.Groups) == 0 {
		namespace, _, _ := strings.Cut(account, ":")
		u.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
	}
	const authenticated = "system:authenticated"
	if !slices.Contains(u.Groups, authenticated) {
		u.Groups = append(slices.Clip(u.Groups), authenticated)
	}
	return authenticationv1.UserInfo{Username: u.Name, Groups: u.Groups}
}

// call makes one webhook run, outside the hook's queue. As in the operator, its operations are applied whatever it answers.
func (w *webhooks) call(r *runner, next bindingcontext.BindingContext, timeout time.Duration) (contextFile []byte, _ program.Outputs, _ error) {
	w.depth++
	defer func() { w.depth-- }()
	if w.depth > maxDepth {
		return nil, program.Outputs{}, fmt.Errorf("the operations of webhooks have called webhooks %d times over", maxDepth)
	}
	if err := w.checkLogSize(); err != nil {
		return nil, program.Outputs{}, err
	}
	next.Snapshots = r.snapshotsFor(next.Metadata.IncludeSnapshots)
	contextFile, err := bindingcontext.ConvertBindingContextList(r.config.Version, []bindingcontext.BindingContext{next}).Json()
	if err != nil {
		return nil, program.Outputs{}, err
	}
	w.NoteRequest(contextFile)
	files, err := program.Prepare(w.Dir, program.Inputs{Context: contextFile, Sandbox: w.Sandbox})
	if err != nil {
		return nil, program.Outputs{}, err
	}
	launch := w.Launch
	launch.Timeout = min(launch.TimeLimit(), timeout)
	out, err := w.launch(w.ctx, launch, r, files)
	return contextFile, out, err
}
