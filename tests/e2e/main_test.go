// Package e2e runs the real hooks under the real operators against real API servers.
package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

const (
	setProviderID   = "set-provider-id"
	removeCSITaints = "remove-csi-taints"
	discoverCloud   = "discover-cloud-provider"
	controlPlanes   = "cluster-api-control-plane"

	everySecond = "HOOKSET_RESYNC=* * * * * *"
	// With no resync in reach, only an event can have caused a run.
	eventsOnly = "HOOKSET_RESYNC=@every 24h"
	quickRetry = "HOOKSET_RETRY=*/2 * * * * *"

	csiKey      = "node.deckhouse.io/csi-not-bootstrapped"
	csiTaint    = "{key: " + csiKey + ", effect: NoSchedule}"
	notReadyKey = "node.kubernetes.io/not-ready" // the API server puts it on every new Node
	taintKeys   = "spec.taints.#.key"
	providerID  = "spec.providerID"

	cloudPassword = "planted-cloud-password"
)

var (
	node, csiNode = testcluster.Node, testcluster.CSINode

	cloudSecret  = testcluster.Secret("kube-system", "d8-node-manager-cloud-provider")
	valuesSecret = testcluster.Secret("kube-system", "d8-node-manager-cloud-provider-values")
	controlPlane = hook.Ref{
		APIVersion: "infrastructure.cluster.x-k8s.io/v1alpha1", Kind: "DeckhouseControlPlane",
		Namespace: "d8-cloud-instance-manager", Name: "main",
	}
)

func TestMain(m *testing.M) {
	// go test ./... hides what a passing package prints, so the notice goes straight to the terminal.
	if os.Getenv(testcluster.OperatorsEnv) == "" {
		fmt.Println(testcluster.SkipNotice)
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			_, _ = fmt.Fprintln(terminal, testcluster.SkipNotice)
			_ = terminal.Close()
		}
	}
	// Many tests share the cores, so a second thread in each server would only spin.
	_ = os.Setenv("GOMAXPROCS", "1")
	status := programs.Main(m)
	testcluster.StopIdle()
	os.Exit(status)
}

func start(t *testing.T) *testcluster.Cluster {
	t.Helper()
	t.Parallel()
	return testcluster.Borrow(t)
}

// list writes strings as gjson prints a list of them.
func list(items ...string) string { return `["` + strings.Join(items, `","`) + `"]` }

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func ownedCSINode(name, uid string) string {
	return fmt.Sprintf(`{metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: %s, uid: %q}]},
  spec: {drivers: [{name: disk.example.com, nodeID: %[1]s}]}}`, name, uid)
}

const cloudData = `stringData: {type: openstack, zones: '["a","b"]', openstack: '{"password":"` + cloudPassword + `","port":5000}'}`

const cloudValue = `{"openstack":{"password":"` + cloudPassword + `","port":5000},"type":"openstack","zones":["a","b"]}`

func valuesOf(provider string) string {
	return base64Of(`{"nodeManager":{"internal":{"cloudProvider":` + provider + `}}}`)
}

// populate gives each of the four node-manager hooks something to do and something to leave.
func populate(c *testcluster.Cluster) {
	uid := c.Create(node("metal"), `spec: {taints: [{key: dedicated, value: db, effect: NoExecute}, `+csiTaint+`]}`)
	c.Create(csiNode("metal"), ownedCSINode("metal", uid))
	c.Create(node("ephemeral"), `{metadata: {labels: {node.deckhouse.io/type: CloudEphemeral}}, spec: {taints: [`+csiTaint+`]}}`)
	c.Create(node("joining"), `spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]}`)
	c.Create(node("cloud"), `spec: {providerID: "openstack:///42"}`)
	c.Create(cloudSecret, cloudData)
	c.DefineKind(controlPlane, testcluster.AnySchema)
	c.Create(testcluster.Namespace(controlPlane.Namespace), "{}")
	c.Create(controlPlane, "spec: {}")
}

func expectNoneIn(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		// Base64 spells a text in three ways, depending on where in a longer one it starts.
		forms := []string{secret}
		for skip := range 3 {
			whole := secret[skip:]
			forms = append(forms, base64Of(whole[:len(whole)/3*3]))
		}
		for _, form := range forms {
			if strings.Contains(text, form) {
				t.Errorf("the secret %q has leaked, as %q", secret, form)
			}
		}
	}
}
