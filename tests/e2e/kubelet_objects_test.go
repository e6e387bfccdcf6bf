package e2e

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	// kubeletObjects has what real kubelets have written. tests/cluster -capture rewrites the files.
	kubeletObjects = "testdata/kubelet"

	nodeHooks = "set-provider-id node-templates approve-kubelet-csrs release-nodes"
)

// brokenPods are mistakes in one field of the operator's container, with what the operator then logs, and the cause that doctor gives.
var brokenPods = []struct{ name, field, value, logs, cause string }{
	{"operator-without-image", "image", "example.com/hookset:typo", "", "its Node cannot pull example.com/hookset:typo"},
	{
		"operator-without-server", "env/-", "{name: KUBERNETES_SERVICE_HOST, value: 10.0.0.99}",
		"not ready: the API server has not answered", "its container shell-operator runs, but has not passed its readiness probe",
	},
	{"operator-without-secret", "envFrom", "[{secretRef: {name: typo}}]", "", "CreateContainerConfigError"},
	{"operator-that-exits", "command/-", "--typo", "unknown flag: --typo", "its container shell-operator has exited"},
}

func storedObjects(t *testing.T, name string) gjson.Result {
	objects, err := yaml.YAMLToJSON([]byte(programs.ReadFile(t, filepath.Join(kubeletObjects, name+".yaml"))))
	programs.Must(t, err)
	return gjson.ParseBytes(objects)
}

// runOnStored runs the hooks with the kubeadm page's settings and templates, when the first file's Node has the given age.
func runOnStored(t *testing.T, age time.Duration, names ...string) hooktest.Result {
	_, templates, _ := strings.Cut(manual.Commands(t, kubeadmPage, templatesStep), "<<'EOF'\n")
	scenario := hooktest.Scenario{
		Hooks:   hookPaths(t, strings.Fields(nodeHooks)),
		Objects: strings.TrimSuffix(templates, "EOF\n"),
		Now:     storedObjects(t, names[0]).Get(`#(kind=="Node").metadata.creationTimestamp`).Time().Add(age),
	}
	scenario.Settings = pageSettings(t)
	for _, name := range names {
		scenario.State = append(scenario.State, filepath.Join(kubeletObjects, name+".yaml"))
	}
	return scenario.Run(t)
}

func TestHooksOnARealControlPlanesNodeAndRequests(t *testing.T) {
	t.Parallel()
	result := runOnStored(t, time.Minute, "new-control-plane")
	expectEqual(t, result.Object("Node control-1").Get("["+providerID+","+workerRole+"]").Raw, list("static:///control-1"))
	serving := storedObjects(t, "new-control-plane").Get(`#(spec.signerName=="kubernetes.io/kubelet-serving")#.metadata.name`).Array()
	for _, name := range serving {
		expectEqual(t, result.Object("CertificateSigningRequest "+name.Str).Get("status.conditions.#.reason").Raw, list("HooksetApproved"))
	}
	// The request for the kubelet's client certificate is left to Kubernetes.
	if changed := result.Changed(); len(serving) == 0 || len(changed) != len(serving)+1 {
		t.Errorf("with the serving requests %v, the hooks change %v", serving, changed)
	}
}

func TestHooksOnARealWorkerAndItsAgents(t *testing.T) {
	t.Parallel()
	held := list(gateKey)
	for _, test := range []struct {
		node, pods string
		age        time.Duration
		taints     string
	}{
		{"worker", "held-agents", time.Hour, held},
		{"worker", "ready-agents", time.Minute, ""},
		// The Pods are left from the Node that was deleted.
		{"worker-again", "ready-agents", time.Minute, held},
		{"worker-again", "ready-agents", 2 * time.Minute, ""},
	} {
		if got := runOnStored(t, test.age, test.node, test.pods).Object("Node metal-1").Get(taintKeys).Raw; cmp.Or(got, "[]") != cmp.Or(test.taints, "[]") {
			t.Errorf("%s with %s has the taints %s after %s", test.node, test.pods, got, test.age)
		}
	}
}

func TestDoctorSaysWhetherTheOperatorsPodRuns(t *testing.T) {
	c := start(t)
	c.AddWorker()
	testoperator.Install(t, c, []string{setProviderID})
	doctor := func() programs.Result {
		return runHookctl(t, "doctor", programs.Hook(t, setProviderID), "--kubeconfig="+c.AdminKubeconfig, "--as=hookset/hookset")
	}
	expectFailure := func(text string) {
		t.Helper()
		result := doctor()
		expectAllIn(t, result.Stdout, "FAIL  "+text, "1 problem.")
		expectEqual(t, result.Exit, "1")
	}
	testcluster.Eventually(t, "the roles to take effect", func() bool { return doctor().Exit == 0 })
	expectAllIn(t, doctor().OK(t), "skip  the Deployment hookset/hookset has no pod yet")

	pod := hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: testoperator.Name, Name: "p"}
	c.Create(pod, c.Get(testoperator.Deployment).Get("spec.template").Raw)
	expectAllIn(t, doctor().OK(t), "skip  no kubelet has reported on the pod hookset/p yet")
	c.Patch(pod, `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no free ports}]}`, "status")
	expectFailure("the pod hookset/p is not scheduled: no free ports")

	reportAsStored := func(name string) {
		c.Delete(pod)
		c.Create(pod, c.Get(testoperator.Deployment).Get("spec.template").Raw)
		c.Patch(pod, "status: "+storedObjects(t, name).Get("0.status.{phase,conditions,containerStatuses}").Raw, "status")
	}
	for _, broken := range brokenPods {
		reportAsStored(broken.name)
		expectFailure("the pod hookset/p is not Ready: " + broken.cause)
	}
	reportAsStored("operator-ready")
	expectAllIn(t, doctor().OK(t), "ok    the pod hookset/p is Ready")

	// This is all that the Node controller changes when a kubelet falls silent.
	c.Patch(pod, `status: {conditions: [{type: Ready, status: "False"}]}`, "status")
	expectFailure("the pod hookset/p is not Ready: its Node may be down")
	c.Patch(pod, "status: {phase: Failed, reason: Evicted}", "status")
	expectAllIn(t, doctor().OK(t), "has no pod yet")
	c.Patch(testoperator.Deployment, "spec: {replicas: 0}")
	expectFailure("the Deployment hookset/hookset has no replicas")
}
