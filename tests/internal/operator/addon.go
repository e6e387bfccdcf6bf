package operator

import (
	"os"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// Rendered is the Secret in which the test module's release shows the value that Helm was given.
var Rendered = testcluster.Secret("default", "rendered")

const template = `apiVersion: v1
kind: Secret
metadata: {name: rendered, namespace: default}
data:
  provider: {{ dig "internal" "cloudProvider" "none" (.Values.nodeManager | default dict) | toJson | b64enc }}
`

// Addon prepares addon-operator with a module node-manager that holds the named hooks.
func Addon(t testing.TB, cluster *testcluster.Cluster, hooks []string, settings ...string) *Operator {
	t.Helper()
	o := newOperator(t, "addon-operator")
	o.useKubeconfig(cluster.Kubeconfig("operator", "system:masters"))
	o.env = append(append(o.env, settings...),
		"HOOKSET_OPERATOR=addon-operator", "ADDON_OPERATOR_NAMESPACE=default",
		"MODULES_DIR="+o.path("modules"), "GLOBAL_HOOKS_DIR="+o.path("global"), "ADDON_OPERATOR_TMP_DIR="+o.path("tmp"),
		"ADDON_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "ADDON_OPERATOR_LISTEN_PORT="+o.port)
	programs.Must(t, os.Mkdir(o.path("global"), 0o755))
	// addon-operator panics without its ConfigMap.
	cluster.Create(hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "addon-operator"}, "{}")

	module := "modules/node-manager/"
	programs.WriteFile(t, o.path("modules/values.yaml"), "nodeManagerEnabled: true\n")
	programs.WriteFile(t, o.path(module+"Chart.yaml"), "{apiVersion: v2, name: node-manager, version: 0.1.0}\n")
	programs.WriteFile(t, o.path(module+".helmignore"), "hooks\n")
	programs.WriteFile(t, o.path(module+"templates/rendered.yaml"), template)
	for _, name := range hooks {
		o.tap(name, programs.Hook(t, name), o.path(module+"hooks", name+".hook"))
	}
	return o
}
