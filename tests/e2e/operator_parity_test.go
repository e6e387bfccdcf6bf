package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

var bothOperators = []string{testoperator.Stock, testoperator.Hookset}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// everyBinding watches Mice in each of the ways that change what a context holds.
const everyBinding = `onStartup: 1, kubernetes: [
  {name: whole, kind: Mouse, queue: q},
  {name: nothing, kind: Mouse, jqFilter: empty, keepFullObjectsInMemory: false, executeHookOnSynchronization: false, executeHookOnEvent: []},
  {name: none, kind: Mouse, jqFilter: error, labelSelector: {matchLabels: {a: b}}},
  {name: names, kind: Mouse, jqFilter: "{name: .metadata.name, none: [], empty: {}}", keepFullObjectsInMemory: false, queue: r, includeSnapshotsFrom: [whole, several, nothing, none]},
  {name: both, kind: Mouse, jqFilter: .spec, group: g, executeHookOnEvent: []},
  {name: several, kind: Mouse, jqFilter: ".spec.count, .spec.count + 1, (.spec.count | tostring), 1e30, .spec.text", keepFullObjectsInMemory: false, group: g, executeHookOnEvent: []}]`

// The exception is an integer past 2^53, and the variable that tells of it.
func TestHookCannotTellTheOperatorsApart(t *testing.T) {
	c := start(t)
	c.DefineKind(mouse, testcluster.AnySchema)
	c.Create(mouse, `spec: {count: 9007199254740991, ratio: 0.1, text: "<é & \u2028 \"x\">", none: null}`)
	seen, ops := map[string]string{}, map[string]*testoperator.Operator{}
	for _, name := range bothOperators {
		seen[name] = t.TempDir()
		script := bashHook(t, everyBinding, `name=$(jq -r '.[0] | [.binding, .type, .watchEvent] | join("-")' "$BINDING_CONTEXT_PATH")
echo '{"name": "mice", "set": 1, "labels": {"a": "b"}}' >"$METRICS_PATH"
{ cat "$BINDING_CONTEXT_PATH"; basename "$PWD"; compgen -e | grep -vx -e HOOKSET_EXACT_NUMBERS -e HOOKSET_NOTES_PATH | sort; } >`+seen[name]+`/.$name
mv `+seen[name]+`/.$name `+seen[name]+`/$name`)
		ops[name] = testoperator.ScriptsUnder(t, name, c.AdminKubeconfig, map[string]string{"hook": script}).Start()
	}
	await := func(run string) {
		for _, name := range bothOperators {
			testcluster.Eventually(t, run+" under "+name, func() bool { return exists(filepath.Join(seen[name], run)) })
		}
	}
	await("several-Group-")
	c.Patch(mouse, "spec: {count: 2}")
	await("whole-Event-Modified")
	c.Delete(mouse)
	await("whole-Event-Deleted")
	await("names-Event-Deleted")

	runs := func(name string) (all []string) {
		paths, err := filepath.Glob(seen[name] + "/[a-z]*")
		programs.Must(t, err)
		for _, path := range paths {
			// Each binding learns of a deletion in its own time, so the snapshots of that run may differ.
			content := programs.ReadFile(t, path)
			if strings.HasSuffix(path, "names-Event-Deleted") {
				content, _, _ = strings.Cut(content, `"snapshots"`)
			}
			all = append(all, filepath.Base(path)+"\n"+content)
		}
		return all
	}
	expectEqual(t, len(runs(testoperator.Stock)), "8")
	expectEqual(t, runs(testoperator.Hookset), fmt.Sprint(runs(testoperator.Stock)))

	// Requests and the work on queues differ, and so do the series that count them.
	series := func(name string) []string {
		page := ops[name].Fetch("/metrics") + ops[name].Fetch("/metrics/hooks")
		found := regexp.MustCompile(`(?m)^(shell_operator_(hook|kube|task|tasks_queue_length|live)[_{ ]|mice)[^ \n]*`).FindAllString(page, -1)
		return slices.Sorted(slices.Values(append(found, regexp.MustCompile(`(?m)^# TYPE .*`).FindAllString(page, -1)...)))
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the stock operator's series:\n%s\nours:\n%s", strings.Join(series(testoperator.Stock), "\n"), strings.Join(series(testoperator.Hookset), "\n"))
		}
	})
	testcluster.Eventually(t, "the same series", func() bool { return slices.Equal(series(testoperator.Stock), series(testoperator.Hookset)) })
	expectAllIn(t, strings.Join(series(testoperator.Hookset), " "), `mice{a="b",hook="hook"}`, `shell_operator_tasks_queue_length{queue="q"}`)
}

func jqPatch(kind, name, filter string) string {
	return fmt.Sprintf(`{operation: JQPatch, kind: %s, namespace: default, name: %s, ignoreMissingObject: true, jqFilter: %q}`, kind, name, filter)
}

