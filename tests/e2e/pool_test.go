package e2e

import (
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// It is not parallel, so no other test borrows a server meanwhile.
func TestBorrowedServerIsAsGoodAsNew(t *testing.T) {
	testcluster.SkipUnlessSetUp(t)
	testcluster.StopIdle()
	widget := hook.Ref{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "team", Name: "a"}
	var servers []string
	borrow := func(name string, use func(*testing.T, *testcluster.Cluster)) {
		t.Run(name, func(t *testing.T) {
			c := testcluster.Borrow(t)
			servers = append(servers, string(c.Config.CAData))
			use(t, c)
		})
	}
	// Each creation would fail on an earlier object, policy or webhook.
	fill := func(t *testing.T, c *testcluster.Cluster) {
		c.DefineKind(widget, testcluster.AnySchema)
		c.Create(testcluster.Namespace("team"), "{}")
		c.Create(widget, "metadata: {finalizers: [example.com/a]}")
		c.Patch(widget, "spec: {a: 1}")
		c.Create(inDefault("v1", "Pod", "a"), "spec: {nodeName: a, containers: [{name: a, image: a}]}")
		c.Kubectl("", "create", "configmap", "a", "--kubeconfig="+tempFile(t, c.Kubeconfig("user", "system:masters"))).OK(t)
		expectEqual(t, len(c.Writes()), "1")
	}
	borrow("first", func(t *testing.T, c *testcluster.Cluster) {
		fill(t, c)
		c.RefuseCreation(configMap(""))
		c.HoldUpdates(widget, nil)
	})
	borrow("second", func(t *testing.T, c *testcluster.Cluster) {
		fill(t, c)
		c.Patch(testcluster.Namespace("default"), "metadata: {labels: {a: b}}")
	})
	borrow("after a change to the server's own object", func(_ *testing.T, c *testcluster.Cluster) {
		c.Expect(testcluster.Namespace("default"), "metadata.labels.a", "")
	})
	if servers[0] != servers[1] {
		t.Errorf("the second test got another server, with the CA:\n%s\nwant:\n%s", servers[1], servers[0])
	}
}
