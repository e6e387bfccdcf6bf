package testcluster

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
)

func TestBorrowedServerIsAsGoodAsNew(t *testing.T) {
	SkipUnlessSetUp(t)
	t.Cleanup(StopIdle)
	widget := hook.Ref{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "team", Name: "a"}
	var servers []string
	for range 2 {
		t.Run("fills it", func(t *testing.T) {
			c := Borrow(t)
			servers = append(servers, c.Config.Host)
			// Each of these fails on an object that is still there.
			c.DefineKind(widget, AnySchema)
			c.Create(Namespace("team"), "{}")
			c.Create(widget, "metadata: {finalizers: [example.com/a]}")
			c.Create(hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "default", Name: "a"}, "spec: {nodeName: a, containers: [{name: a, image: a}]}")
			c.Kubectl("", "create", "configmap", "a", "--kubeconfig="+
				programs.WriteFile(t, filepath.Join(t.TempDir(), "kubeconfig"), c.Kubeconfig("user", "system:masters"))).OK(t)
			c.Freeze(Namespace("team"))
			c.RefuseCreation(hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default"})
			c.HoldUpdates(widget, nil)
			if writes := c.Writes(); len(writes) != 1 {
				t.Errorf("the audit log has %v", writes)
			}
		})
	}
	t.Run("changes what the server has made", func(t *testing.T) {
		c := Borrow(t)
		servers = append(servers, c.Config.Host)
		c.Patch(Namespace("default"), "metadata: {labels: {a: b}}")
	})
	if len(slices.Compact(servers)) != 1 || len(idle.servers) > 0 {
		t.Errorf("the tests had the servers %v, and have left %d", servers, len(idle.servers))
	}
}
