package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flant/shell-operator/pkg/webhook/validating/validation"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// ErrAddonWebhooks is for a hook with webhooks under addon-operator.
var ErrAddonWebhooks = errors.New("addon-operator never calls its webhook bindings")

// A WebhookRegistry holds the webhooks of one operator's hooks. The zero value is empty.
type WebhookRegistry struct {
	// owners says who has each address and each conversion.
	owners map[string]string
}

// Add refuses the webhooks that would not work. The operator exits if the API server
// refuses one, and gives a shared address to one hook alone.
func (r *WebhookRegistry) Add(h *Hook) error {
	for _, a := range h.Config.Admissions() {
		alone := &admissionv1.ValidatingWebhookConfiguration{Webhooks: []admissionv1.ValidatingWebhook{a.ValidatingWebhook}}
		if err := validation.ValidateValidatingWebhooks(alone); err != nil {
			return fmt.Errorf("the API server would refuse webhook %q, and all others of its type with it: %s", a.Name, strings.Join(strings.Fields(err.Error()), " "))
		}
		if err := r.claim("the address "+operator.AdmissionPath(a.Name), a.Name, h.Name); err != nil {
			return err
		}
	}
	for _, binding := range h.Config.KubernetesConversion {
		for _, rule := range binding.Webhook.Rules {
			what := fmt.Sprintf("the conversion of %s from %s to %s", binding.Webhook.CrdName, rule.ShortFromVersion(), rule.ShortToVersion())
			if err := r.claim(what, binding.BindingName, h.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *WebhookRegistry) claim(what, webhook, hook string) error {
	if owner, taken := r.owners[what]; taken {
		return fmt.Errorf("webhook %q shares %s with %s, so only one of them would be called", webhook, what, owner)
	}
	if r.owners == nil {
		r.owners = map[string]string{}
	}
	r.owners[what] = fmt.Sprintf("%q of %s", webhook, hook)
	return nil
}

type vitalWrite struct{ apiVersion, kind, subresource, operation string }

// vital are the writes without which a cluster cannot bring a Pod back.
var vital = []vitalWrite{
	{"v1", "Pod", "", "CREATE"},
	{"v1", "Pod", "status", "UPDATE"},
	{"apps/v1", "ReplicaSet", "", "CREATE"},
	{"apps/v1", "Deployment", "", "UPDATE"},
	{"coordination.k8s.io/v1", "Lease", "", "UPDATE"},
	{"discovery.k8s.io/v1", "EndpointSlice", "", "UPDATE"},
	{"v1", "Node", "", "CREATE"},
	{"v1", "Node", "", "UPDATE"},
	{"v1", "Node", "status", "UPDATE"},
}

// Lock says how a webhook can keep its own operator from coming back, or returns "".
// ownNamespace is empty if it is not known.
func (a Admission) Lock(ownNamespace string) string {
	if *a.FailurePolicy == admissionv1.Ignore || len(a.MatchConditions) > 0 || !selects(a.ObjectSelector, nil) {
		return ""
	}
	for _, write := range vital {
		kind, _ := kube.BuiltIn(write.apiVersion, write.kind)
		if _, matches := a.Version(kind, write.subresource, write.operation); !matches {
			continue
		}
		refused := fmt.Sprintf("while the operator is down, webhook %q refuses to %s %s", a.Name, strings.ToLower(write.operation), kind.Name)
		if !kind.Namespaced {
			return refused + ", which can lock the cluster"
		}
		for _, namespace := range []string{ownNamespace, "kube-system"} {
			if namespace != "" && a.SelectsNamespace(namespace, nil) {
				return refused + " in " + namespace + ", which can lock the cluster"
			}
		}
	}
	return ""
}

// BlocksOwnPod reports whether a webhook refuses its operator's first pod, in whichever namespace that is.
func (a Admission) BlocksOwnPod() bool {
	if a.Lock("") == "" || a.NamespaceSelector != nil && a.NamespaceSelector.Size() > 0 {
		return false
	}
	return slices.ContainsFunc(vital, func(write vitalWrite) bool {
		kind, _ := kube.BuiltIn(write.apiVersion, write.kind)
		_, matches := a.Version(kind, write.subresource, write.operation)
		return matches && kind.Namespaced && write.operation == "CREATE"
	})
}

// LockRemedy goes with every Lock.
const LockRemedy = "leave out kube-system and the operator's namespace, or let the webhook fail open"
