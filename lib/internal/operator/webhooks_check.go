package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/flant/shell-operator/pkg/webhook/conversion"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

const (
	checkPeriod, recheckPeriod = 5 * time.Second, time.Second
	checkTimeout               = 10 * time.Second
)

// A fault is something wrong in the cluster. Any other error of a check means that the cluster could not be asked.
type fault struct{ error }

func faultf(format string, arguments ...any) error { return fault{fmt.Errorf(format, arguments...)} }

// Problem says why the cluster does not call all webhooks, or is empty.
func (w *Webhooks) Problem() string { return *w.problem.Load() }

// Check keeps Problem and the certificates up to date until ctx ends.
func (w *Webhooks) Check(ctx context.Context) {
	for {
		err := w.checkOnce(ctx)
		switch {
		case err == nil:
			w.wasReady = true
			w.problem.Store(new(""))
		case w.wasReady && !errors.As(err, new(fault)): // a pod must go on answering while the API server is in trouble
		case err.Error() != w.Problem():
			w.problem.Store(new(err.Error()))
			w.operator.logger.Warn("not ready: " + err.Error())
		}
		pause := checkPeriod
		if w.Problem() != "" {
			pause = recheckPeriod
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (w *Webhooks) checkOnce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return errors.Join(w.checkConversions(ctx), w.checkAdmissions(ctx))
}

func (w *Webhooks) checkAdmissions(ctx context.Context) error {
	if len(w.admissions) == 0 {
		return nil
	}
	var bundles [][]byte
	for _, webhookType := range []string{protocol.Mutating, protocol.Validating} {
		if len(w.admissions[webhookType]) == 0 {
			continue
		}
		configuration, err := w.readConfiguration(ctx, webhookType)
		if err != nil {
			return err
		}
		// A later installation may have taken a webhook out. This pod must then answer the others until it is replaced.
		declared, isDeclared := configuration.Annotations[DeclaredAnnotation]
		isBeingReplaced := w.wasReady && isDeclared && declared != w.declared
		for _, wanted := range w.admissions[webhookType] {
			at := slices.IndexFunc(configuration.Webhooks, func(stored admissionv1.ValidatingWebhook) bool { return stored.Name == wanted.Name })
			switch {
			case at < 0 && isBeingReplaced:
			case at < 0:
				return faultf("the %sWebhookConfiguration %s lacks the webhook %s", webhookType, w.configurationName(), wanted.Name)
			case !w.wasReady && !HasScope(configuration.Webhooks[at], wanted):
				return faultf("the webhook %s has other rules or selectors in the cluster than its hook asks for with these settings", wanted.Name)
			case configuration.Webhooks[at].ClientConfig.Service != nil:
				bundles = append(bundles, configuration.Webhooks[at].ClientConfig.CABundle)
			}
		}
	}
	if err := w.admission.renew(bundles); err != nil {
		return fault{err}
	}
	return nil
}

func (w *Webhooks) configurationName() string {
	return w.operator.stock.AdmissionWebhookManager.Settings.ConfigurationName + "-" + admission.DefaultConfigurationId
}

// readConfiguration returns an empty one if there is none. It lists, since a registration needs that right too.
func (w *Webhooks) readConfiguration(ctx context.Context, webhookType string) (configuration admissionv1.ValidatingWebhookConfiguration, _ error) {
	answer, err := w.operator.stock.KubeClient.AdmissionregistrationV1().RESTClient().Get().SetHeader("Accept", "application/json").
		Resource(strings.ToLower(webhookType)+"webhookconfigurations").Param("fieldSelector", "metadata.name="+w.configurationName()).DoRaw(ctx)
	var list admissionv1.ValidatingWebhookConfigurationList // a mutating one has these fields too
	if err == nil {
		err = json.Unmarshal(answer, &list)
	}
	if err != nil || len(list.Items) == 0 {
		return configuration, err
	}
	return list.Items[0], nil
}

// DefaultRules returns rules as the API server stores them.
func DefaultRules(rules []admissionv1.RuleWithOperations) []admissionv1.RuleWithOperations {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Scope = cmp.Or(rules[i].Scope, new(admissionv1.AllScopes))
	}
	return rules
}

// HasScope reports whether a stored webhook gets the requests that a hook asks for.
// It allows further expressions in a selector, which some managed clusters add to every webhook.
func HasScope(stored, wanted admissionv1.ValidatingWebhook) bool {
	includes := func(stored, wanted *metav1.LabelSelector) bool {
		stored, wanted = cmp.Or(stored, &metav1.LabelSelector{}), cmp.Or(wanted, &metav1.LabelSelector{})
		for _, expression := range wanted.MatchExpressions {
			if !slices.ContainsFunc(stored.MatchExpressions, func(other metav1.LabelSelectorRequirement) bool {
				return equality.Semantic.DeepEqual(other, expression)
			}) {
				return false
			}
		}
		return equality.Semantic.DeepEqual(stored.MatchLabels, wanted.MatchLabels)
	}
	return equality.Semantic.DeepEqual(stored.Rules, DefaultRules(wanted.Rules)) &&
		includes(stored.NamespaceSelector, wanted.NamespaceSelector) && includes(stored.ObjectSelector, wanted.ObjectSelector)
}

func (w *Webhooks) checkConversions(ctx context.Context) error {
	if w.conversion == nil {
		return nil
	}
	bundles, err := w.RegisterConversions(ctx)
	if err != nil {
		return err
	}
	w.markConverts()
	if err := w.conversion.renew(bundles); err != nil {
		return fault{err}
	}
	return nil
}

// RegisterConversions registers those that are not declared, and returns the CA bundles of all.
func (w *Webhooks) RegisterConversions(ctx context.Context) (bundles [][]byte, _ error) {
	for name, client := range w.operator.stock.ConversionWebhookManager.ClientConfigs {
		stored, err := w.readConversion(ctx, name)
		if err == nil && !slices.ContainsFunc(protocol.ListedHooks(w.declared), func(entry string) bool { return path.Base(entry) == name }) {
			stored, err = w.registerConversion(ctx, client, stored)
		}
		if err != nil {
			return nil, err
		}
		if stored == nil {
			return nil, faultf("the CRD %s does not call this operator's conversion", name)
		}
		if stored.Service != nil {
			bundles = append(bundles, stored.CABundle)
		}
	}
	return bundles, nil
}

// readConversion returns nil if a CRD calls no webhook, or another Service.
func (w *Webhooks) readConversion(ctx context.Context, name string) (*apiextensionsv1.WebhookClientConfig, error) {
	definition, err := w.operator.stock.KubeClient.ApiExt().CustomResourceDefinitions().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, faultf("the CRD %s does not exist", name)
	}
	if err != nil || definition.Spec.Conversion == nil || definition.Spec.Conversion.Webhook == nil {
		return nil, err
	}
	client := definition.Spec.Conversion.Webhook.ClientConfig // the API server requires it
	if service := client.Service; service != nil && (service.Namespace != w.operator.settings.App.Namespace || service.Name != w.conversion.settings.ServiceName) {
		return nil, nil
	}
	return client, nil
}

// registerConversion writes into a CRD that no installation declares: at the start, for a new CA bundle, and if the CRD has been replaced.
func (w *Webhooks) registerConversion(ctx context.Context, client *conversion.CrdClientConfig, stored *apiextensionsv1.WebhookClientConfig) (*apiextensionsv1.WebhookClientConfig, error) {
	bundle, err := os.ReadFile(w.operator.stock.ConversionWebhookManager.Settings.CAPath)
	if err != nil || stored != nil && w.registered[client.CrdName] == string(bundle) {
		return stored, err
	}
	client.CABundle = bundle
	// Update would retry a read for 15 minutes, in vain once ctx has ended.
	if err := client.Update(context.WithoutCancel(ctx)); err != nil {
		return nil, faultf("cannot register the conversion of %s: %w", client.CrdName, err)
	}
	w.registered[client.CrdName] = string(bundle)
	return w.readConversion(ctx, client.CrdName)
}
