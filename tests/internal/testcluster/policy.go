package testcluster

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/hookset/hookset/lib/hook"
)

// Freeze makes an admission policy refuse every update of an existing object, until thaw is called.
func (c *Cluster) Freeze(ref hook.Ref) (thaw func()) {
	c.t.Helper()
	return c.deny(ref, "UPDATE", fmt.Sprintf("object.metadata.name != '%s'", ref.Name), func() error {
		_, err := c.Resource(ref).Patch(c.t.Context(), ref.Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"probe":""}}}`),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

// RefuseCreation makes an admission policy refuse every new object of ref's kind, until allow is called.
func (c *Cluster) RefuseCreation(ref hook.Ref) (allow func()) {
	c.t.Helper()
	return c.deny(ref, "CREATE", "false", func() error { return c.rehearseCreation(ref) })
}

func (c *Cluster) deny(ref hook.Ref, operation, unless string, probe func() error) (allow func()) {
	c.t.Helper()
	resource := resourceOf(ref)
	policy := hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicy", Name: "deny-" + rand.String(8)}
	binding := policy
	binding.Kind += "Binding"
	c.Create(policy, fmt.Sprintf(`spec:
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [%s], operations: [%s], resources: [%s]}]}
  validations: [{expression: %q}]`, resource.Group, resource.Version, operation, resource.Resource, unless))
	c.Create(binding, `spec: {policyName: `+policy.Name+`, validationActions: [Deny]}`)
	Eventually(c.t, "the policy to take effect", func() bool { return strings.Contains(fmt.Sprint(probe()), policy.Name) })
	return func() { c.Delete(binding) }
}

// ExhaustQuota makes a quota refuse every new custom resource of ref's kind and namespace.
func (c *Cluster) ExhaustQuota(ref hook.Ref) {
	c.t.Helper()
	quota := hook.Ref{APIVersion: "v1", Kind: "ResourceQuota", Namespace: ref.Namespace, Name: "exhausted"}
	none := fmt.Sprintf(`{count/%s: "0"}`, resourceOf(ref).GroupResource())
	c.Create(quota, "spec: {hard: "+none+"}")
	c.Patch(quota, "status: {hard: "+none+", used: "+none+"}", "status") // no controller runs here
	Eventually(c.t, "the quota to take effect", func() bool { return strings.Contains(fmt.Sprint(c.rehearseCreation(ref)), "exceeded quota") })
}

// rehearseCreation makes an object that is valid as an Event too, since validation precedes admission.
func (c *Cluster) rehearseCreation(ref hook.Ref) error {
	ref.Name = "probe"
	probe, err := Object(ref, "involvedObject: {namespace: "+ref.Namespace+"}")
	if err == nil {
		_, err = c.Resource(ref).Create(c.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	return err
}
