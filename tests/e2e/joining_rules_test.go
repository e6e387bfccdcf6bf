package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const readyAndGated = `{spec: {taints: [` + gateTaint + `]}, status: {conditions: [{type: Ready, status: "True"}]}}`

func gateGauge(requirement, count string) string {
	return `hookset_gate_nodes_waiting{hook="release-nodes",requirement="` + requirement + `"} ` + count
}

func TestOnlyAControlPlaneGetsACertificateForTheAPIServersHost(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, kubeadmFlags...)
	const name = "approve-kubelet-csrs"
	info := hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "kube-public", Name: "cluster-info"}
	serving := func(host string) string {
		return `data: {kubeconfig: "clusters: [{cluster: {server: 'https://` + host + `:6443'}}]"}`
	}
	c.Create(info, serving("api.example.com"))
	rogue := register(t, c, "api.example.com", "10.0.0.11", "")
	byName := rogue.request("by-name", "10.0.0.11")
	op := testoperator.Shell(t, c, []string{name}, eventsOnly, "HOOKSET_CSR_IP_RANGES=10.0.0.0/24").Start()
	c.Await(register(t, c, "honest", "10.0.0.12", "").request("honest", "10.0.0.12"), csrDecisions, list("Approved"))
	c.Expect(byName, "status", "{}")
	op.AwaitMetric(`hookset_csr_pending{hook="approve-kubelet-csrs",reason="reserved-name"} 1`)
	for _, role := range []string{"control-plane", "master"} {
		expectAllIn(t, rogue.kubectl("", "label", "node", rogue.name, "node-role.kubernetes.io/"+role+"=").Stderr, "is not allowed to modify labels")
	}

	// The first approval shows that the hook has seen the new host.
	c.Patch(info, serving("10.0.0.10"))
	c.Await(byName, csrDecisions, list("Approved"))
	byIP := register(t, c, "control-1", "10.0.0.10", "").request("by-ip", "10.0.0.10")
	op.AwaitLog("10.0.0.10 is the API server's host")
	c.Expect(byIP, "status", "{}")
	c.Patch(node("control-1"), `metadata: {labels: {`+controlPlaneRole+`: ""}}`)
	c.Await(byIP, csrDecisions, list("Approved"))
}

func TestNoNodeIsReleasedBeforeItsTemplatesAreApplied(t *testing.T) {
	c := start(t)
	const nodeTemplates = "node-templates"
	c.Create(hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "kube-system", Name: "templates"},
		`data: {gpu: "{names: [gpu-0, gpu-1, gpu-2, gpu-3, gpu-4], labels: {pool: gpu}}"}`)
	op := testoperator.Shell(t, c, []string{nodeTemplates, releaseNodes}, eventsOnly,
		"HOOKSET_TEMPLATES_CONFIGMAP=kube-system/templates", "HOOKSET_GATE_DAEMONSETS=kube-system/driver@pool=gpu").Start()
	op.AwaitMetric(gateGauge("DaemonSet kube-system/driver", "0"))
	op.AwaitRuns(nodeTemplates, 1)

	// node-templates is held up until release-nodes has seen all Nodes.
	op.Race(nodeTemplates,
		func() {
			for i := range 5 {
				c.Create(node(fmt.Sprint("gpu-", i)), readyAndGated)
			}
		},
		func() {
			c.Create(node("plain"), readyAndGated)
			c.Await(node("plain"), taintKeys, list(notReadyKey))
			c.Expect(node("gpu-0"), taintKeys, list(gateKey, notReadyKey))
			op.AwaitMetric(gateGauge("templates kube-system/templates", "5"))
		})
	op.AwaitMetric(gateGauge("DaemonSet kube-system/driver", "5"))
	op.AwaitMetric(gateGauge("templates kube-system/templates", "0"))

	driver := hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "kube-system", Name: "driver"}
	c.Create(driver, `{metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: driver, uid: u, controller: true}]},
  spec: {nodeName: gpu-0, containers: [{name: a, image: a}]}}`)
	c.Patch(driver, `status: {conditions: [{type: Ready, status: "True"}]}`, "status")
	c.Await(node("gpu-0"), "[metadata.labels.pool,"+taintKeys+"]", `["gpu",`+list(notReadyKey)+`]`)
	c.Expect(node("gpu-1"), taintKeys, list(gateKey, notReadyKey))
}

func TestARefusedReleaseStillCountsAsWaiting(t *testing.T) {
	c := start(t)
	c.Create(node("a"), readyAndGated)
	thaw := c.Freeze(node("a"))
	op := testoperator.Shell(t, c, []string{releaseNodes}, eventsOnly, quickRetry, "HOOKSET_GATE_CONDITIONS=Warm=True").Start()
	awaitEvents := func(count int, text string) {
		t.Helper()
		testcluster.Eventually(t, fmt.Sprintf("%d Events that say %q", count, text), func() bool {
			var messages []string
			for _, event := range c.List(inDefault("v1", "Event", "")) {
				if event.Get("reason").Str == "StartupTaintKept" {
					messages = append(messages, event.Get("message").Str)
				}
			}
			return len(messages) == count && strings.Contains(strings.Join(messages, ""), text)
		})
	}
	awaitEvents(1, "lacks the condition Warm=True")

	c.Patch(node("a"), `status: {conditions: [{type: Ready, status: "True"}, {type: Warm, status: "True"}]}`, "status")
	awaitEvents(1, "the release does not hold")
	op.AwaitMetric(gateGauge("release", "1"))
	testcluster.Eventually(t, "the Node's age in the gauge", func() bool {
		_, age, _ := strings.Cut(op.Fetch("/metrics/hooks"), `hookset_gate_oldest_waiting_seconds{hook="release-nodes"} `)
		return age != "" && !strings.HasPrefix(age, "0\n")
	})

	thaw()
	c.Await(node("a"), taintKeys, list(notReadyKey))
	awaitEvents(0, "")
	op.AwaitMetric(`hookset_gate_oldest_waiting_seconds{hook="release-nodes"} 0`)
}
