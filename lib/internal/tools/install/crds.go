package install

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// CRDs returns the OwnCRDs, and those of the catalog's YAML whose kinds the hooks use.
// Each has the labels that the hooks' settings need.
func (in Installation) CRDs(catalog string) (kube.CRDs, error) {
	set := slices.Clone(in.OwnCRDs)
	offered, err := kube.ParseCRDs(catalog)
	if err != nil {
		return nil, fmt.Errorf("the catalog's CRDs: %w", err)
	}
	for _, need := range in.Needs() {
		if definition := offered.Of(need.APIVersion, need.Kind); definition != nil && set.Of(need.APIVersion, need.Kind) == nil {
			set = append(set, definition)
		}
	}
	for _, h := range in.Hooks {
		for _, watch := range h.Description.Watches {
			if definition := set.Of(watch.APIVersion, watch.Kind); definition != nil {
				label(definition, watch.CRDLabels)
			}
		}
	}
	return set, nil
}

func (in Installation) bringsCRD(need program.Need) bool {
	defines := func(w protocol.Watched) bool {
		return w.CRD != "" && w.APIVersion == need.APIVersion && w.Kind == need.Kind
	}
	return slices.ContainsFunc(in.Hooks, func(h *program.Hook) bool { return slices.ContainsFunc(h.Description.Watches, defines) })
}

func label(definition kube.Object, labels map[string]string) {
	for key, value := range labels {
		if value == "" {
			unstructured.RemoveNestedField(definition.Object, "metadata", "labels", key)
		} else {
			_ = unstructured.SetNestedField(definition.Object, value, "metadata", "labels", key) // a CRD's metadata is an object
		}
	}
}
