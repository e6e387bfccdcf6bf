package memory

import (
	"fmt"
	"slices"
	"time"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/webhook/conversion"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// conversionTimeout is the API server'e.
const conversionTimeout = 30 * time.Second

// convert sends the objects that need it as one list, as an API server does.
func (w *webhooks) convert(objects []kube.Object, to kube.Kind) ([]kube.Object, error) {
	isDone := func(o kube.Object) bool { return o.GetAPIVersion() == to.APIVersion() }
	pending := slices.DeleteFunc(slices.Clone(objects), isDone)
	var sources []string
	for _, o := range pending {
		if !slices.Contains(sources, o.GetAPIVersion()) {
			sources = append(sources, o.GetAPIVersion())
		}
	}
	crd := to.FullName()
	for _, source := range sources {
		for _, rule := range w.chains().FindConversionChain(crd, conversion.Rule{FromVersion: source, ToVersion: to.APIVersion()}) {
			if !slices.ContainsFunc(pending, func(o kube.Object) bool { return !isDone(o) }) {
				break
			}
			var err error
			if pending, err = w.step(crd, rule, pending, to); err != nil {
				return nil, err
			}
		}
	}
	converted := slices.Clone(objects)
	for i, given := range objects {
		if isDone(given) {
			continue
		}
		if !isDone(pending[0]) {
			return nil, fmt.Errorf("no hook converts %s from %s to %s", kube.KeyOf(given), given.GetAPIVersion(), to.APIVersion())
		}
		converted[i] = withMetadataOf(given, pending[0])
		pending = pending[1:]
	}
	return converted, nil
}

// withMetadataOf takes only the labels and annotations from a converted object's own metadata.
func withMetadataOf(given, converted kube.Object) kube.Object {
	labels, annotations := converted.GetLabels(), converted.GetAnnotations()
	converted.Object["metadata"] = runtime.DeepCopyJSONValue(given.Object["metadata"])
	converted.SetLabels(labels)
	converted.SetAnnotations(annotations)
	return converted
}

// chains are searched by the operator's own code, with its mistakes.
func (w *webhooks) chains() *conversion.ChainStorage {
	chains := conversion.NewChainStorage()
	for _, q := range w.engine.queues {
		for _, binding := range q.hook.Config.KubernetesConversion {
			for _, rule := range binding.Webhook.Rules {
				chains.Get(binding.Webhook.CrdName).Put(rule)
			}
		}
	}
	return chains
}

func (w *webhooks) step(crd string, rule conversion.Rule, objects []kube.Object, to kube.Kind) ([]kube.Object, error) {
	request := &apiextensionsv1.ConversionRequest{DesiredAPIVersion: to.APIVersion()}
	for _, o := range objects {
		request.Objects = append(request.Objects, runtime.RawExtension{Object: o})
	}
	for _, q := range w.engine.queues {
		for _, binding := range q.hook.Config.KubernetesConversion {
			if binding.Webhook.CrdName != crd || !slices.Contains(binding.Webhook.Rules, rule) {
				continue
			}
			next := bindingcontext.BindingContext{
				Binding: binding.BindingName, FromVersion: rule.FromVersion, ToVersion: rule.ToVersion,
				ConversionReview: &apiextensionsv1.ConversionReview{Request: request},
			}
			next.Metadata.BindingType = hooktypes.KubernetesConversion
			next.Metadata.IncludeSnapshots = binding.IncludeSnapshotsFrom
			run := w.call(q, next, conversionTimeout)
			if run.Err != nil {
				return nil, fmt.Errorf("%s: webhook %q fails: %w", q.hook.Name, binding.BindingName, run.Err)
			}
			return run.Converted, nil
		}
	}
	return nil, fmt.Errorf("no hook has the conversion %s", rule)
}
