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
	})
}
