package install

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/memcluster"
)

// An Installation is one shell-operator with its hooks.
type Installation struct {
	Name, Namespace, Image string
	Hooks                  []hook.Description
	// Others are the image's hooks that stay disabled.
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
	needs, created := Needs(in.Hooks), []string{in.Namespace}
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
	objects = append(append(objects, in.rbac(needs)...), in.deployment())
	var documents []string
	if in.CRDs != "" {
		documents = append(documents, in.CRDs)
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

// rbac gives a ClusterRole only for what has no namespace, and a Role in each namespace.
func (in Installation) rbac(needs []Need) (objects []runtime.Object) {
	const version = "rbac.authorization.k8s.io/v1"
	name := in.Namespace + ":" + in.Name // installations in two namespaces must not share a role
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: in.Namespace, Name: in.Name}}
	for len(needs) > 0 {
		namespace := needs[0].Namespace
		var rules []rbacv1.PolicyRule
		for ; len(needs) > 0 && needs[0].Namespace == namespace; needs = needs[1:] {
			rules = append(rules, needs[0].rule())
		}
		kind := "Role"
		if namespace == "" {
			kind = "ClusterRole" // which has a Role's fields, as their bindings have each other's
		}
		objects = append(objects,
			&rbacv1.Role{TypeMeta: typeMeta(version, kind), ObjectMeta: in.meta(namespace, name), Rules: rules},
			&rbacv1.RoleBinding{
				TypeMeta: typeMeta(version, kind+"Binding"), ObjectMeta: in.meta(namespace, name),
				Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name},
			})
	}
	return objects
}

func (n Need) rule() rbacv1.PolicyRule {
	kind, builtIn := memcluster.BuiltIn(n.APIVersion, n.Kind)
	if !builtIn {
		kind = memcluster.Guess(n.APIVersion, n.Kind)
	}
	rule := rbacv1.PolicyRule{APIGroups: []string{kind.Group}, Resources: []string{path.Join(kind.Name, n.Subresource)}, Verbs: n.Verbs}
	if n.Name != "" {
		rule.ResourceNames = []string{n.Name}
	}
	return rule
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

func defines(crds, kind string) bool { return strings.Contains(crds, " kind: "+kind+"\n") }
