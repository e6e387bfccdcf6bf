// Package install writes and checks what an installation needs, from what hooks declare.
package install

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// An Installation is one shell-operator with its hooks.
type Installation struct {
	Name, Namespace, Image string
	Hooks                  []hook.Description
	// Scripts are the hooks that are not built on lib/hook, and so do not read its settings.
	Scripts []hook.Description
	// Others are the catalog's hooks that stay disabled, also in an image too old for HOOKSET_ONLY.
	Others   []string
	Settings map[string]string
	// CRDs is YAML to install too, or empty.
	CRDs string
}

// Manifests returns YAML in the order in which to apply it, and the namespaces that must exist already.
//
// It holds no Namespace that belongs to someone else: applying one could strip its labels, and
// deleting the manifests would delete it.
func (in Installation) Manifests() (manifests string, required []string, err error) {
	for flag, name := range map[string]string{"name": in.Name, "namespace": in.Namespace} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return "", nil, fmt.Errorf("the %s %q must be at most 63 lower-case letters, digits and hyphens", flag, name)
		}
	}
	if in.Image == "" || strings.ContainsAny(in.Image, " \t\r\n") {
		return "", nil, fmt.Errorf("%q is not an image", in.Image)
	}
	if _, given := in.Settings[protocol.Only]; given {
		return "", nil, fmt.Errorf("%s cannot be set, since it follows from the hooks that you name", protocol.Only)
	}
	needs := in.Needs()
	created := []string{in.Namespace}
	for _, need := range needs {
		// A cluster that lacks the CRD lacks the namespace for its objects too.
		if need.Namespace != "" && defines(in.CRDs, need.Kind) && !slices.Contains(created, need.Namespace) {
			created = append(created, need.Namespace)
		}
	}
	for _, need := range needs {
		if need.Namespace != "" && !isSystem(need.Namespace) && !slices.Contains(created, need.Namespace) {
			required = append(required, need.Namespace)
		}
	}
	var objects []runtime.Object
	for _, namespace := range slices.DeleteFunc(created, isSystem) {
		objects = append(objects, &corev1.Namespace{TypeMeta: typeMeta("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	}
	objects = append(objects, &corev1.ServiceAccount{TypeMeta: typeMeta("v1", "ServiceAccount"), ObjectMeta: in.meta(in.Namespace, in.Name)})
	objects = append(objects, in.RBAC()...)
	objects = append(objects, in.deployment())
	var documents []string
	if in.CRDs != "" {
		if documents, err = labelledCRDs(in.CRDs, in.Hooks); err != nil {
			return "", nil, err
		}
	}
	for _, object := range objects {
		document, err := marshal(object)
		if err != nil {
			return "", nil, err
		}
		documents = append(documents, document)
	}
	return strings.Join(documents, "---\n"), slices.Compact(required), nil
}

func isSystem(namespace string) bool {
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, namespace)
}

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func (in Installation) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "hookset", "app.kubernetes.io/instance": in.Name}
}

func (in Installation) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: in.labels()}
}

// marshal leaves out the empty fields that the API types always write.
func marshal(object runtime.Object) (string, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return "", err
	}
	for _, empty := range []string{"status", "metadata.creationTimestamp", "spec.template.metadata.creationTimestamp"} {
		unstructured.RemoveNestedField(fields, strings.Split(empty, ".")...)
	}
	if _, isNamespace := object.(*corev1.Namespace); isNamespace {
		delete(fields, "spec")
	}
	document, err := yaml.Marshal(fields)
	return string(document), err
}
