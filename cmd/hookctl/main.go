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
		Hooks:     []string{"set-provider-id", "remove-csi-taints", "cluster-api-control-plane", "discover-cloud-provider", "seed-sync"},
		DemoState: demoState,
		CRDs:      crds,
		Module:    "node-manager",
		Alerts: map[string]string{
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
