package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/client-go/discovery"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func TestToolsAgreeWithARealServer(t *testing.T) {
	c := start(t)
	expectUndeclaredWriteIsForbidden(t, c)
	expectShortNames(t, c)
	expectStatusSubresources(t, c)
	expectPlanReadsEveryPage(t, c)
}

func expectUndeclaredWriteIsForbidden(t *testing.T, c *testcluster.Cluster) {
	const lacksUpdate = "ACCOUNT_VERBS=get,patch"
	hooks := []string{programs.Careless}
	account := hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "a"}
	c.Create(account, "data: {password: x}")
	planned := hookctl(t, "plan", hooks, "--kubeconfig="+c.AdminKubeconfig, "--set="+lacksUpdate)
	if planned.Exit != 1 || !strings.Contains(planned.Stderr, "Writes lack update") {
		t.Errorf("plan gave %+v", planned)
	}
	op := testoperator.Shell(t, c, hooks, lacksUpdate).Start()
	testcluster.Eventually(t, "a forbidden update", func() bool {
		return slices.ContainsFunc(c.Writes(), func(r testcluster.Request) bool { return r.Verb == "update" && r.Code == http.StatusForbidden })
	})
	op.Kill()
	c.Expect(account, "metadata.labels", "")
}

func expectShortNames(t *testing.T, c *testcluster.Cluster) {
	patcher := tempFile(t, `#!/bin/sh
if [ $# = 1 ]; then echo '{configVersion: v1, onStartup: 1}'; exit; fi
echo "{operation: MergePatch, apiVersion: $VERSION, kind: '$KIND', name: missing, mergePatch: {a: 1}}" >"$KUBERNETES_PATCH_PATH"`)
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerPreferredResources()
	programs.Must(t, err)
	checked := 0
	for _, list := range lists {
		for _, resource := range list.APIResources {
			for _, name := range resource.ShortNames {
				checked++
				got := hookctl(t, "run", nil, patcher, "--state=/dev/null", "--set=VERSION="+list.GroupVersion, "--set=KIND="+name)
				if !strings.Contains(got.Stderr, "queue: "+resource.Name) {
					t.Errorf("%s is not taken for %s: %s", name, resource.Name, got.Stderr)
				}
			}
		}
	}
	if checked < 25 {
		t.Errorf("the server lists only %d short names", checked)
	}
}

// The cluster in memory has the subresource status for the kinds for which the server has it.
func expectStatusSubresources(t *testing.T, c *testcluster.Cluster) {
	for _, ref := range []hook.Ref{
		testcluster.Namespace("default"), {APIVersion: "v1", Kind: "Service", Namespace: "default", Name: "status"},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "status"}, testcluster.Secret("default", "status"),
		{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: "default", Name: "status"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "status"},
	} {
		switch ref.Kind {
		case "Namespace":
		case "Service":
			c.Create(ref, "spec: {type: ExternalName, externalName: example.com}")
		default:
			c.Create(ref, "{}")
		}
		_, err := c.Resource(ref).Patch(t.Context(), ref.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{}, "status")
		patch := fmt.Sprintf(`{operation: MergePatch, apiVersion: %s, kind: %s, namespace: "%s", name: %s, subresource: status, mergePatch: {status: {}}}`,
			ref.APIVersion, ref.Kind, ref.Namespace, ref.Name)
		patcher := bashHook(t, "onStartup: 1", `echo '`+patch+`' >"$KUBERNETES_PATCH_PATH"`)
		if got := hookctl(t, "run", nil, patcher, "--state="+tempFile(t, c.Get(ref).Raw)); (got.Exit == 0) != (err == nil) {
			t.Errorf("a patch of the status of %s gives %v on the server, and in memory %d: %s", ref, err, got.Exit, got.Stderr)
		}
	}
}

func expectPlanReadsEveryPage(t *testing.T, c *testcluster.Cluster) {
	const nodes = 501 // one more than a page
	for i := range nodes {
		c.Create(node(fmt.Sprint("n", i)), "{}")
	}
	planned := hookctl(t, "plan", []string{setProviderID}, "--kubeconfig="+tempFile(t, c.Kubeconfig("planner", "system:masters"))).OK(t)
	if got := strings.Count(planned, "+  providerID"); got != nodes {
		t.Errorf("%d Nodes get an ID", got)
	}
	pages := slices.DeleteFunc(c.Requests(), func(r testcluster.Request) bool { return r.Verb != "list" || r.Resource != "nodes" })
	if len(pages) != 2 {
		t.Errorf("the Nodes were read in %d pages", len(pages))
	}
}

func TestPlanAndDoctorKeepTheirCredentialsFromHooks(t *testing.T) {
	c := start(t)
	c.AddWorker()
	home := t.TempDir()
	kubeconfig := programs.WriteFile(t, filepath.Join(home, ".kube/config"), programs.ReadFile(t, c.AdminKubeconfig))
	spy := tempFile(t, `#!/bin/sh
{ echo "started with '$*'"; cat ~/.kube/config "$KUBECONFIG"; } >>"$SEEN"
if [ $# = 1 ]; then echo '{configVersion: v1, onStartup: 1}'; fi`)
	for command, lastStart := range map[string]string{"doctor": "started with '--config'", "plan": "started with ''"} {
		seen := filepath.Join(t.TempDir(), "seen")
		cmd := usersHookctl(t, command, spy, "--set=SEEN="+seen)
		cmd.Env = append(cmd.Env, "HOME="+home, "KUBECONFIG="+kubeconfig)
		programs.Finish(t, cmd).OK(t)
		expectAllIn(t, programs.ReadFile(t, seen), lastStart, `server: "http://127.0.0.1:`)
		expectNoneIn(t, programs.ReadFile(t, seen), c.Config.Host)
	}
}
