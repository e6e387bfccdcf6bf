package check

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// expiryNotice is how long before its end a certificate counts as a problem.
const expiryNotice = 30 * 24 * time.Hour

const applyRemedy = "apply hookctl manifests, or install the chart, with this hook"

// remedyFor says who is to put a webhook into the cluster.
func (d Doctor) remedyFor(w protocol.Reviewed) string {
	if d.Installation.Declares(w) {
		return applyRemedy
	}
	return "start or restart the operator, which registers this webhook; if that does not help, its log has the cause"
}

// examineWebhooks goes by the names that the manifests give.
func (d Doctor) examineWebhooks(ctx context.Context, all *checks, h *program.Hook) error {
	if len(h.Description.Webhooks) == 0 {
		return nil
	}
	served, err := d.examineSecret(ctx, all)
	if err != nil {
		return err
	}
	for _, w := range h.Description.Webhooks {
		examine := d.examineAdmission
		if w.Type == protocol.Conversion {
			examine = d.examineConversion
		}
		if err := errors.Join(d.examineService(ctx, all, w.Type), d.examineRule(all, w, h), examine(ctx, all, w, served)); err != nil {
			return err
		}
	}
	return nil
}

// read fills in typed. It is not known whether an object exists that may not be read, and that is a problem too.
func (d Doctor) read(ctx context.Context, all *checks, ref hook.Ref, typed any, remedy string) (found bool, _ error) {
	found, err := d.Cluster.GetAs(ctx, ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, typed)
	switch {
	case apierrors.IsForbidden(err):
		all.add("the "+ref.String()+" cannot be checked", "run doctor as a user who may get it")
	case err != nil:
		return false, err
	case !found:
		all.add("the "+ref.String()+" does not exist", remedy)
	}
	return found, nil
}

func (d Doctor) examineService(ctx context.Context, all *checks, webhookType string) error {
	in := d.Installation
	ref := hook.Ref{APIVersion: "v1", Kind: "Service", Namespace: in.Namespace, Name: in.ServiceOf(webhookType)}
	var service corev1.Service
	if found, err := d.read(ctx, all, ref, &service, applyRemedy); !found {
		return err
	}
	if slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == install.ServicePort }) {
		all.add(fmt.Sprintf("the %s has port %d", ref, install.ServicePort), "")
	} else {
		all.add(fmt.Sprintf("the %s lacks port %d, the only one that webhooks call", ref, install.ServicePort), applyRemedy)
	}
	return nil
}

// examineSecret returns the certificate, if there is one.
func (d Doctor) examineSecret(ctx context.Context, all *checks) (*tls.Certificate, error) {
	in := d.Installation
	ref := hook.Ref{APIVersion: "v1", Kind: "Secret", Namespace: in.Namespace, Name: in.SecretName()}
	var secret corev1.Secret
	if found, err := d.read(ctx, all, ref, &secret, applyRemedy+"; with cert-manager, see kubectl describe certificate"); !found {
		return nil, err
	}
	const remedy = "rotate the certificate; see " + host.OwnFiles + "docs/guides/install-webhooks.md#rotating-the-certificate"
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || len(secret.Data[install.CAKey]) == 0 {
		all.add("the "+ref.String()+" lacks tls.crt, the tls.key for it, or "+install.CAKey+", so the operator cannot start", remedy)
		return nil, nil //nolint:nilerr // it is a finding
	}
	for _, name := range in.Hosts() {
		if pair.Leaf.VerifyHostname(name) != nil {
			all.add("the certificate in the "+ref.String()+" is not for "+name, remedy)
		}
	}
	all.addExpiry("the certificate in the "+ref.String(), pair.Leaf.NotAfter, remedy)
	return &pair, nil
}

func (all *checks) addExpiry(subject string, end time.Time, remedy string) {
	if time.Until(end) > expiryNotice {
		remedy = ""
	}
	all.add(subject+" is valid until "+end.UTC().Format(time.DateOnly), remedy)
}

// examineRule finds a wrong plural, with which the webhook would never be called.
func (d Doctor) examineRule(all *checks, w protocol.Reviewed, h *program.Hook) error {
	if w.Type == protocol.Conversion || !h.Described {
		return nil
	}
	kind, err := d.Cluster.Kinds.Resolve(w.APIVersion, w.Kind)
	switch {
	case errors.Is(err, kube.ErrNotServed):
		all.add(w.APIVersion+" "+w.Kind+" is not served, so its webhook is never called", "install its CRD, or correct the hook's Rule")
	case err != nil:
		return err
	case kind.Name != w.Resource:
		all.add("a webhook's rule names "+w.Resource+", so it is never called", fmt.Sprintf("give the hook's Rule the Resource %q", kind.Name))
	}
	return nil
}

