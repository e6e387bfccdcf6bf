package chart

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// webhooksTemplate has all that needs the certificate, since a second template would generate another.
// $trust is the part of a clientConfig with the CA bundle, and $injection has the annotations that stand in for it.
func (c Chart) webhooksTemplate(ctx context.Context) (string, error) {
	t := c.newTemplate()
	var checks string
	for _, service := range t.in.Services() {
		checks += `{{- include "hookset.checkServiceName" ` + t.expression(service.(*corev1.Service).Name) + " -}}\n"
	}
	services, err := t.objects(t.in.Services()...)
	if err != nil {
		return "", err
	}
	certificate, err := t.certificate()
	if err != nil {
		return "", err
	}
	text := checks + services + "{{- $trust := dict }}\n{{- $injection := dict }}\n---\n" + certificate
	for _, definition := range c.CRDs {
		if !t.in.Converts(definition) {
			continue
		}
		conversion := `merge ` + t.literal(t.in.Conversion(definition.GetName(), nil)) + ` (dict "webhook" (dict "clientConfig" $trust))`
		document, err := t.crd(definition, conversion)
		if err != nil {
			return "", err
		}
		text += "---\n" + document
	}
	configurations, err := t.configurations(ctx)
	return text + configurations, err
}

// certificate keeps the Secret of an earlier release if it has all the hosts, so that an upgrade rotates nothing.
func (t *template) certificate() (string, error) {
	issued, err := t.objects(t.in.CertManagerObjects()...)
	if err != nil {
		return "", err
	}
	var callers []string
	for _, ref := range t.in.Callers() {
		callers = append(callers, t.lookup(ref))
	}
	secret, err := install.Fields(t.in.Secret(install.Certificate{}))
	if err != nil {
		return "", err
	}
	secret["data"] = t.value("$certificate")
	objectAt(secret, "metadata")["annotations"] = map[string]any{"hookset.io/hosts": t.value(`join "," $hosts`)}
	generated, err := t.document(secret)
	stored := t.lookup(hook.Ref{APIVersion: "v1", Kind: "Secret", Namespace: t.in.Namespace, Name: t.in.SecretName()})
	return fmt.Sprintf(`{{- if .Values.certManager }}
{{- $injection = %s }}
%s{{- else }}
{{- $hosts := %s }}
{{- $certificate := include "hookset.certificate" (dict "hosts" $hosts "stored" %s "callers" (list %s)) | fromJson }}
{{- $trust = dict "caBundle" (get $certificate %q) }}
%s{{- end }}
`, t.literal(t.in.Injection()), issued, t.literal(t.in.Hosts()), stored, strings.Join(callers, " "), install.CAKey, generated), err
}

func (t *template) lookup(ref hook.Ref) string {
	return fmt.Sprintf("(lookup %q %q %s %s)", ref.APIVersion, ref.Kind, t.expression(ref.Namespace), t.expression(ref.Name))
}

func (t *template) addInjection(object map[string]any) {
	metadata := objectAt(object, "metadata")
	metadata["annotations"] = t.value("merge " + t.literal(metadata["annotations"]) + " $injection")
}

// configurations asks the hooks with a token for the namespace, so that a webhook can leave out the release's.
// The values can put each hook into a dry run, in which its webhooks fail open.
func (t *template) configurations(ctx context.Context) (text string, _ error) {
	enforcing, err := t.in.Reconfigured(ctx, false)
	if err != nil {
		return "", err
	}
	dryRun, err := t.in.Reconfigured(ctx, true)
	if err != nil {
		return "", err
	}
	enforcing.CertManager = false // the values decide
	for _, configuration := range enforcing.Configurations(nil) {
		fields, err := install.Fields(configuration)
		if err != nil {
			return "", err
		}
		t.addInjection(fields)
		delete(fields, "webhooks")
		head, err := t.document(fields)
		if err != nil {
			return "", err
		}
		text += "---\n" + head + "webhooks:\n"
		for i, h := range enforcing.Hooks {
			usual, err := t.webhooksOf(enforcing, i, configuration.Kind)
			if err != nil {
				return "", err
			}
			open, err := t.webhooksOf(dryRun, i, configuration.Kind)
			if err != nil {
				return "", err
			}
			text += t.chooseWebhooks(h, usual, open)
		}
	}
	return text, nil
}

func (t *template) chooseWebhooks(h *program.Hook, usual, inDryRun string) string {
	applies := func(variable string) string {
		return fmt.Sprintf(`(include "hookset.applies" (dict "root" . "variable" %q "hook" %q))`, variable, h.Description.Name)
	}
	text := usual
	if inDryRun != usual {
		text = "{{- if " + applies(protocol.DryRun) + " }}\n" + inDryRun + "{{- else }}\n" + usual + "{{- end }}\n"
	}
	// hookset-operator admits all requests to a disabled hook, and the stock operator would not answer them.
	if text != "" && h.Described && !t.in.HooksetOperator {
		text = "{{- if not " + applies(protocol.Disable) + " }}\n" + text + "{{- end }}\n"
	}
	return text
}

// webhooksOf gives the entries of one hook in the configuration of a kind.
func (t *template) webhooksOf(in install.Installation, hook int, kind string) (string, error) {
	in.Hooks = in.Hooks[hook : hook+1]
	configurations := in.Configurations(nil)
	at := slices.IndexFunc(configurations, func(c *admissionv1.ValidatingWebhookConfiguration) bool { return c.Kind == kind && len(c.Webhooks) > 0 })
	if at < 0 {
		return "", nil
	}
	fields, err := install.Fields(configurations[at])
	if err != nil {
		return "", err
	}
	for i, typed := range configurations[at].Webhooks {
		webhook := fields["webhooks"].([]any)[i].(map[string]any)
		webhook["clientConfig"] = t.value("merge " + t.literal(typed.ClientConfig) + " $trust")
		if typed.NamespaceSelector == nil {
			continue
		}
		for j, expression := range typed.NamespaceSelector.MatchExpressions {
			if slices.Contains(expression.Values, in.Namespace) { // which may be kube-system, and then listed already
				objectAt(webhook, "namespaceSelector")["matchExpressions"].([]any)[j].(map[string]any)["values"] = t.value(t.literal(expression.Values) + " | uniq")
			}
		}
	}
	document, err := t.document(map[string]any{"webhooks": fields["webhooks"]})
	return strings.TrimPrefix(document, "webhooks:\n"), err
}
