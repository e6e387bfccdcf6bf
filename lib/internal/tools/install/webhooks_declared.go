package install

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/flant/shell-operator/pkg/webhook/conversion"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// failurePolicyVariable is hookset-operator's default for a validating webhook.
const failurePolicyVariable = "VALIDATING_WEBHOOK_FAILURE_POLICY"

// Declares reports whether the installation's objects hold a webhook. A conversion is declared only in a CRD that a hook brings.
func (in Installation) Declares(w protocol.Reviewed) bool {
	isIn := func(definition kube.Object) bool { return definition.GetName() == CRDName(w) }
	return !in.Registers && (w.Type != protocol.Conversion || slices.ContainsFunc(in.OwnCRDs, isIn))
}

// Converts reports whether a CRD is to have the operator's conversion.
func (in Installation) Converts(definition kube.Object) bool {
	return slices.ContainsFunc(in.allWebhooks(), func(w protocol.Reviewed) bool {
		return w.Type == protocol.Conversion && CRDName(w) == definition.GetName() && in.Declares(w)
	})
}

// declaredWebhooks is the value of protocol.DeclaredWebhooks.
func (in Installation) declaredWebhooks() string {
	var entries []string
	for _, h := range in.Hooks {
		for _, w := range h.Description.Webhooks {
			entry := w.Binding
			if w.Type == protocol.Conversion {
				entry = CRDName(w)
			}
			if h.Described { // a script cannot be disabled, and may have any name
				entry = h.Description.Name + "/" + entry
			}
			if in.Declares(w) {
				entries = append(entries, entry)
			}
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(entries))), ",")
}

// Configurations have the admission webhooks as the operator would register them. Both kinds have this type's fields.
func (in Installation) Configurations(bundle []byte) (all []*admissionv1.ValidatingWebhookConfiguration) {
	for _, webhookType := range []string{protocol.Mutating, protocol.Validating} {
		if !slices.ContainsFunc(in.allWebhooks(), func(w protocol.Reviewed) bool { return w.Type == webhookType }) {
			continue
		}
		ref := in.ConfigurationRef(webhookType)
		configuration := &admissionv1.ValidatingWebhookConfiguration{TypeMeta: typeMeta(ref.APIVersion, ref.Kind), ObjectMeta: in.meta("", ref.Name)}
		configuration.Annotations = map[string]string{operator.DeclaredAnnotation: in.declaredWebhooks()}
		if in.CertManager {
			maps.Copy(configuration.Annotations, in.Injection())
		}
		for _, h := range in.Hooks {
			for _, a := range h.Config.Admissions() {
				if a.Type == webhookType {
					configuration.Webhooks = append(configuration.Webhooks, in.admission(h, a, bundle))
				}
			}
		}
		all = append(all, configuration)
	}
	return all
}

func (in Installation) admission(h *program.Hook, a program.Admission, bundle []byte) admissionv1.ValidatingWebhook {
	webhook := a.ValidatingWebhook
	// A server-side apply compares the rules as a whole, and would find a conflict in a default.
	webhook.Rules = operator.DefaultRules(webhook.Rules)
	webhook.MatchPolicy = new(admissionv1.Equivalent)
	webhook.AdmissionReviewVersions = []string{"v1", "v1beta1"}
	webhook.ClientConfig = admissionv1.WebhookClientConfig{
		Service:  &admissionv1.ServiceReference{Namespace: in.Namespace, Name: in.serviceName(admissionServer), Path: new(operator.AdmissionPath(a.Name))},
		CABundle: bundle,
	}
	for _, given := range h.Config.V1.KubernetesValidating {
		if policy := in.Settings[failurePolicyVariable]; given.Name == a.Name && given.FailurePolicy == nil && policy != "" {
			webhook.FailurePolicy = new(admissionv1.FailurePolicyType(policy))
		}
	}
	return webhook
}

// Conversion is a CRD's spec.conversion as the operator would register it.
func (in Installation) Conversion(crdName string, bundle []byte) *apiextensionsv1.CustomResourceConversion {
	service := &apiextensionsv1.ServiceReference{Namespace: in.Namespace, Name: in.serviceName(conversionServer), Path: new("/" + crdName)}
	return &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
		ClientConfig:             &apiextensionsv1.WebhookClientConfig{Service: service, CABundle: bundle},
		ConversionReviewVersions: conversion.SupportedConversionReviewVersions,
	}}
}

func (in Installation) withConversion(definition kube.Object, bundle []byte) (kube.Object, error) {
	if !in.Converts(definition) {
		return definition, nil
	}
	definition = definition.DeepCopy()
	if in.CertManager {
		definition.SetAnnotations(labels.Merge(definition.GetAnnotations(), in.Injection()))
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(in.Conversion(definition.GetName(), bundle))
	return definition, cmp.Or(err, unstructured.SetNestedField(definition.Object, fields, "spec", "conversion"))
}
