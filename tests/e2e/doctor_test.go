package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const nodeTemplates = "node-templates"

// The DaemonSet controller is the judge: doctor must pass exactly those that get a Pod on each Node.
func TestDoctorJudgesDaemonSetsAsTheirControllerDoes(t *testing.T) {
	c := start(t)
	for name, rest := range map[string]string{
		"cpu": `metadata: {labels: {pool: cpu}}, spec: {taints: [` + gateTaint + `, ` + foreignTaint + `]}`,
		"gpu": `metadata: {labels: {pool: gpu}}, spec: {taints: [` + gateTaint + `, {key: gpu, value: big, effect: NoSchedule}]}`,
	} {
		c.Create(node(name), `{`+rest+`, status: {conditions: [{type: Ready, status: "True"}]}}`)
	}
	c.StartScheduling()
	for _, name := range []string{"cpu", "gpu"} {
		c.Await(node(name), `spec.taints.#(key=="`+notReadyKey+`")`, "")
	}
	const gate, all = "{key: " + gateKey + ", operator: Exists}", "tolerations: [{operator: Exists}]"
	const offGPUs = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: NotIn, values: [gpu]}]}]}}}`
	doctor := func(more ...string) programs.Result {
		return hookctl(t, "doctor", []string{releaseNodes}, append(more, "--kubeconfig="+c.AdminKubeconfig)...)
	}
	for name, test := range map[string]struct{ pod, failure string }{
		"any-taint":    {all, ""},
		"each-taint":   {"tolerations: [" + gate + ", {key: gpu, value: big}]", ""},
		"no-gate":      {"tolerations: [{key: gpu, operator: Exists}]", "does not tolerate the taint " + gateKey + ":NoSchedule, so its Pod never comes"},
		"other-effect": {"tolerations: [{key: " + gateKey + ", effect: NoExecute}, {key: gpu, operator: Exists}]", "fix: add " + gate},
		"other-value":  {"tolerations: [" + gate + ", {key: gpu, value: small}]", "is needed on gpu, but it does not tolerate the taint gpu=big:NoSchedule"},
		"selector":     {all + ", nodeSelector: {pool: gpu}", "is needed on cpu, but its nodeSelector or node affinity does not match"},
		"affinity":     {all + ", " + offGPUs, "is needed on gpu, but its nodeSelector or node affinity does not match"},
	} {
		ref := inDefault("apps/v1", "DaemonSet", name)
		c.Create(ref, fmt.Sprintf(`spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s, containers: [{name: a, image: a}]}}}`, name, test.pod))
		c.Await(ref, "status.observedGeneration", "1")
		got := doctor("--set=HOOKSET_GATE_DAEMONSETS=default/" + name)
		// The operator's own pod has a Node throughout, so the exit status is the DaemonSet's.
		if runsEverywhere := c.Get(ref).Get("status.desiredNumberScheduled").Int() == 2; runsEverywhere != (got.Exit == 0) || runsEverywhere != (test.failure == "") {
			t.Errorf("%s runs everywhere: %v, but doctor says:\n%s", name, runsEverywhere, got.Stdout)
		}
		expectAllIn(t, got.Stdout, test.failure)
	}
	for requirement, want := range map[string]string{
		"default/selector@pool=gpu":  "0 ok    the DaemonSet default/selector can run on each Node that needs it (1)",
		"default/selector@pool=gup":  `1 FAIL  the DaemonSet default/selector is for gpu, but no Node matches "pool=gup"`,
		"default/any-taint@pool=tpu": `0 skip  no Node matches "pool=tpu"`,
		"default/selectr":            "1 FAIL  the DaemonSet default/selectr does not exist",
	} {
		got := doctor("--set=HOOKSET_GATE_DAEMONSETS=" + requirement)
		expectEqual(t, got.Exit, want[:1])
		expectAllIn(t, got.Stdout, want[2:])
	}
	doctor("--set=HOOKSET_GATE_DAEMONSETS=default/selector", "--set=HOOKSET_NODE_SELECTOR=pool=gpu").OK(t)

	c.Patch(node("cpu"), "spec: {unschedulable: true}")
	expectAllIn(t, doctor("--set=HOOKSET_GATE_CONDITIONS=Ready=True").Stdout,
		"FAIL  no Node can take the pod that hookctl manifests would give: it does not tolerate the taint gpu=big:NoSchedule (gpu); it does not tolerate the taint node.kubernetes.io/unschedulable:NoSchedule (cpu)")
	blind := hookctl(t, "doctor", programs.HooksOffByDefault, "--kubeconfig="+tempFile(t, c.Kubeconfig("nobody")), "--set="+programs.TurnOn[0], "--set="+programs.TurnOn[2])
	expectAllIn(t, blind.Stdout, "FAIL  a dry run fails", "FAIL  the DaemonSets cannot be checked", "skip  it cannot be checked by a user who may not list")
}

func TestSlipsInTemplatesCostNothing(t *testing.T) {
	c := start(t)
	c.AddWorker()
	c.Create(testcluster.Namespace("ops"), "{}")
	const poolSize = 6
	for i := range poolSize {
		c.Create(node(fmt.Sprint("db-", i)), "metadata: {labels: {pool: database}}")
	}
	hooks, source := []string{nodeTemplates, setProviderID}, "HOOKSET_TEMPLATES_CONFIGMAP=ops/templates"
	op := testoperator.Shell(t, c, hooks, source, everySecond).Start()
	tool := func(command string, more ...string) programs.Result {
		return hookctl(t, command, hooks, append(more, "--kubeconfig="+c.AdminKubeconfig, "--set="+source)...)
	}
	expectDoctorFails := func(parts ...string) {
		t.Helper()
		// The setting comes from the Deployment.
		got := hookctl(t, "doctor", hooks, "--kubeconfig="+c.AdminKubeconfig, "--as=hookset/hookset")
		expectEqual(t, got.Exit, "1")
		expectAllIn(t, got.Stdout, append(parts, "1 problem.")...)
	}
	awaitTainted := func(want int) {
		t.Helper()
		testcluster.Eventually(t, fmt.Sprint(want, " tainted Nodes"), func() bool {
			return want == len(slices.DeleteFunc(c.List(node("")), func(n gjson.Result) bool { return !n.Get(`spec.taints.#(key=="dedicated")`).Exists() }))
		})
	}
	expectDoctorFails("FAIL  ConfigMap ops/templates: no Node is changed: the ConfigMap does not exist", "kubectl --namespace ops create configmap templates")

	templates := hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "ops", Name: "templates"}
	const database = "{selector: pool=database, taints: [{key: dedicated, effect: NoSchedule}]}"
	big := "{selector: pool, annotations: {big: " + strings.Repeat("x", 140_000) + "}}"
	c.Create(templates, fmt.Sprintf("data: {database: %q, big: %q}", database, big))
	awaitTainted(poolSize)
	op.AwaitMetric(`hookset_template_problems{hook="node-templates",reason="too-large"} 1`)
	planned := tool("plan")
	expectAllIn(t, planned.Stderr, "the template big is too large")
	expectNoneIn(t, planned.OK(t), "xxxxxxxx")
	expectDoctorFails("ok    its templates are valid", "FAIL  ConfigMap ops/templates: the template big is too large")

	// This is the largest value that the hook takes for a Node with nothing else, so the API server must take it too.
	largest := strings.Repeat("x", (256<<10-len(`hookset.io/template-owned{"annotations":{},"labels":{},"taints":{}}big"big":"",`))/2)
	c.Patch(templates, fmt.Sprintf("data: {big: %q}", "{names: [worker], annotations: {big: "+largest+"}}"))
	c.Await(node("worker"), "metadata.annotations.big", largest)
	tool("doctor", "--as=hookset/hookset").OK(t)

	c.Patch(templates, fmt.Sprintf("data: {big: null, database: %q}", strings.Replace(database, "=database", "=databse", 1)))
	op.AwaitMetric(`hookset_template_problems{hook="node-templates",reason="unmatched"} 1`)
	expectDoctorFails("the template database matches no Node, so the 6 Nodes that hold its items keep them", "fix: kubectl --namespace ops edit configmap templates")
	c.Patch(templates, `data: {database: "selector: pool=database"}`)
	op.AwaitMetric(`hookset_template_problems{hook="node-templates",reason="invalid"} 1`)
	expectDoctorFails("ok    the ConfigMap ops/templates exists", "the template database is invalid: it has no labels, annotations or taints")
	expectNoMoreRequests(t, c, op, hooks...)
	awaitTainted(poolSize)
	c.Patch(templates, "data: null")
	awaitTainted(0)
	op.ExpectNoErrors()

	// With its namespace the hook loses its Role. The other hooks must still start.
	op.Kill()
	c.Kubectl("", "delete", "role,rolebinding", "--all", "--namespace=ops").OK(t)
	c.Create(node("later"), "{}")
	op.Start()
	c.Await(node("later"), providerID, "static://")

	// An operator without Events needs no rights for them.
	testoperator.Install(t, c, hooks, source, "HOOKSET_EVENTS=false")
	expectNoneIn(t, tool("doctor", "--as=hookset/hookset").OK(t), "Event is served")
}