func (d Doctor) examineAdmission(ctx context.Context, all *checks, w protocol.Reviewed, served *tls.Certificate) error {
	in := d.Installation
	var configuration admissionv1.ValidatingWebhookConfiguration // a mutating one has these fields too
	if found, err := d.read(ctx, all, in.ObjectOf(w), &configuration, d.remedyFor(w)); !found {
		return err
	}
	at := slices.IndexFunc(configuration.Webhooks, func(stored admissionv1.ValidatingWebhook) bool { return stored.Name == w.Binding })
	if at < 0 {
		all.add("webhook "+w.Binding+" is not in the cluster, so no request reaches it", d.remedyFor(w))
		return nil
	}
	stored := configuration.Webhooks[at]
	all.add("webhook "+w.Binding+" is in the cluster", "")
	for _, h := range in.Hooks {
		for _, wanted := range h.Config.Admissions() {
			if wanted.Name == w.Binding && !operator.HasScope(stored, wanted.ValidatingWebhook) {
				all.add("webhook "+w.Binding+" has other rules or selectors than its hook asks for", d.remedyFor(w))
			}
		}
	}
	d.examineBundle(all, w, stored.ClientConfig.CABundle, served)
	if lock := (program.Admission{ValidatingWebhook: stored}).Lock(in.Namespace); lock != "" {
		all.add(lock, program.LockRemedy)
	}
	return nil
}

func (d Doctor) examineConversion(ctx context.Context, all *checks, w protocol.Reviewed, served *tls.Certificate) error {
	in := d.Installation
	ref := in.ObjectOf(w)
	var definition apiextensionsv1.CustomResourceDefinition
	if found, err := d.read(ctx, all, ref, &definition, "install it, since no hook runs without a CRD that the operator converts"); !found {
		return err
	}
	var client apiextensionsv1.WebhookClientConfig
	if conversion := definition.Spec.Conversion; conversion != nil && conversion.Webhook != nil && conversion.Webhook.ClientConfig != nil {
		client = *conversion.Webhook.ClientConfig
	}
	if client.Service == nil || client.Service.Namespace != in.Namespace || client.Service.Name != in.ServiceOf(w.Type) {
		all.add("the CRD "+ref.Name+" does not call the operator's conversion", d.remedyFor(w))
		return nil
	}
	all.add("the CRD "+ref.Name+" calls the operator's conversion", "")
	d.examineBundle(all, w, client.CABundle, served)
	return nil
}

func (d Doctor) examineBundle(all *checks, w protocol.Reviewed, bundle []byte, served *tls.Certificate) {
	if served != nil && operator.Verify(served, "", bundle) != nil {
		all.add("the caBundle in the "+d.Installation.ObjectOf(w).String()+" does not trust the certificate in the Secret", d.remedyFor(w))
	}
}

// examineLeftovers finds webhooks that no hook answers, as after a hook was dropped from applied manifests.
// That can be judged only if the Deployment has exactly these hooks.
func (d Doctor) examineLeftovers(ctx context.Context) (all checks, _ error) {
	in := d.Installation
	if in.Name == "" {
		return nil, nil
	}
	var ignored checks // an object that is missing, or may not be read, has nothing to say here
	var deployment appsv1.Deployment
	if found, err := d.read(ctx, &ignored, hook.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: in.Namespace, Name: in.Name}, &deployment, ""); !found {
		return nil, err
	}
	sorted := func(list string) []string { return slices.Sorted(strings.SplitSeq(list, ",")) }
	if !slices.Equal(sorted(install.VariableOf(deployment, protocol.Only)), sorted(in.Variables()[protocol.Only])) {
		return nil, nil
	}
	for _, webhookType := range []string{protocol.Mutating, protocol.Validating} {
		var configuration admissionv1.ValidatingWebhookConfiguration
		ref := in.ConfigurationRef(webhookType)
		if _, err := d.read(ctx, &ignored, ref, &configuration, ""); err != nil {
			return nil, err
		}
		remedy := "kubectl delete " + strings.ToLower(ref.Kind) + " " + ref.Name
		if slices.ContainsFunc(in.Webhooks(), func(w protocol.Reviewed) bool { return w.Type == webhookType }) {
			remedy = applyRemedy
		}
		for _, registered := range configuration.Webhooks {
			if !slices.ContainsFunc(in.Webhooks(), func(w protocol.Reviewed) bool { return w.Binding == registered.Name }) {
				all.add("webhook "+registered.Name+" is in the cluster, but none of these hooks answers it", remedy)
			}
		}
	}
	return all, nil
}
