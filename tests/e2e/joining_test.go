package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/operator"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

const (
	releaseNodes = "release-nodes"
	kubeadmPage  = "docs/kubeadm.md"
	gateKey      = "hookset.io/not-ready"
	gateTaint    = "{key: " + gateKey + ", effect: NoSchedule}"
	foreignTaint = "{key: example.com/foreign, value: kept, effect: PreferNoSchedule}"
	workerRole   = `metadata.labels.node-role\.kubernetes\.io/worker`
	digestLabel  = "node-restriction.kubernetes.io/hookset-template"
	csrDecisions = "status.conditions.#.type"
)

// A kubelet makes a real kubelet's requests, as that kubelet's user.
type kubelet struct {
	t                *testing.T
	cluster          *testcluster.Cluster
	name, kubeconfig string
}

func register(t *testing.T, c *testcluster.Cluster, name, ip, taints string) kubelet {
	t.Helper()
	k := kubelet{t, c, name, tempFile(t, c.Kubeconfig("system:node:"+name, "system:nodes"))}
	k.kubectl(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {taints: [%s]},
  status: {addresses: [{type: Hostname, address: %[1]s}, {type: InternalIP, address: %[3]s}], conditions: [{type: Ready, status: "False"}]}}`,
		name, taints, ip), "create", "--validate=false", "--filename=-").OK(t)
	return k
}

func (k kubelet) kubectl(stdin string, args ...string) programs.Result {
	return k.cluster.Kubectl(stdin, append(args, "--kubeconfig="+k.kubeconfig)...)
}

func (k kubelet) report(status string) {
	k.t.Helper()
	programs.Must(k.t, k.patchStatus("/api/v1/nodes/"+k.name, status))
}

// patchStatus does without kubectl, which first reads the subresource, as no kubelet may.
func (k kubelet) patchStatus(path, status string) error {
	config, err := clientcmd.BuildConfigFromFlags("", k.kubeconfig)
	programs.Must(k.t, err)
	patch, err := yaml.YAMLToJSON([]byte("status: " + status))
	programs.Must(k.t, err)
	return kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Patch(types.StrategicMergePatchType).
		AbsPath(path, "status").Body(patch).Do(k.t.Context()).Error()
}

func (k kubelet) request(name, ip string) hook.Ref {
	k.t.Helper()
	body, err := fleet.ServingRequest(name, k.name, ip).MarshalJSON()
	programs.Must(k.t, err)
	k.kubectl(string(body), "create", "--validate=false", "--filename=-").OK(k.t)
	return hook.Ref{APIVersion: "certificates.k8s.io/v1", Kind: "CertificateSigningRequest", Name: name}
}

// startAgent also does the part of the DaemonSet's controller.
func (k kubelet) startAgent() {
	k.t.Helper()
	pod := hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "kube-system", Name: "kube-proxy-" + k.name}
	k.cluster.Create(pod, `{metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy, uid: u, controller: true}]},
  spec: {nodeName: `+k.name+`, containers: [{name: proxy, image: proxy}]}}`)
	// The Node authorizer learns of the Pod a moment later.
	testcluster.Eventually(k.t, "the kubelet to report its Pod", func() bool {
		return k.patchStatus("/api/v1/namespaces/kube-system/pods/"+pod.Name, `{conditions: [{type: Ready, status: "True"}]}`) == nil
	})
}

func TestKubeadmPageTakesANodeFromJoiningToReady(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, "--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction")
	binaries := hookPaths(t, append([]string{setProviderID, removeCSITaints}, programs.HooksOffByDefault...))
	// This Node and its request are older than the operator.
	first := register(t, c, "metal-1", "10.0.0.11", "")
	backlog := first.request("backlog", "10.0.0.11")

	p := newProject(t, c)
	p.env = append(p.env, eventsOnly, "HOOKSET_RETRY=@every 24h")
	p.run(manualBlock(t, kubeadmPage, "## 1. Write the templates"))
	// The fifth Node hook runs too, so that three hooks write taints.
	install := strings.ReplaceAll(manualBlock(t, kubeadmPage, "## 2. Choose the settings, and install"), releaseNodes, releaseNodes+" "+removeCSITaints)
	expectAllIn(t, p.run(install), "+  providerID: static:///metal-1", "+    type: Approved", "ok    may approve signers")
	withoutSettings := operator.Hookctl(t, "doctor", programs.HooksOffByDefault, "--kubeconfig="+c.AdminKubeconfig).OK(t)
	expectAllIn(t, withoutSettings, "it is off, and needs nothing; to turn it on, set HOOKSET_CSR_IP_RANGES")
	op := operator.Pod(t, c, operator.Deployment, binaries...).Start()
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
	op.Race(releaseNodes, second.startAgent, func() {
		c.Kubectl("", "taint", "node", "metal-2", notReadyKey+"-", "late:NoSchedule").OK(t)
	})
	c.Await(node("metal-2"), taintKeys, list("late", "example.com/foreign", "dedicated"))
	c.Expect(node("metal-2"), "spec.taints.1", `{"effect":"PreferNoSchedule","key":"example.com/foreign","value":"kept"}`)
	expectAllIn(t, p.run(manualBlock(t, kubeadmPage, "## 4. Join a Node")), "static:///metal-2", "worker", "Approved")

	expectOnlyHonestRequestsApproved(t, op, second)
	expectForgedRecordStripsNothing(t, op, first)

	p.run(manualBlock(t, kubeadmPage, "## Taking it out again"))
	c.Await(node("metal-2"), "[metadata.labels,metadata.annotations,"+taintKeys+"]", "["+list("late", "example.com/foreign")+"]")
	op.Kill()
	register(t, c, "metal-3", "10.0.0.13", gateTaint)
	expectAllIn(t, p.try(manualBlock(t, kubeadmPage, "### The start-up taint")).Stderr, "not found")
	c.Expect(node("metal-3"), taintKeys, list(notReadyKey))
}

func expectOnlyHonestRequestsApproved(t *testing.T, op *operator.Operator, k kubelet) {
	t.Helper()
	k.report(`{addresses: [{type: ExternalIP, address: 10.0.0.11}, {type: InternalDNS, address: 10.0.0.1}, {type: ExternalDNS, address: 10.96.0.1}]}`)
	refused := []hook.Ref{
		k.request("neighbour", "10.0.0.11"), k.request("virtual", "10.0.0.1"), k.request("service", "10.96.0.1"),
	}
	early := k.request("early", "10.0.0.22")
	op.AwaitMetric(`hookset_csr_pending{hook="approve-kubelet-csrs",reason="address"} 2`)
	op.AwaitMetric(`hookset_csr_pending{hook="approve-kubelet-csrs",reason="not-allowed"} 2`)
	op.AwaitLog("10.0.0.11 is an address of the Node metal-1")
	k.report(`{addresses: [{type: InternalIP, address: 10.0.0.22}]}`)
	k.cluster.Await(early, csrDecisions, list("Approved"))
	for _, request := range refused {
		k.cluster.Expect(request, "status", "{}")
	}

	client := k.cluster.Get(early).Get("spec.request").Str
	k.cluster.Create(hook.Ref{APIVersion: early.APIVersion, Kind: early.Kind, Name: "client"},
		"spec: {signerName: example.com/other, usages: [client auth], request: "+client+"}")
	expectAllIn(t, k.cluster.Kubectl("", "certificate", "approve", "client", "--as=system:serviceaccount:hookset:hookset").Stderr, "not permitted to approve")
}

func expectForgedRecordStripsNothing(t *testing.T, op *operator.Operator, k kubelet) {
	t.Helper()
	k.cluster.Kubectl("", "taint", "node", k.name, "quarantine:NoSchedule").OK(t)
	expectAllIn(t, k.kubectl("", "label", "node", k.name, "--overwrite", digestLabel+"=forged").Stderr, "is not allowed to modify labels")
	k.kubectl("", "annotate", "node", k.name, "--overwrite", `hookset.io/template-owned={"taints":{"quarantine:NoSchedule":""}}`).OK(t)
	op.AwaitMetric(`hookset_template_problems{hook="node-templates",reason="record"} 1`)
	k.cluster.Expect(node(k.name), taintKeys, list("quarantine", notReadyKey))
}
