package install

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hookset/hookset/lib/hook"
)

func defines(crds, kind string) bool { return strings.Contains(crds, " kind: "+kind+"\n") }

// labelledCRDs returns one document for each CRD, with the labels that the hooks' settings need.
func labelledCRDs(crds string, descriptions []hook.Description) (documents []string, _ error) {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(crds))
	for {
		var crd unstructured.Unstructured
		err := decoder.Decode(&crd.Object)
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("the catalog's CRDs: %w", err)
		}
		if crd.Object == nil {
			continue
		}
		for _, description := range descriptions {
			label(&crd, description.Watches)
		}
		document, err := marshal(&crd)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func label(crd *unstructured.Unstructured, watches []hook.Watched) {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	for _, watch := range watches {
		if schema.FromAPIVersionAndKind(watch.APIVersion, watch.Kind).GroupKind() != (schema.GroupKind{Group: group, Kind: kind}) {
			continue
		}
		for key, value := range watch.CRDLabels {
			if value == "" {
				unstructured.RemoveNestedField(crd.Object, "metadata", "labels", key)
			} else {
				_ = unstructured.SetNestedField(crd.Object, value, "metadata", "labels", key) // a CRD's metadata is an object
			}
		}
	}
}
