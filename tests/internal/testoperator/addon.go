package testoperator

import (
	"os"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// Rendered is the Secret in which the test's template shows the value that Helm was given.
var Rendered = testcluster.Secret("default", "rendered")

const template = `apiVersion: v1
kind: Secret
metadata: {name: rendered, namespace: default}
data:
  provider: {{ dig "cloudProvider" "none" .Values.nodeManager.internal | toJson | b64enc }}
`

// Addon prepares addon-operator with the module that hookctl generates for the named hooks, and one template.
func Addon(t testing.TB, cluster *testcluster.Cluster, hooks []string, settings ...string) *Operator {
	t.Helper()
	o := newOperator(t, "oldest/addon-operator")
	// Helm and the operator itself get their own namespace, and the hooks only the generated rights.
	cluster.Kubectl("", "create", "rolebinding", "helm", "--namespace=default", "--clusterrole=cluster-admin", "--serviceaccount="+Name+":"+Name).OK(t)
	_, kubeconfig := Install(t, cluster, hooks, settings...)
	o.useKubeconfig(kubeconfig)
	o.env = append(o.env, "LOG_TYPE=json", "ADDON_OPERATOR_NAMESPACE=default",
		"MODULES_DIR="+o.path("modules"), "GLOBAL_HOOKS_DIR="+o.path("global"), "ADDON_OPERATOR_TMP_DIR="+o.path("tmp"),
		"ADDON_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "ADDON_OPERATOR_LISTEN_PORT="+o.port)
	programs.Must(t, os.Mkdir(o.path("global"), 0o755))
	// addon-operator panics without its ConfigMap.
	cluster.Create(hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "addon-operator"}, "{}")

	Hookctl(t, "module", hooks, append(setFlags(settings), "--out="+o.path("modules"))...).OK(t)
	programs.WriteFile(t, o.path("modules/node-manager/templates/rendered.yaml"), template)
	for _, name := range hooks {
		binary := o.path("modules/node-manager/hooks/lib", name)
		programs.Must(t, os.Rename(binary, binary+".real"))
		o.tap(name, binary+".real", binary)
	}
	return o
}

// WithoutTemplate leaves the module exactly as it was generated.
func (o *Operator) WithoutTemplate() *Operator {
	programs.Must(o.t, os.RemoveAll(o.path("modules/node-manager/templates")))
	return o
}
