package testcluster

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/hook"
)

// Freeze makes an admission policy refuse every update of an existing object, until thaw is called.
func (c *Cluster) Freeze(ref hook.Ref) (thaw func()) {
	c.t.Helper()
	resource := resourceOf(ref)
	policy := hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicy", Name: "freeze-" + ref.Name}
	binding := policy
	binding.Kind += "Binding"
	c.Create(policy, fmt.Sprintf(`spec:
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [%s], operations: [UPDATE], resources: [%s]}]}
  validations: [{expression: "object.metadata.name != '%s'"}]`, resource.Group, resource.Version, resource.Resource, ref.Name))
	c.Create(binding, `spec: {policyName: `+policy.Name+`, validationActions: [Deny]}`)
	Eventually(c.t, "the policy to take effect", func() bool {
		_, err := c.Resource(ref).Patch(c.t.Context(), ref.Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"probe":""}}}`),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	return func() { c.Delete(binding) }
}
