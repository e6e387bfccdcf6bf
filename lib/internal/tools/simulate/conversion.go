package simulate

import (
	"context"
	"fmt"
	"slices"
	"time"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/webhook/conversion"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// conversionTimeout is the API server's.
const conversionTimeout = 30 * time.Second

func (s *simulator) Convert(_ context.Context, objects []memcluster.Object, to memcluster.Kind) ([]memcluster.Object, error) {
	return s.webhooks.Convert(objects, to)
}

// Convert sends the objects that need it as one list, as an API server does.
func (w *webhooks) Convert(objects []memcluster.Object, to memcluster.Kind) ([]memcluster.Object, error) {
	isDone := func(o memcluster.Object) bool { return o.GetAPIVersion() == to.APIVersion() }
	pending := slices.DeleteFunc(slices.Clone(objects), isDone)
	var sources []string
	for _, o := range pending {
		if !slices.Contains(sources, o.GetAPIVersion()) {
			sources = append(sources, o.GetAPIVersion())
		}
	}
	crd := to.Resource().GroupResource().String()
	for _, source := range sources {
		for _, rule := range w.chains().FindConversionChain(crd, conversion.Rule{FromVersion: source, ToVersion: to.APIVersion()}) {
			if !slices.ContainsFunc(pending, func(o memcluster.Object) bool { return !isDone(o) }) {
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
			return nil, fmt.Errorf("no hook converts %s from %s to %s", memcluster.KeyOf(given), given.GetAPIVersion(), to.APIVersion())
		}
		converted[i] = withMetadataOf(given, pending[0])
		pending = pending[1:]
	}
	return converted, nil
}

// withMetadataOf takes only the labels and annotations from a converted object's own metadata.
func withMetadataOf(given, converted memcluster.Object) memcluster.Object {
	labels, annotations := converted.GetLabels(), converted.GetAnnotations()
	converted.Object["metadata"] = runtime.DeepCopyJSONValue(given.Object["metadata"])
	converted.SetLabels(labels)
	converted.SetAnnotations(annotations)
	return converted
}

// chains are searched by the operator's own code, with its mistakes.
func (w *webhooks) chains() *conversion.ChainStorage {
	chains := conversion.NewChainStorage()
	for _, r := range w.runners {
		for _, binding := range r.config.KubernetesConversion {
			for _, rule := range binding.Webhook.Rules {
				chains.Get(binding.Webhook.CrdName).Put(rule)
			}
		}
	}
	return chains
}

func (w *webhooks) step(crd string, rule conversion.Rule, objects []memcluster.Object, to memcluster.Kind) ([]memcluster.Object, error) {
	request := &apiextensionsv1.ConversionRequest{DesiredAPIVersion: to.APIVersion()}
	for _, o := range objects {
		request.Objects = append(request.Objects, runtime.RawExtension{Object: o})
	}
	for _, r := range w.runners {
		for _, binding := range r.config.KubernetesConversion {
			if binding.Webhook.CrdName != crd || !slices.Contains(binding.Webhook.Rules, rule) {
				continue
			}
			next := bindingcontext.BindingContext{
				Binding: binding.BindingName, FromVersion: rule.FromVersion, ToVersion: rule.ToVersion,
				ConversionReview: &apiextensionsv1.ConversionReview{Request: request},
			}
			next.Metadata.BindingType = hooktypes.KubernetesConversion
			next.Metadata.IncludeSnapshots = binding.IncludeSnapshotsFrom
			_, out, err := w.call(r, next, conversionTimeout)
			if err != nil {
				return nil, fmt.Errorf("%s: webhook %q fails: %w", r.Name, binding.BindingName, err)
			}
			return out.Converted, nil
		}
	}
	return nil, fmt.Errorf("no hook has the conversion %s", rule)
}
