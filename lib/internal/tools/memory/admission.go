package memory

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
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// maxDepth ends webhooks whose own operations keep calling webhooks.
const maxDepth = 8

// webhooks do in memory what the API server and the operator do for webhook bindings.
type webhooks struct {
	engine *Engine
	ctx    context.Context // the operator's patcher passes none on
	// converted names the CRDs that have a conversion webhook.
	converted []string
	// user makes the changes of the current step.
	user simulate.User
}

// operatorUser is the one that a real run has.
var operatorUser = simulate.User{Name: "system:serviceaccount:hookctl:hookctl", Groups: []string{"system:serviceaccounts"}}

func (w *webhooks) mutate(r request) (kube.Object, error) {
	for _, q := range w.engine.queues {
		for _, a := range q.hook.Config.Admissions() {
			if a.Type != protocol.Mutating {
				continue
			}
			review, err := w.ask(q, a, r)
			if err := cmp.Or(err, review.Err()); err != nil {
				return nil, err
			}
			if review.Mutated == nil {
				continue
			}
			if r.object, err = w.inVersion(review.Mutated, r.kind, r.kind.Version); err != nil {
				return nil, err
			}
		}
	}
	return r.object, nil
}

// validate goes on after a denial, since an API server calls all of them at once.
func (w *webhooks) validate(r request) (denial error) {
	for _, q := range w.engine.queues {
		for _, a := range q.hook.Config.Admissions() {
			if a.Type != protocol.Validating {
				continue
			}
			review, err := w.ask(q, a, r)
			if err != nil {
				return err
			}
			denial = cmp.Or(denial, review.Err())
		}
	}
	return denial
}

// ask returns an empty Review if the request is not for this webhook.
func (w *webhooks) ask(q *queue, a program.Admission, r request) (_ program.Review, err error) {
	subject := cmp.Or(r.object, r.old)
	if r.kind.Guessed {
		r.kind.Namespaced = subject.GetNamespace() != ""
	}
	version, matches := a.Version(r.kind, r.subresource, r.operation)
	if !matches || !a.SelectsObject(r.object, r.old) {
		return program.Review{}, nil
	}
	if selected, err := w.selectsNamespace(a, subject); err != nil || !selected {
		return program.Review{}, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: webhook %q fails on %s: %w", q.hook.Name, a.Name, kube.KeyOf(subject), err)
		}
	}()
	if len(a.MatchConditions) > 0 {
		return program.Review{}, errors.New("only an API server evaluates its matchConditions; " + realAdvice)
	}
	sent, err := w.admissionRequest(r, version)
	if err != nil {
		return program.Review{}, err
	}
	next := bindingcontext.BindingContext{Binding: a.Name, AdmissionReview: &admissionv1.AdmissionReview{Request: sent}}
	next.Metadata.BindingType = hooktypes.KubernetesValidating
	if a.Type == protocol.Mutating {
		next.Metadata.BindingType = hooktypes.KubernetesMutating
	}
	next.Metadata.IncludeSnapshots = a.Snapshots
	run := w.call(q, next, time.Duration(*a.TimeoutSeconds)*time.Second)
	if run.Err != nil {
		return program.Review{}, run.Err
	}
	return run.Review(), nil
}

// selectsNamespace is true outside namespaces, and takes a Namespace for its own.
func (w *webhooks) selectsNamespace(a program.Admission, subject kube.Object) (bool, error) {
	if kube.KeyOf(subject).GroupKind == kube.NamespaceKind {
		return a.SelectsNamespace(subject.GetName(), subject.GetLabels()), nil
	}
	if subject.GetNamespace() == "" || a.NamespaceSelector == nil {
		return true, nil
	}
	named := kube.NewObject("v1", "Namespace", subject.GetNamespace())
	namespace, err := w.engine.server.state.Lookup(w.ctx, named)
	return a.SelectsNamespace(named.GetName(), cmp.Or(namespace, named).GetLabels()), err
}

func (w *webhooks) admissionRequest(r request, version string) (*admissionv1.AdmissionRequest, error) {
	subject, kind := cmp.Or(r.object, r.old), r.kind
	user := w.user
	if r.fromOperator {
		user = operatorUser
	}
	sent := &admissionv1.AdmissionRequest{
		UID: "00000000-0000-4000-8000-000000000000", Operation: admissionv1.Operation(r.operation), DryRun: new(false),
		Name: subject.GetName(), Namespace: subject.GetNamespace(), UserInfo: userInfo(user),
		Kind:     metav1.GroupVersionKind{Group: kind.Group, Version: version, Kind: kind.Kind},
		Resource: metav1.GroupVersionResource{Group: kind.Group, Version: version, Resource: kind.Name}, SubResource: r.subresource,
		RequestKind:     &metav1.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind},
		RequestResource: &metav1.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Name}, RequestSubResource: r.subresource,
	}
	if kind.BuiltIn && kind.Kind == "Namespace" {
		sent.Namespace = sent.Name
	}
	for target, o := range map[*runtime.RawExtension]kube.Object{&sent.Object: r.object, &sent.OldObject: r.old} {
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
func (w *webhooks) inVersion(o kube.Object, kind kube.Kind, version string) (kube.Object, error) {
	switch {
	case o.GroupVersionKind().Version == version || w.engine.server.converts(kind):
		return w.engine.server.inVersion(o, kind, version)
	case kind.BuiltIn:
		return nil, fmt.Errorf("only an API server converts a %s to %s; %s", kind.Kind, version, realAdvice)
	}
	kind.Version = version
	o = o.DeepCopy()
	o.SetAPIVersion(kind.APIVersion())
	return o, nil
}

// userInfo has the groups that an API server adds.
func userInfo(u simulate.User) authenticationv1.UserInfo {
	if u.Name == "" {
		u = simulate.User{Name: "admin", Groups: []string{"system:masters"}}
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
func (w *webhooks) call(q *queue, next bindingcontext.BindingContext, timeout time.Duration) program.Run {
	e := w.engine
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxDepth {
		return program.Run{Err: fmt.Errorf("the operations of webhooks have called webhooks %d times over", maxDepth)}
	}
	next.Snapshots = q.snapshotsFor(next.Metadata.IncludeSnapshots)
	contextFile, err := bindingcontext.ConvertBindingContextList(q.hook.Config.Version, []bindingcontext.BindingContext{next}).Json()
	if err := cmp.Or(e.journal.CheckLogSize(), err); err != nil {
		return program.Run{Err: err}
	}
	launch := e.launch
	launch.Timeout = min(launch.TimeLimit(), timeout)
	return e.execute(w.ctx, launch, q, program.Inputs{Context: contextFile})
}
