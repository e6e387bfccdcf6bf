package operator

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path"
	"sync"
	"sync/atomic"

	"github.com/flant/shell-operator/pkg/utils/string_helper"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// DeclaredAnnotation holds, on a webhook configuration, the value of protocol.DeclaredWebhooks that belongs to it.
const DeclaredAnnotation = "hookset.io/webhooks"

// Webhooks answers the API server's calls, and checks that the cluster makes them.
type Webhooks struct {
	operator *Operator
	// writer is not the queues' writer, which closes while requests still come.
	writer *writer
	// declared is the value of protocol.DeclaredWebhooks.
	declared string

	// admissions has the hooks' webhooks by their type.
	admissions map[string][]admissionv1.ValidatingWebhook
	// isEnabled has the path of each admission webhook. That of a disabled hook is false, and admits everything.
	isEnabled map[string]bool
	// A server is nil if no webhook needs it.
	admission, conversion *webhookServer
	// chains guards shell-operator's cache of conversion paths.
	chains sync.Mutex

	begun, answered atomic.Int64
	isDraining      atomic.Bool

	// registered has, by a CRD's name, the CA bundle that this operator has written into it.
	registered map[string]string
	wasReady   bool
	problem    atomic.Pointer[string]
	// converts is closed once every CRD calls its conversion.
	converts     chan struct{}
	markConverts func()
}

// AsValidating returns the fields that the two types of admission webhook share.
func AsValidating(m *admissionv1.MutatingWebhook) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: m.Name, Rules: m.Rules, FailurePolicy: m.FailurePolicy, NamespaceSelector: m.NamespaceSelector,
		ObjectSelector: m.ObjectSelector, SideEffects: m.SideEffects, TimeoutSeconds: m.TimeoutSeconds, MatchConditions: m.MatchConditions,
	}
}

// AdmissionPath is where both operators answer an admission webhook.
func AdmissionPath(name string) string {
	return "/" + admission.DefaultConfigurationId + "/" + string_helper.SafeURLString(name)
}

// ServeWebhooks listens for the hooks' webhooks. Unless some are declared, it registers the admission webhooks as the stock operator does.
func (o *Operator) ServeWebhooks(declared string) (_ *Webhooks, err error) {
	w := &Webhooks{
		operator: o, declared: declared, admissions: map[string][]admissionv1.ValidatingWebhook{}, isEnabled: map[string]bool{},
		registered: map[string]string{}, converts: make(chan struct{}),
	}
	w.markConverts = sync.OnceFunc(func() { close(w.converts) })
	w.problem.Store(new("the webhooks have not been checked yet"))
	if w.writer, err = o.newWriter(context.Background(), NoLease); err != nil {
		return nil, err
	}
	if err := w.serveConversions(); err != nil {
		return nil, err
	}
	return w, w.serveAdmissions()
}

func (w *Webhooks) serveConversions() (err error) {
	manager := w.operator.stock.ConversionWebhookManager
	for _, h := range w.operator.hooks() {
		h.HookController.EnableConversionBindings()
	}
	if len(manager.ClientConfigs) == 0 {
		return nil
	}
	manager.EventHandlerFn = w.convert
	if err := manager.Init(); err != nil {
		return err
	}
	w.conversion, err = w.listen(manager.Settings.Settings, manager.Handler.Router)
	return err
}

func (w *Webhooks) serveAdmissions() (err error) {
	w.findAdmissions()
	if len(w.isEnabled) == 0 {
		return nil
	}
	manager := w.operator.stock.AdmissionWebhookManager
	if err := manager.Init(); err != nil {
		return err
	}
	for _, h := range w.operator.hooks() {
		h.HookController.EnableAdmissionBindings()
	}
	manager.WithAdmissionEventHandler(w.admit)
	w.admission, err = w.listen(manager.Settings.Settings, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		// During an upgrade, the cluster has a new webhook before this pod ends. A denial would override its failurePolicy.
		if _, isKnown := w.isEnabled[request.URL.Path]; !isKnown && request.Method == http.MethodPost {
			http.Error(response, "this operator has no such webhook", http.StatusNotFound)
			return
		}
		manager.Handler.Router.ServeHTTP(response, request)
	}))
	if err != nil || w.declared != "" {
		return err
	}
	for _, configuration := range manager.ValidatingResources {
		err = cmp.Or(err, configuration.Register(context.Background()))
	}
	for _, configuration := range manager.MutatingResources {
		err = cmp.Or(err, configuration.Register(context.Background()))
	}
	return err
}

func (w *Webhooks) findAdmissions() {
	// A hook that is disabled in the Deployment alone has left its webhooks in the cluster.
	disabled := os.Getenv(protocol.Disable)
	for _, entry := range protocol.ListedHooks(w.declared) {
		hook, name := path.Split(entry)
		hook = path.Clean(hook)
		if protocol.ListsHook(disabled, hook, hook) && w.operator.stock.ConversionWebhookManager.ClientConfigs[name] == nil {
			w.isEnabled[AdmissionPath(name)] = false
		}
	}
	add := func(webhookType string, webhook admissionv1.ValidatingWebhook) {
		w.admissions[webhookType] = append(w.admissions[webhookType], *webhook.DeepCopy())
		w.isEnabled[AdmissionPath(webhook.Name)] = true
	}
	for _, h := range w.operator.hooks() {
		for _, binding := range h.Config.KubernetesMutating {
			add(protocol.Mutating, AsValidating(binding.Webhook.MutatingWebhook))
		}
		for i, binding := range h.Config.KubernetesValidating {
			// shell-operator reads this setting, but has ignored it since v1.18.0.
			if h.Config.V1.KubernetesValidating[i].FailurePolicy == nil {
				binding.Webhook.FailurePolicy = new(admissionv1.FailurePolicyType(w.operator.settings.Admission.FailurePolicy))
			}
			add(protocol.Validating, *binding.Webhook.ValidatingWebhook)
		}
	}
}

// AwaitConversions reports false if ctx ends first. A hook that ran earlier could read, and then store, objects that have lost fields.
func (w *Webhooks) AwaitConversions(ctx context.Context) bool {
	if w.conversion == nil {
		return true
	}
	select {
	case <-w.converts:
		return true
	case <-ctx.Done():
		return false
	}
}
