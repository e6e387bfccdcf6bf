// Command hookctl runs, debugs and installs hooks for shell-operator and addon-operator.
package main

import (
	_ "embed"

	"github.com/hookset/hookset/lib/hookctl"
)

//go:embed demo.yaml
var demoState string

//go:embed crds.yaml
var crds string

func main() {
	hookctl.Main(hookctl.Catalog{
		Hooks: []string{
			"set-provider-id", "node-templates", "approve-kubelet-csrs", "release-nodes",
			"remove-csi-taints", "cluster-api-control-plane", "discover-cloud-provider", "seed-sync",
		},
		DemoState: demoState,
		DemoSettings: map[string][]string{
			"node-templates":       {"HOOKSET_TEMPLATES_CONFIGMAP=kube-system/node-templates"},
			"approve-kubelet-csrs": {"HOOKSET_CSR_IP_RANGES=10.0.0.0/24"},
			"release-nodes":        {"HOOKSET_GATE_DAEMONSETS=kube-system/network-agent"},
		},
		CRDs:   crds,
		Module: "node-manager",
		Alerts: map[string]string{
			"node-templates": `
- {alert: NodeTemplateProblems, expr: 'hookset_template_problems{} > 0', for: 10m, annotations: {summary: Node templates are not applied in full.}}`,
			"approve-kubelet-csrs": `
- {alert: KubeletRequestsPending, expr: 'hookset_csr_pending{} > 0', for: 15m, annotations: {summary: A kubelet's certificate request breaks a rule.}}`,
			"release-nodes": `
- {alert: NodesWaitForRelease, expr: 'hookset_gate_nodes_waiting{} > 0', for: 30m, annotations: {summary: Nodes keep their start-up taint.}}`,
			"remove-csi-taints": `
- {alert: NodesWaitForCSI, expr: 'hookset_csi_nodes_waiting{} > 0', for: 30m, annotations: {summary: Nodes wait for CSI.}}`,
			"discover-cloud-provider": `
- {alert: CloudValuesBlocked, expr: 'hookset_cloud_provider_values_blocked{} > 0', for: 10m, annotations: {summary: The values Secret cannot be written.}}`,
			"seed-sync": `
- {alert: SeedFails, expr: 'hookset_seed_failed{} > 0', for: 10m, annotations: {summary: A seed cannot be synced.}}
- {alert: SeedStuckDeleting, expr: 'hookset_seed_terminating{} > 0', for: 30m, annotations: {summary: A deleted Seed waits for its cleanup.}}`,
		},
	})
}
