package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kubeclient "github.com/flant/kube-client/client"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	expiring "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

const (
	secretKind    = "Secret"
	refusedReason = "WriteRefused"
	// One refusal gives an Event once in eventInterval. All of them together give eventBurst, and then one a second.
	eventInterval = 5 * time.Minute
	eventBurst    = 25
	// maxEventMessage is the API server's limit for a note.
	maxEventMessage = 1024
)

// refusals become Warning Events.
type refusals struct {
	recorder record.EventRecorder
	recent   *expiring.Expiring
	limit    flowcontrol.RateLimiter
}

func newRefusals(client *kubeclient.Client) *refusals {
	events := record.NewBroadcaster()
	events.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: client.CoreV1().Events("")})
	return &refusals{
		recorder: events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: protocol.HooksetOperator}),
		recent:   expiring.NewExpiring(), limit: flowcontrol.NewTokenBucketRateLimiter(1, eventBurst),
	}
}

// reportRefusal records an Event if the server has answered, and returns the operation's error as it may be logged.
func (b *batch) reportRefusal(op *operation) error {
	refusal, isAnswer := errors.AsType[*apierrors.StatusError](op.err)
	if !isAnswer {
		return op.err
	}
	object := runfiles.Subject(*op.OperationSpec)
	kind := object.GetKind()
	resource, err := b.kinds.APIResource(object.GetAPIVersion(), kind)
	if err == nil {
		kind = resource.Kind
	}
	answer, logged := withoutValues(refusal.ErrStatus), op.err
	if strings.EqualFold(strings.TrimSuffix(kind, "s"), secretKind) {
		answer = withoutSecretData(refusal.ErrStatus)
		logged = errors.New(strings.ReplaceAll(op.err.Error(), refusal.Error(), answer))
	}
	op.answer = answer
	// Some writes are meant to lose a race, and the next run decides anew.
	hasLostRace := apierrors.IsConflict(refusal) || apierrors.IsNotFound(refusal) && op.Object == nil
	if err != nil || hasLostRace {
		return logged
	}
	message := fmt.Sprintf("The API server refused a %s of %s %s from the hook %s: %s", op.Operation, kind, object.GetName(), b.hook, answer)
	message = strings.ToValidUTF8(message[:min(len(message), maxEventMessage)], "")
	key := [2]string{object.GetNamespace(), message}
	if _, isRecent := b.refusals.recent.Get(key); !isRecent && b.refusals.limit.TryAccept() {
		b.refusals.recent.Set(key, nil, eventInterval)
		b.refusals.recorder.Event(b.subjectOf(object, resource), corev1.EventTypeWarning, refusedReason, message)
	}
	return logged
}

// subjectOf is the owner of an object that is to be created, and otherwise the object. kubectl describe goes by the uid.
func (b *batch) subjectOf(object *unstructured.Unstructured, resource *metav1.APIResource) *corev1.ObjectReference {
	if owners := object.GetOwnerReferences(); len(owners) > 0 {
		owner := cmp.Or(metav1.GetControllerOf(object), &owners[0])
		subject := &corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}
		if kind, err := b.kinds.APIResource(owner.APIVersion, owner.Kind); err != nil || kind.Namespaced {
			subject.Namespace = object.GetNamespace()
		}
		return subject
	}
	version := schema.GroupVersion{Group: resource.Group, Version: resource.Version}
	subject := &corev1.ObjectReference{APIVersion: version.String(), Kind: resource.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	cached := b.watches.Newest(resourceOf(resource), types.NamespacedName{Namespace: subject.Namespace, Name: subject.Name})
	if subject.UID = types.UID(gjson.Get(cached, "metadata.uid").Str); subject.UID != "" {
		return subject
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if live, err := b.kinds.Metadata().Resource(resourceOf(resource)).Namespace(subject.Namespace).Get(ctx, subject.Name, metav1.GetOptions{}); err == nil {
		subject.UID = live.UID
	}
	return subject
}

// asProblem is for the log and the status of an operation that has failed.
func (op *operation) asProblem() protocol.Problem {
	subject, kind := runfiles.Subject(*op.OperationSpec), op.kind()
	cause := cmp.Or(op.answer, op.err.Error())
	if strings.HasPrefix(cause, filterFailure) && len(op.batch.operator.policiesFor(subject.GetAPIVersion(), kind)) > 0 {
		cause = filterFailure + "the cause is withheld, since it can quote a credential"
	}
	return protocol.Problem{
		State: protocol.WriteRefused, Object: objectName(kind, subject.GetNamespace(), cmp.Or(subject.GetName(), subject.GetGenerateName())),
		Message: status.Cut(string(op.Operation) + ": " + op.batch.mask(cause)),
	}
}
