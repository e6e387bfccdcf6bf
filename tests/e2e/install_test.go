package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func expectAllIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestServiceAccountCanDoNoMoreThanItMust(t *testing.T) {
	c := start(t)
	populate(c)
	seeds.Prepare(c)
	for _, namespace := range []string{"kube-system", "default"} {
		c.Create(testcluster.Secret(namespace, "unrelated"), "{}")
	}
	_, kubeconfig := testoperator.Install(t, c, programs.HooksOnByDefault)
	asAccount := "--kubeconfig=" + tempFile(t, kubeconfig)
	for _, command := range []string{
		"get secret unrelated -n kube-system", "get secret unrelated -n default", "get secrets -n kube-system", "get secrets -A",
		"get secrets -n kube-system --field-selector metadata.name=unrelated",
		"delete secret " + cloudSecret.Name + " -n kube-system", "delete node metal", "get pods -A", "create secret generic x -n kubermatic",
	} {
		got := c.Kubectl("", append(strings.Fields(command), asAccount)...)
		if got.Exit == 0 || !strings.Contains(got.Stderr, "forbidden") {
			t.Errorf("kubectl %s: %+v", command, got)
		}
	}
	expectAllIn(t, c.Kubectl("", "get", "secrets", "-n", "kube-system", "--field-selector=metadata.name="+cloudSecret.Name, asAccount).OK(t), cloudSecret.Name)
	expectAllIn(t, hookctl(t, "plan", programs.HooksOnByDefault, asAccount).OK(t), "+  providerID: static://")
}

