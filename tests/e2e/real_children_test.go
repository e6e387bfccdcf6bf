package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

func TestRealServerNamesWhatAChildLacks(t *testing.T) {
	needsServers(t)
	state := "--state=" + tempFile(t, `{apiVersion: example.com/v1, kind: Bundle, metadata: {name: a, namespace: default}, `+wanting(
		`{apiVersion: `+rbacV1+`, kind: RoleBinding, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: Group, name: a}]}`,
		`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, policyType: [Egress]}}`)+"}")

	refused := runHookctl(t, "run", "--real", programs.Hook(t, programs.Bundle), state)
	expectEqual(t, refused.Exit, "1")
	expectAllIn(t, refused.Stderr, `declare hook.Permission{APIVersion: "`+rbacV1+`", Kind: "ClusterRole", Names: []string{"admin"}, Verbs: []string{"bind"}} in Writes`)

	allowed := runHookctl(t, "run", "--real", programs.Hook(t, programs.Bundle), state, "--set=BUNDLE_BIND=admin")
	expectAllIn(t, allowed.OK(t), "+++ RoleBinding default/a")
	expectAllIn(t, allowed.Stderr, `unknown field "spec.policyType"`, "it keeps asking for JQPatch NetworkPolicy default/a:")
	if strings.Contains(allowed.Stdout, "+++ ClusterRole") {
		t.Errorf("the server's own roles show in %s", allowed.Stdout)
	}
}

func TestAggregatedRolesAreFilledAsByKubernetes(t *testing.T) {
	c := start(t)
	c.StartAggregation()
	const addition = `{apiVersion: ` + rbacV1 + `, kind: ClusterRole, metadata: {name: widgets, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}},
  rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get]}]}`
	c.Kubectl(addition, "create", "--filename=-").OK(t)
	const show = `kubectl get clusterrole admin --output jsonpath='{range .rules[*]}{@}{"\n"}{end}' | sort | cksum`
	result := hooktest.Scenario{
		Hooks: []string{bashHook(t, `kubernetes: [{kind: ClusterRole, nameSelector: {matchNames: [admin]}}]`, show)},
		Real:  true, Then: []hooktest.Step{{Apply: addition}},
	}.Run(t)
	testcluster.Eventually(t, "the controller to fill admin alike", func() bool {
		theirs := programs.Exec(t, []string{"KUBECONFIG=" + c.AdminKubeconfig, "HOME=" + t.TempDir(), "PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + ":" + os.Getenv("PATH")}, "bash", "-c", show)
		return strings.HasSuffix(result.After(1).Log(), "info: "+theirs.OK(t))
	})
}

// The real server is the judge of which of these changes it refuses.
func TestMemoryRefusesTheSameChangesOfImmutableFields(t *testing.T) {
	c := start(t)
	const workload = `spec: {selector: {matchLabels: {a: a}}, template: {metadata: {labels: {a: a, b: b}}, spec: {containers: [{name: a, image: a}]}}}`
	for i, each := range []struct{ apiVersion, kind, content, patch string }{
		{rbacV1, "RoleBinding", "roleRef: {kind: ClusterRole, name: admin}", "roleRef: {name: view}"},
		{rbacV1, "RoleBinding", "roleRef: {kind: ClusterRole, name: admin}", "subjects: [{kind: Group, name: a}]"},
		{"apps/v1", "Deployment", workload, "spec: {selector: {matchLabels: {b: b}}}"},
		{"apps/v1", "StatefulSet", workload, "spec: {selector: {matchLabels: {b: b}}}"},
		{"v1", "Secret", "data: {}", "type: other"},
		{"v1", "ConfigMap", "immutable: true, data: {a: a}", "data: {a: b}"},
		{"v1", "ConfigMap", "immutable: true, data: {a: a}", "metadata: {labels: {a: b}}"},
		{"v1", "Node", `spec: {providerID: "a://a"}`, `spec: {providerID: "a://b"}`},
		{"v1", "Node", `spec: {providerID: ""}`, `spec: {providerID: "a://b"}`},
	} {
		ref := inDefault(each.apiVersion, each.kind, fmt.Sprint("object-", i))
		if each.kind == "Node" {
			ref.Namespace = ""
		}
		c.Create(ref, "{"+each.content+"}")
		forReal := c.Kubectl("", "patch", each.kind, ref.Name, "--type=merge", "--patch", each.patch)
		operation := fmt.Sprintf("{operation: MergePatch, apiVersion: %s, kind: %s, namespace: %q, name: %s, mergePatch: {%s}}", ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, each.patch)
		_, inMemory := hooktest.Scenario{
			Hooks: []string{bashHook(t, "onStartup: 1", "echo '"+operation+"' >$KUBERNETES_PATCH_PATH")}, Objects: manifestOf(ref, each.content),
		}.Try(t)
		if strings.Contains(fmt.Sprint(inMemory), "immutable") != (forReal.Exit != 0) || (inMemory == nil) != (forReal.Exit == 0) {
			t.Errorf("%s with %s: in memory %v, and for real %+v", ref, each.patch, inMemory, forReal)
		}
	}
}
