package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const specSecret = "planted-spec-secret"

var seedKinds = []hook.Ref{testcluster.Namespace(""), testcluster.Secret("", ""), seed(""), configuration}

// startWithWorkForAll gives each of the five hooks something to do.
func startWithWorkForAll(t *testing.T) (master, remote *testcluster.Cluster) {
	t.Helper()
	master, remote, kubeconfig := startMasterAndSeed(t)
	populate(master)
	master.Patch(configuration, `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: `+specSecret+`-old}},
  spec: {auth: {issuerClientSecret: `+specSecret+`}}}`)
	seeds.Add(master, "a", "# "+seeds.Token+"\n"+kubeconfig)
	master.Patch(seed("a"), `spec: {proxySettings: {httpProxy: "http://u:`+specSecret+`@proxy"}}`)
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	remote.Create(configuration, `{metadata: {finalizers: [`+cleanupFinalizer+`], labels: {stale: x, `+managedBy+`}}, spec: {stale: x}}`)
	return master, remote
}

func awaitWorkOfAll(master, remote *testcluster.Cluster) {
	awaitWorkOfFour(master)
	master.Await(valuesSecret, `data.values\.yaml`, valuesOf(cloudValue))
	remote.Await(configuration, "metadata.labels.tier", "gold")
}

// dump is what kubectl get -o json gives.
func dump(c *testcluster.Cluster, kinds ...hook.Ref) string {
	var items []string
	for _, kind := range kinds {
		for _, object := range c.List(kind) {
			items = append(items, object.Raw)
		}
	}
	return `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(items, ",") + "]}"
}

// expectSameObjects ignores what only an API server fills in.
func expectSameObjects(t *testing.T, simulated, real string) {
	t.Helper()
	index := func(list string) map[string]string {
		objects := map[string]string{}
		for _, item := range gjson.Get(list, "items").Array() {
			object := item.Get(`@pretty:{"sortKeys":true}|@ugly`).Raw
			for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
				object, _ = sjson.Delete(object, "metadata."+field)
			}
			objects[item.Get("[kind,metadata.namespace,metadata.name]").Raw] = object
		}
		return objects
	}
	got, want := index(simulated), index(real)
	if len(got) != len(want) {
		t.Errorf("hookctl ends with %d objects, and the operator with %d", len(got), len(want))
	}
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s\nhookctl:  %s\noperator: %s", name, got[name], want[name])
		}
	}
}

var hookctl = testoperator.Hookctl

func tempFile(t *testing.T, content string) string {
	return programs.WriteFile(t, filepath.Join(t.TempDir(), "file"), content)
}

func TestRunAndPlanEndWhereTheOperatorDoes(t *testing.T) {
	master, remote := startWithWorkForAll(t)
	op := testoperator.Shell(t, master, programs.HooksOnByDefault, everySecond)
	kinds := append([]hook.Ref{node(""), csiNode(""), controlPlane}, seedKinds...)
	state, seedState := "--state="+tempFile(t, dump(master, kinds...)), "--remote=a="+tempFile(t, dump(remote, seedKinds...))
	kubeconfig := "--kubeconfig=" + tempFile(t, master.Kubeconfig("planner", "system:masters"))

	diff := hookctl(t, "run", programs.HooksOnByDefault, state, seedState).OK(t)
	if planned := hookctl(t, "plan", programs.HooksOnByDefault, kubeconfig, seedState).OK(t); planned != diff {
		t.Errorf("plan gives:\n%s\nrun gives:\n%s", planned, diff)
	}
	later := "--then=delete=" + tempFile(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: kube-system, name: `+cloudSecret.Name+`}}`)
	planned := hookctl(t, "plan", programs.HooksOnByDefault, kubeconfig, seedState, later).OK(t)
	expectEqual(t, planned, hookctl(t, "run", programs.HooksOnByDefault, state, seedState, later).OK(t))
	expectNoneIn(t, diff+planned, cloudPassword, specSecret, seeds.Token)
	if len(master.Writes()) > 0 || len(remote.Requests()) > 0 {
		t.Errorf("hookctl wrote %v, and asked the seed for %v", master.Writes(), remote.Requests())
	}

	op.Start()
	awaitWorkOfAll(master, remote)
	expectSameObjects(t, hookctl(t, "run", programs.HooksOnByDefault, state, seedState, "-ojson", "--show-secrets").OK(t), dump(master, kinds...))
	expectSameObjects(t, hookctl(t, "run", programs.HooksOnByDefault, state, seedState, "-ojson", "--show-secrets", "--print-remote=a").OK(t), dump(remote, seedKinds...))

	if left := hookctl(t, "plan", programs.HooksOnByDefault, kubeconfig, "--remote=a="+tempFile(t, dump(remote, seedKinds...))).OK(t); left != "" {
		t.Errorf("a converged cluster still has a plan:\n%s", left)
	}
	if missing := hookctl(t, "plan", []string{controlPlanes}, kubeconfig, "--set=HOOKSET_CONTROL_PLANE_KIND=Other"); missing.Exit != 1 || !strings.Contains(missing.Stderr, "does not serve") {
		t.Errorf("a missing CRD gave %+v", missing)
	}
}

// expectCleanReplays replays one recording of each outcome, and searches all for credentials.
func expectCleanReplays(t *testing.T, dir, name string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, name, "*.json"))
	programs.Must(t, err)
	replayed := map[string]bool{}
	for _, file := range files {
		content := programs.ReadFile(t, file)
		expectNoneIn(t, content, cloudPassword, base64Of(cloudPassword), specSecret, seeds.Token, "client-key-data")
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file, info, err)
		}
		if outcome := filepath.Base(file[strings.LastIndex(file, "-"):]); !replayed[outcome] {
			replayed[outcome] = true
			got := programs.Exec(t, nil, programs.Build(t, "cmd/hookctl"), "replay", programs.Hook(t, name), file)
			if !strings.Contains(got.OK(t), "same as recorded") || strings.Contains(content, `"redacted": true`) {
				t.Errorf("%s does not replay exactly:\n%s", content, got.Stdout)
			}
		}
	}
	if !replayed["-changed.json"] || !replayed["-idle.json"] {
		t.Errorf("%s has only these recordings: %v", name, files)
	}
}

func TestRecordingsReplayAndHoldNoCredentials(t *testing.T) {
	master, remote := startWithWorkForAll(t)
	master.Create(valuesSecret, `{metadata: {labels: {hookset.io/owner: discover-cloud-provider}}, stringData: {values.yaml: `+cloudPassword+`-old}}`)
	dir := t.TempDir()
	op := testoperator.Shell(t, master, programs.HooksOnByDefault, everySecond, "HOOKSET_RECORD_DIR="+dir).Start()
	awaitWorkOfAll(master, remote)
	for _, name := range programs.HooksOnByDefault {
		op.NextOperations(name)
	}
	op.Kill()
	for _, name := range programs.HooksOnByDefault {
		expectCleanReplays(t, dir, name)
	}
}

func TestRecordingsUnderAddonOperator(t *testing.T) {
	c := start(t)
	c.Create(cloudSecret, cloudData)
	dir := t.TempDir()
	op := testoperator.Addon(t, c, []string{discoverCloud}, eventsOnly, "HOOKSET_RECORD_DIR="+dir).Start()
	c.Await(testoperator.Rendered, "data.provider", base64Of(cloudValue))
	c.Delete(cloudSecret) // the password is then in the values alone
	c.Await(testoperator.Rendered, "data.provider", base64Of(`"none"`))
	op.Kill()
	expectCleanReplays(t, dir, discoverCloud)
}
