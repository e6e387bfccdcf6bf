package apiserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Grant replaces the roles and bindings of the Operator, and waits until they allow what it needs.
// They go straight into etcd, since a Role's namespace must stay missing if the state lacks it.
func (c *Cluster) Grant(ctx context.Context, rbac []runtime.Object, needs []program.Need) error {
	for _, o := range c.granted {
		c.expect(o)
		if err := c.Delete(ctx, o); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	c.granted = nil
	for _, typed := range rbac {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if err != nil {
			return err
		}
		o := &unstructured.Unstructured{Object: fields}
		o.SetUID(uuid.NewUUID())
		if err := c.overwrite(ctx, o); err != nil {
			return err
		}
		c.granted = append(c.granted, o)
	}
	return awaitRights(ctx, c.restConfig(Operator), needs...)
}

func awaitRights(ctx context.Context, config *rest.Config, needs ...program.Need) error {
	account, err := kube.NewLive(config)
	if err != nil {
		return err
	}
	for _, need := range needs {
		err := await(ctx, "new roles to take effect", func() (bool, error) {
			return account.May(ctx, need.Verbs[0], need.AssumedKind(), need.Subresource, need.Namespace, need.Name)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitPolicies waits until the admission policies among objects are in force, which takes the API server
// up to a second. It adds one more, which denies a dry run that nobody else makes.
func (c *Cluster) awaitPolicies(ctx context.Context, objects []kube.Object) error {
	if !slices.ContainsFunc(objects, func(o kube.Object) bool { return strings.HasPrefix(o.GetKind(), "ValidatingAdmissionPolicy") }) {
		return nil
	}
	meta := metav1.ObjectMeta{Name: "hookctl-probe-" + string(uuid.NewUUID())}
	rule := admissionv1.NamedRuleWithOperations{ResourceNames: []string{meta.Name}}
	rule.Operations = []admissionv1.OperationType{admissionv1.Create}
	rule.Rule = admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"podtemplates"}}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta}
	policy.Spec.MatchConstraints = &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule}}
	policy.Spec.Validations = []admissionv1.Validation{{Expression: "false", Message: "the probe is in force"}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta}
	binding.Spec.PolicyName = meta.Name
	binding.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	probe := &corev1.PodTemplate{ObjectMeta: meta}
	probe.Template.Spec.Containers = []corev1.Container{{Name: "probe", Image: "probe"}}

	policies := c.typed.AdmissionregistrationV1().ValidatingAdmissionPolicies()
	bindings := c.typed.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	if _, err := policies.Create(ctx, policy, metav1.CreateOptions{}); err != nil {
		return err
	}
	if _, err := bindings.Create(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := await(ctx, "the admission policies to take effect", func() (bool, error) {
		_, err := c.typed.CoreV1().PodTemplates(metav1.NamespaceDefault).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return strings.Contains(fmt.Sprint(err), "ValidatingAdmissionPolicy"), nil
	})
	if err != nil {
		return err
	}
	if err := bindings.Delete(ctx, meta.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return policies.Delete(ctx, meta.Name, metav1.DeleteOptions{})
}
