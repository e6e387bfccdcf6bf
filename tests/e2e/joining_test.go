package e2e

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	releaseNodes = "release-nodes"
	kubeadmPage  = "docs/start/new-cluster.md"
	removalPage  = "docs/guides/uninstall.md"
	gateKey      = "hookset.io/not-ready"
	gateTaint    = "{key: " + gateKey + ", effect: NoSchedule}"
	foreignTaint = "{key: example.com/foreign, value: kept, effect: PreferNoSchedule}"
	workerRole   = `metadata.labels.node-role\.kubernetes\.io/worker`
	digestLabel  = "node-restriction.kubernetes.io/hookset-template"
	csrDecisions = "status.conditions.#.type"
)

func TestNodeHooksBesideOtherWritersAndARogueKubelet(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, kubeadmFlags...)
	binaries := hookPaths(t, append([]string{setProviderID, removeCSITaints}, programs.HooksOffByDefault...))
	// This Node and its request are older than the operator.
	first := register(t, c, "metal-1", "10.0.0.11", "")
	backlog := first.request("backlog", "10.0.0.11")

	p := newProject(t, c)
	p.env = append(p.env, eventsOnly, "HOOKSET_RETRY=@every 24h")
	p.run(manual.Commands(t, kubeadmPage, templatesStep))
	// The fifth Node hook runs too, so that three hooks write taints.
	install := manual.Commands(t, kubeadmPage, settingsStep) + manual.Commands(t, kubeadmPage, installStep)
	install = strings.NewReplacer(releaseNodes, releaseNodes+", "+removeCSITaints, testoperator.Hookset, testoperator.Under(t)).Replace(install)
	// A race holds a hook's next write, which must be no Event.
	p.env = append(p.env, "HOOKSET_EVENTS=false")
	expectAllIn(t, p.run(install), "+  providerID: static:///metal-1", "+    type: Approved")
	testcluster.Eventually(t, "the roles to take effect", func() bool {
		return !strings.Contains(p.try("hookctl doctor").Stdout, "may not")
	})
	c.Create(node("control-1"), `metadata: {labels: {`+controlPlaneRole+`: ""}}`) // for the operator's pod
	withoutSettings := testoperator.Hookctl(t, "doctor", programs.HooksOffByDefault, "--kubeconfig="+c.AdminKubeconfig).OK(t)
	expectAllIn(t, withoutSettings, "it is off, and needs nothing; to turn it on, set HOOKSET_CSR_IP_RANGES")
	op := testoperator.Pod(t, c, testoperator.Deployment, binaries...).Start()
	c.Await(backlog, csrDecisions, list("Approved"))

	second := register(t, c, "metal-2", "10.0.0.12", gateTaint+", "+foreignTaint+", "+csiTaint)
	c.Create(csiNode("metal-2"), "spec: {drivers: []}")
	c.Await(second.request("own", "10.0.0.12"), csrDecisions, list("Approved"))
	c.Await(node("metal-2"), providerID, "static:///metal-2")
	c.Await(node("metal-2"), "["+workerRole+`,metadata.annotations.example\.com/rack]`, list("", "r7"))
	c.Await(node("metal-2"), taintKeys, list(gateKey, "example.com/foreign", notReadyKey, "dedicated"))
	second.report(`{conditions: [{type: Ready, status: "True"}]}`)
	op.AwaitMetric(`hookset_gate_nodes_waiting{hook="release-nodes",requirement="condition Ready=True"} 0`)
	op.AwaitMetric(`hookset_gate_nodes_waiting{hook="release-nodes",requirement="DaemonSet kube-system/kube-proxy"} 1`)
	// Another remover and another writer get in between the hook's decision and its write.
	second.startAgent("cilium")
	op.Race(releaseNodes, func() { second.startAgent("kube-proxy") }, func() {
		c.Kubectl("", "taint", "node", "metal-2", notReadyKey+"-", "late:NoSchedule").OK(t)
	})
	c.Await(node("metal-2"), taintKeys, list("late", "example.com/foreign", "dedicated"))
	c.Expect(node("metal-2"), "spec.taints.1", `{"effect":"PreferNoSchedule","key":"example.com/foreign","value":"kept"}`)

	expectOnlyHonestRequestsApproved(t, op, second)
	expectForgedRecordStripsNothing(t, op, first)

	p.run(manual.Commands(t, removalPage, "Node templates"))
	c.Await(node("metal-2"), "[metadata.labels,metadata.annotations,"+taintKeys+"]", "["+list("late", "example.com/foreign")+"]")
	op.Kill()
	register(t, c, "metal-3", "10.0.0.13", gateTaint)
	expectAllIn(t, p.try(manual.Commands(t, removalPage, "The start-up taint")).Stderr, "not found")
	c.Expect(node("metal-3"), taintKeys, list(notReadyKey))
}

func expectOnlyHonestRequestsApproved(t *testing.T, op *testoperator.Operator, k kubelet) {
	t.Helper()
	k.report(`{addresses: [{type: ExternalIP, address: 10.0.0.11}, {type: InternalDNS, address: 10.0.0.1}, {type: ExternalDNS, address: 10.96.0.1}]}`)
	var refused []hook.Ref
	for ip, cause := range map[string]string{
		"10.0.0.11": "is an address of the Node metal-1", "10.0.0.1": "is in HOOKSET_CSR_EXCLUDED_IPS", "10.96.0.1": "is outside HOOKSET_CSR_IP_RANGES",
	} {
		refused = append(refused, k.requestLater("for-"+ip, ip))
		op.AwaitLog(ip + " " + cause)
	}
	early := k.requestLater("early", "10.0.0.22")
	op.AwaitLog("10.0.0.22 is not among")
	op.AwaitMetric(`hookset_csr_pending{hook="approve-kubelet-csrs",reason="address"} 1`)
	op.AwaitMetric(`hookset_csr_pending{hook="approve-kubelet-csrs",reason="not-allowed"} 0`)
	k.report(`{addresses: [{type: InternalIP, address: 10.0.0.22}]}`)
	k.cluster.Await(early, csrDecisions, list("Approved"))
	op.AwaitMetric(`hookset_csr_pending{hook="approve-kubelet-csrs",reason="address"} 0`)
	for _, request := range refused {
		k.cluster.Expect(request, "status", "{}")
	}

	client := k.cluster.Get(early).Get("spec.request").Str
	k.cluster.Create(hook.Ref{APIVersion: early.APIVersion, Kind: early.Kind, Name: "client"},
		"spec: {signerName: example.com/other, usages: [client auth], request: "+client+"}")
	expectAllIn(t, k.cluster.Kubectl("", "certificate", "approve", "client", "--as=system:serviceaccount:hookset:hookset").Stderr, "not permitted to approve")
}

func expectForgedRecordStripsNothing(t *testing.T, op *testoperator.Operator, k kubelet) {
	t.Helper()
	k.cluster.Kubectl("", "taint", "node", k.name, "quarantine:NoSchedule").OK(t)
	expectAllIn(t, k.kubectl("", "label", "node", k.name, "--overwrite", digestLabel+"=forged").Stderr, "is not allowed to modify labels")
	k.kubectl("", "annotate", "node", k.name, "--overwrite", `hookset.io/template-owned={"taints":{"quarantine:NoSchedule":""}}`).OK(t)
	op.AwaitMetric(`hookset_template_problems{hook="node-templates",reason="record"} 1`)
	k.cluster.Expect(node(k.name), taintKeys, list("quarantine", notReadyKey))
}
