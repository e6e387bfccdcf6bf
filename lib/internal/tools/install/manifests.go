// Package install turns what hooks declare into what is installed: manifests, or a module of addon-operator.
package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// An Installation is one shell-operator with its hooks.
type Installation struct {
	Name, Namespace, Image string
	Hooks                  []*program.Hook
	Settings               map[string]string
	// FromSecrets are further settings.
	FromSecrets FromSecrets
	// CertManager has cert-manager make the webhooks' certificate.
	CertManager bool
	// Bootstrap runs the operator on a control plane that has no pod network yet.
	Bootstrap bool
	// HooksetOperator runs that in place of the stock operator.
	HooksetOperator bool
	// Resources are laid over the container's default requests.
	Resources corev1.ResourceRequirements
	// IsLocal is set for a run on a throw-away cluster, where hooks create their own Objects.
	IsLocal bool
	// Registers leaves the webhooks to the operator, as for a Deployment that Manifests has not written.
	Registers bool
	// LacksStatus is set for such a Deployment too, and for one of a release before hookctl status.
	LacksStatus bool
	// OwnCRDs are those that the hooks bring.
	OwnCRDs kube.CRDs

	// disabled has the hooks of HOOKSET_DISABLE as they would be if they were enabled.
	disabled []*program.Hook
	launch   program.Launch
}

// Check refuses an Installation whose Manifests would not run.
func (in Installation) Check() error {
	return cmp.Or(CheckName("name", in.Name), CheckName("namespace", in.Namespace), CheckImage(in.Image), in.CheckSettings(), in.checkServiceNames())
}

// Manifests returns YAML in the order in which to apply it, and the namespaces that must exist already.
//
// It holds no Namespace that belongs to someone else: applying one could strip its labels, and
// deleting the manifests would delete it.
func (in Installation) Manifests(crds kube.CRDs, certificate Certificate) (manifests string, required []string, err error) {
	created := []string{in.Namespace}
	for _, need := range in.Needs() {
		// A cluster that lacks the catalog's CRD lacks the namespace for its objects too.
		isForCRD := crds.Of(need.APIVersion, need.Kind) != nil && !in.bringsCRD(need)
		if need.Namespace != "" && isForCRD && !slices.Contains(created, need.Namespace) {
			created = append(created, need.Namespace)
		}
	}
	required = in.NamespacesBesides(created...)
	var objects []runtime.Object
	for _, definition := range crds {
		if definition, err = in.withConversion(definition, certificate.Bundle); err != nil {
			return "", nil, err
		}
		objects = append(objects, definition)
	}
	for _, namespace := range slices.DeleteFunc(created, isSystem) {
		meta := metav1.ObjectMeta{Name: namespace, Labels: in.namespaceLabels(namespace)}
		objects = append(objects, &corev1.Namespace{TypeMeta: typeMeta("v1", "Namespace"), ObjectMeta: meta})
	}
	objects = append(objects, in.ServiceAccount())
	objects = slices.Concat(objects, in.access(), in.StatusObjects(), in.Services())
	if in.CertManager {
		objects = append(objects, in.CertManagerObjects()...)
	} else if in.HasWebhooks() {
		objects = append(objects, in.Secret(certificate))
	}
	objects = append(objects, in.Deployment())
	// These come last, since they could refuse the other objects.
	for _, configuration := range in.Configurations(certificate.Bundle) {
		objects = append(objects, configuration)
	}
	manifests, err = marshalAll(objects)
	return manifests, required, err
}

// RBACManifests is Manifests for an operator that exists, and whose ServiceAccount has the Installation's name.
func (in Installation) RBACManifests() (manifests string, required []string, err error) {
	if problems := validation.IsDNS1123Subdomain(in.Name); len(problems) > 0 {
		return "", nil, fmt.Errorf("%q is not the name of a ServiceAccount", in.Name)
	}
	if err := cmp.Or(CheckName("namespace", in.Namespace), in.CheckSettings()); err != nil {
		return "", nil, err
	}
	manifests, err = marshalAll(in.access())
	return manifests, in.NamespacesBesides(in.Namespace), err
}

// access is the RBAC, and the objects that stand in place of a right to create them.
func (in Installation) access() []runtime.Object {
	objects := in.RBAC()
	for _, o := range in.Objects() {
		objects = append(objects, o)
	}
	return objects
}

func marshalAll(objects []runtime.Object) (string, error) {
	var documents []string
	for _, object := range objects {
		document, err := Marshal(object)
		if err != nil {
			return "", err
		}
		documents = append(documents, document)
	}
	return strings.Join(documents, "---\n"), nil
}

// CheckName refuses what cannot name a Deployment or a Namespace.
func CheckName(what, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("the %s %q must be at most 63 lower-case letters, digits and hyphens", what, name)
	}
	return nil
}

// CheckImage refuses what cannot be an image's name.
func CheckImage(image string) error {
	if image == "" || strings.ContainsAny(image, " \t\r\n") {
		return fmt.Errorf("%q is not an image", image)
	}
	return nil
}

// CheckSettings refuses the settings that an Installation makes itself, and a listener, operator setting or resource that cannot work.
func (in Installation) CheckSettings() error {
	if _, given := in.Settings[protocol.Only]; given {
		return fmt.Errorf("%s cannot be set, since it follows from the hooks that you name", protocol.Only)
	}
	for name := range in.NamedVariables() {
		if _, given := in.Settings[name]; given {
			return fmt.Errorf("%s cannot be set, since it follows from the operator's name and namespace", name)
		}
	}
	for name := range in.Variables() {
		if _, given := in.FromSecrets[name]; given {
			return fmt.Errorf("%s cannot come from a Secret, since the installation sets it", name)
		}
	}
	return cmp.Or(in.checkListener(), in.checkOperatorSettings(), in.checkResources())
}

// NamespacesBesides returns the other namespaces that get a Role, apart from those that every cluster has.
func (in Installation) NamespacesBesides(created ...string) (required []string) {
	for _, need := range in.Needs() {
		if need.Namespace != "" && !isSystem(need.Namespace) && !slices.Contains(created, need.Namespace) {
			required = append(required, need.Namespace)
		}
	}
	return slices.Compact(required)
}

// ServiceAccount is the operator's.
func (in Installation) ServiceAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{TypeMeta: typeMeta("v1", "ServiceAccount"), ObjectMeta: in.meta(in.Namespace, in.Name)}
}

func isSystem(namespace string) bool {
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, namespace)
}

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

// Every object of an Installation has the label NameLabel with the value AppName.
const NameLabel, AppName = "app.kubernetes.io/name", "hookset"

func (in Installation) labels() map[string]string {
	return map[string]string{NameLabel: AppName, "app.kubernetes.io/instance": in.Name}
}

func (in Installation) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: in.labels()}
}

// Marshal writes an object as a YAML document.
func Marshal(object runtime.Object) (string, error) {
	fields, err := Fields(object)
	if err != nil {
		return "", err
	}
	document, err := yaml.Marshal(fields)
	return string(document), err
}

// Fields leaves out the empty ones that the API types always write.
func Fields(object runtime.Object) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	for _, empty := range []string{"status", "metadata.creationTimestamp", "spec.template.metadata.creationTimestamp"} {
		unstructured.RemoveNestedField(fields, strings.Split(empty, ".")...)
	}
	if _, isNamespace := object.(*corev1.Namespace); isNamespace {
		delete(fields, "spec")
	}
	return fields, nil
}
