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
	})
}