func TestDoctorGuidesAStockClusterToRunningHooks(t *testing.T) {
	c := start(t)
	hooks := programs.NodeManagerHooks
	auditor := "--kubeconfig=" + tempFile(t, c.Kubeconfig("auditor", "system:masters"))
	before := hookctl(t, "doctor", hooks, auditor, "--as=hookset/hookset")
	expectAllIn(t, before.Stdout,
		"ok    v1 Node is served", "FAIL  may not get, list, update, watch nodes", "DeckhouseControlPlane is not served", "manifests --crds",
		"may not list, watch secrets "+cloudSecret.Name+" in kube-system", "kubectl create namespace "+controlPlane.Namespace)
	if before.Exit != 1 {
		t.Errorf("exit %d", before.Exit)
	}
	for _, write := range c.Writes() {
		if write.Resource != "selfsubjectaccessreviews" {
			t.Errorf("doctor wrote %v", write)
		}
	}

	c.Kubectl(hookctl(t, "manifests", hooks, "--image=hookset", "--namespace=hookset", "--operator="+testoperator.Under(t), "--crds").OK(t), "apply", "--filename=-").OK(t)
	c.AwaitKind(controlPlane)
	expectAllIn(t, hookctl(t, "doctor", hooks, auditor, "--as=hookset/hookset").Stdout, "FAIL  no Node can take the pod of the Deployment hookset/hookset: the cluster has none")
	c.AddWorker()
	testcluster.Eventually(t, "doctor to pass", func() bool { return hookctl(t, "doctor", hooks, auditor, "--as=hookset/hookset").Exit == 0 })

	// The contract setting and the CRD's label must agree, whichever of the two is changed.
	const oldContract, newContract = "HOOKSET_CONTROL_PLANE_CONTRACT=v1beta1", "HOOKSET_CONTROL_PLANE_CONTRACT=v1beta2"
	applyFor := func(contract string) {
		c.Kubectl(hookctl(t, "manifests", hooks, "--image=hookset", "--namespace=hookset", "--operator="+testoperator.Under(t), "--crds", "--set="+contract).OK(t), "apply", "--filename=-").OK(t)
		hookctl(t, "doctor", hooks, auditor, "--set="+contract).OK(t)
		hookctl(t, "doctor", hooks, auditor).OK(t) // with no setting, either label will do
	}
	expectAllIn(t, hookctl(t, "doctor", hooks, auditor, "--set="+oldContract).Stdout, "FAIL  the CRD has the label cluster.x-k8s.io/v1beta2")
	applyFor(oldContract)
	expectAllIn(t, hookctl(t, "doctor", hooks, auditor, "--set="+newContract).Stdout, "FAIL  the CRD lacks the label cluster.x-k8s.io/v1beta2")
	applyFor(newContract)

	c.Create(controlPlane, "spec: {}")
	op := testoperator.Shell(t, c, hooks, newContract).Start()
	c.Await(controlPlane, "[status.ready,status.initialization]", `[true,{"controlPlaneInitialized":true}]`)
	pod := c.Get(testoperator.Deployment).Get("spec.template")
	for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
		if path := pod.Get("spec.containers.0." + probe + ".httpGet.path").Str; path == "" || op.Fetch(path) == "" {
			t.Errorf("the %s would fail", probe)
		}
	}
	if got := pod.Get("spec.tolerations.#.key").Raw; got != list("node.cloudprovider.kubernetes.io/uninitialized", csiKey) {
		t.Errorf("the pod tolerates %s", got)
	}
	// The API server itself judges the pod, by the strictest Pod Security Standard.
	c.Patch(testcluster.Namespace(testoperator.Name), `metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	c.Create(hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: testoperator.Name, Name: "pod"}, pod.Raw)
	op.ExpectNoErrors(lostRace)
}

func TestGeneratedModuleRunsWithoutTemplates(t *testing.T) {
	c := start(t)
	populate(c)
	op := testoperator.Addon(t, c, []string{discoverCloud, removeCSITaints}).WithoutTemplate().Start()
	c.Await(node("metal"), taintKeys, list("dedicated", notReadyKey))
	testcluster.Eventually(t, "the operator to be ready", func() bool { return op.Fetch("/readyz") != "" })
	op.ExpectNoErrors()
}

func TestHookThatTheManifestsDoNotNameIsDisabled(t *testing.T) {
	c := start(t)
	c.Create(node("metal"), "{}")
	op := testoperator.Shell(t, c, []string{setProviderID})
	op.AddUnnamedHook(programs.Sample) // starts first, and has neither its CRDs nor its rights
	op.Start()
	c.Await(node("metal"), providerID, "static://")
	op.ExpectNoErrors()
}

func TestUninstallRemovesOneInstallation(t *testing.T) {
	c := start(t)
	p := newProject(t, c)
	p.run(`for namespace in hookset other; do
  hookctl manifests "$@" --operator hookset-operator --image i -n $namespace | kubectl apply --filename -
  echo '{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: hookset}}' | kubectl create -n $namespace --filename -
done`, programs.Build(t, "lib/internal/tools/scaffold/webhook"), programs.Hook(t, discoverCloud))
	installed := func() (objects []string) {
		const kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations,deployments,services,secrets,serviceaccounts,leases,roles,rolebindings,clusterroles,clusterrolebindings"
		for _, object := range gjson.Get(p.run("kubectl get --all-namespaces --output json "+kinds), "items.#.[kind,metadata.namespace,metadata.name]").Array() {
			if strings.Contains(object.Raw, "hookset") {
				objects = append(objects, object.Raw)
			}
		}
		return objects
	}
	before := installed()
	others := slices.DeleteFunc(slices.Clone(before), func(object string) bool { return !strings.Contains(object, "other") })
	expectEqual(t, len(before), fmt.Sprint(2*len(others)))
	p.run(manual.Commands(t, "docs/guides/uninstall.md", "The operator"))
	expectEqual(t, installed(), fmt.Sprint(others))
	if !c.Get(valuesSecret).Exists() {
		t.Errorf("%v is gone with the operator", valuesSecret)
	}
}

func TestInstallPageAndAPlanAsInstalled(t *testing.T) {
	c := start(t)
	c.AddWorker()
	hookPaths(t, []string{setProviderID, removeCSITaints})
	p := newProject(t, c)
	const page = "docs/guides/install.md"
	programs.WriteFile(t, p.dir+"/hookset.yaml", pageConfig(t, page)+"  HOOKSET_DRY_RUN: true\n")
	// The start pages' tests build an image.
	printed := p.run(strings.NewReplacer("hookctl image\n", "", "hookctl doctor\n", "").Replace(manual.Commands(t, page, "Install hooks")))
	expectAllIn(t, printed, "+  providerID: static:///worker", "deployment.apps/hookset created")
	testcluster.Eventually(t, "doctor to find only the dry runs", func() bool {
		printed := p.try("hookctl doctor").Stdout
		return strings.Count(printed, "FAIL  it is in a dry run") == 2 && strings.HasSuffix(printed, "\n2 problems.\n")
	})

	p.run("rm hookset.yaml")
	expectAllIn(t, p.run("hookctl plan set-provider-id"), "+  providerID: static://\n")
	expectAllIn(t, p.run("hookctl plan set-provider-id --as hookset/hookset"), "+  providerID: static:///worker")
	expectAllIn(t, p.run("hookctl plan set-provider-id --as hookset/hookset --set HOOKSET_PROVIDER_ID=flag://"), "+  providerID: flag://")
	expectAllIn(t, p.try("hookctl plan set-provider-id --as hookset/hooks").Stderr, "no Deployment runs as the ServiceAccount hookset/hooks")
}

// pageConfig is the hookset.yaml that a page shows.
func pageConfig(t *testing.T, page string) string {
	for _, block := range manual.Blocks(t, page) {
		if strings.HasPrefix(block.Text, "hooks: ") {
			return block.Text
		}
	}
	t.Fatalf("%s shows no hookset.yaml", page)
	return ""
}