func TestPatchesEndAlikeWhateverIsCached(t *testing.T) {
	t.Parallel()
	for _, name := range bothOperators {
		t.Run(name, func(t *testing.T) {
			testoperator.Use(t, name)
			c := start(t)
			const watched = `{metadata: {labels: {watched: ""}}, data: {a: old}}`
			for _, name := range []string{"current", "left", "undone", "changed", "unconditional", "gone", "replaced"} {
				c.Create(configMap(name), watched)
			}
			role := inDefault(rbacV1, "Role", "gone") // a kind that an update can create
			c.Create(role, "{}")
			proxy := startWatchProxy(t, c)
			op := startWriter(t, c, proxy.kubeconfig, "",
				`{apiVersion: v1, kind: ConfigMap, jqFilter: .data, allowFailure: true, labelSelector: {matchLabels: {watched: ""}}},
  {name: roles, kind: Role, jqFilter: .rules, allowFailure: true, nameSelector: {matchNames: [gone]}}`)
			op.ask()
			// The watch tells of this with the old content under the new resourceVersion.
			c.Patch(configMap("left"), "{metadata: {labels: null}, data: {a: theirs}}")
			testcluster.Eventually(t, "the watch to lose one", func() bool {
				return regexp.MustCompile(`kube_snapshot_objects\{.*\} 6\n`).MatchString(op.Fetch("/metrics"))
			})
			defer proxy.stall()()
			for _, name := range []string{"undone", "changed", "unconditional"} {
				c.Patch(configMap(name), "data: {a: theirs}")
			}
			c.Delete(role)
			c.Delete(configMap("gone"))
			c.Delete(configMap("replaced"))
			c.Create(configMap("replaced"), "data: {a: theirs}")

			const add = `.data.b += "x"`
			operations := []string{
				jqPatch("ConfigMap", "undone", `.data.a = "old"`), jqPatch("ConfigMap", "unconditional", add+` | del(.metadata.resourceVersion)`),
				jqPatch("ConfigMap", "current", `error("fails alone")`), jqPatch("NoSuchKind", "current", add), jqPatch("Role", "gone", `.metadata.labels.a = "b"`),
			}
			for _, name := range []string{"current", "left", "changed", "gone", "replaced"} {
				operations = append(operations, jqPatch("ConfigMap", name, add))
			}
			// One object under each of its kind's names, and creates and deletes between patches.
			op.ask(append(operations, jqPatch("cm", "current", `.data.b += "y"`),
				`{operation: MergePatch, apiVersion: v1, kind: configmaps, namespace: default, name: current, mergePatch: {data: {a: merged}}}`,
				jqPatch("configmap", "current", `.data.b += .data.a`), jqPatch("cm", "new", add),
				`{operation: Create, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: new}}}`, jqPatch("cm", "new", add),
				`{operation: Create, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: brief, finalizers: [example.com/a]}}}`,
				jqPatch("cm", "brief", "del(.metadata.finalizers)"), `{operation: DeleteInBackground, kind: cm, namespace: default, name: brief}`)...)
			for name, want := range map[string]string{
				"current": `{"a":"merged","b":"xymerged"}`, "undone": `{"a":"old"}`, "new": `{"b":"x"}`, "gone": "", "brief": "",
				"left": `{"a":"theirs","b":"x"}`, "changed": `{"a":"theirs","b":"x"}`, "unconditional": `{"a":"theirs","b":"x"}`, "replaced": `{"a":"theirs","b":"x"}`,
			} {
				c.Expect(configMap(name), "data", want)
			}
			c.Expect(role, "kind", "")
			c.Expect(configMap("left"), "metadata.labels", "")
			c.Expect(configMap("current"), `metadata.managedFields.#(manager=="shell-operator").fieldsV1`, `{"f:data":{"f:a":{},"f:b":{}}}`)
			c.Expect(configMap("current"), "metadata.managedFields.#", "2")
			op.AwaitRefusals(2)

			// The answer to the operator's own write goes out of date too, by the next run or within one run.
			c.Patch(configMap("undone"), "data: {a: theirs}")
			op.ask(jqPatch("cm", "undone", `.data.a = "old"`), jqPatch("cm", "changed", `.data.a = "mine"`),
				`{operation: MergePatch, kind: cm, namespace: default, name: changed, mergePatch: {data: {a: merged}}}`, jqPatch("cm", "changed", `.data.a = "mine"`))
			c.Expect(configMap("undone"), "data.a", "old")
			c.Expect(configMap("changed"), "data.a", "mine")
		})
	}
}

func TestHooksetOperatorSendsTraces(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	var request atomic.Value
	collector := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		spans, _ := io.ReadAll(r.Body)
		request.Store(r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(spans))
	}))
	collector.Config.Protocols = new(http.Protocols)
	collector.Config.Protocols.SetUnencryptedHTTP2(true)
	collector.Start()
	t.Cleanup(collector.Close)
	testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{"hook": bashHook(t, "onStartup: 1", "")}).
		With("TRACING_OTLP_ENDPOINT="+collector.Listener.Addr().String(), "TRACING_OTLP_AUTH_TOKEN=token").Start()
	testcluster.Eventually(t, "the span of a run", func() bool { return strings.Contains(fmt.Sprint(request.Load()), "handleRunHook") })
	expectAllIn(t, fmt.Sprint(request.Load()), "TraceService/Export Bearer token")
}
