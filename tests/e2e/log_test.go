package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// writesTo returns the hook, the operation and the changes of each line that either operator has for a write to an object.
func writesTo(log, object string) (writes []string) {
	for line := range strings.Lines(strings.ReplaceAll(log, `"hook_`, `"`)) {
		if entry := gjson.Parse(line); entry.Get("object").Str == object && entry.Get("changes").Exists() {
			writes = append(writes, entry.Get("hook").Str+" "+entry.Get("operation").Str+" "+entry.Get("changes.#.[field,old,new]").Raw)
		}
	}
	return writes
}

// The lines of this many Nodes are more than the stock operator reads at once.
func TestEachWriteHasOneLine(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		const count = 400
		o := newOnCall(t, c, []string{setProviderID}, nil)
		for i := range count {
			c.Create(node(fmt.Sprint("worker-", i)), "{}")
		}
		o.restart()
		testcluster.Eventually(t, "all writes", func() bool { return o.op.CountRuns(`binding="nodes"`) > 0 })
		log := o.op.Log()
		for i := range count {
			// Under the stock operator a second run may ask again, from a snapshot that lags.
			writes := writesTo(log, fmt.Sprint("Node worker-", i))
			if len(writes) == 0 || len(writes) > 1 && testoperator.Under(t) == testoperator.Hookset {
				t.Fatalf("worker-%d has the lines %q", i, writes)
			}
			expectEqual(t, writes[0], `set-provider-id JQPatch [["spec.providerID",null,"static://"]]`)
		}
		history := o.run(manual.Commands(t, troubleshootPage, "What has changed in the last hour?"))
		expectAllIn(t, history, `"field":"spec.providerID"`, `"new":"static://"`)
	})
}

func TestHooksetOperatorLogsWhatTheServerHasTaken(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	const stored, sent = "planted-stored-value", "planted-sent-value"
	c := start(t)
	for _, name := range []string{"watched", "rewritten", "frozen", "same"} {
		c.Create(configMap(name), "{metadata: {labels: {watched: a}}, data: {a: old, b: kept}}")
	}
	c.Create(configMap("unwatched"), "data: {a: old}")
	c.Create(testcluster.Secret("default", "token"), "stringData: {a: "+stored+"}")
	c.Freeze(configMap("frozen"))
	op := startWriter(t, c, c.AdminKubeconfig, "secrets", "{kind: ConfigMap, labelSelector: {matchLabels: {watched: a}}}, {name: secrets, kind: Secret, jqFilter: .data.a}")
	op.ask(
		jqPatch("cm", "watched", `.data.a = "new" | del(.data.b)`),
		onObject("MergePatch", "cm", "watched", `mergePatch: {data: {a: newer, url: "db://u:`+stored+`", copy: `+sent+`}}`),
		onObject("JSONPatch", "cm", "watched", `jsonPatch: [{op: move, from: /data/a, path: /data/c, value: ""}]`),
		onObject("DeleteInBackground", "cm", "watched", ""),
		onObject("MergePatch", "cm", "unwatched", `mergePatch: {data: {a: new}}`),
		`{operation: CreateOrUpdate, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: unwatched}, data: {a: last}}}`,
		onObject("MergePatch", "cm", "same", `mergePatch: {data: {a: old}}`), jqPatch("cm", "same", `.data.a = "old"`), jqPatch("cm", "same", `.unknown = 1`),
		jqPatch("cm", "frozen", `.data.a = "new"`),
		onObject("MergePatch", "Secret", "token", `mergePatch: {stringData: {a: `+sent+`}}`),
		`{operation: Create, object: {apiVersion: v1, kind: Secret, metadata: {namespace: default, name: new}, stringData: {pin: "12"}}}`,
	)
	op.AwaitRefusals(1)
	for object, want := range map[string][]string{
		"ConfigMap default/watched": {
			`writer JQPatch [["data.a","old","new"],["data.b","kept",null]]`,
			`writer MergePatch [["data.a","new","newer"],["data.copy",null,"***"],["data.url",null,"***"]]`,
			`writer JSONPatch [["data.c",null,"newer"],["data.a","newer",null]]`,
			`writer DeleteInBackground []`,
		},
		"ConfigMap default/unwatched": {`writer MergePatch [["data.a","new"]]`, `writer CreateOrUpdate [["data.a","new","last"]]`},
		"ConfigMap default/same":      nil,
		"ConfigMap default/frozen":    nil,
		"Secret default/token":        {`writer MergePatch [["data.a","***","***"]]`},
		"Secret default/new": {
			`writer Create [["apiVersion",null,"v1"],["kind",null,"Secret"],["metadata.name",null,"new"],["metadata.namespace",null,"default"],["stringData.pin",null,"***"]]`,
		},
	} {
		expectEqual(t, strings.Join(writesTo(op.Log(), object), "\n"), strings.Join(want, "\n"))
	}
	expectNoneIn(t, op.Log(), stored, sent)
}

func TestRecordingsAreFetchedUnderTheStockOperator(t *testing.T) {
	testoperator.Use(t, testoperator.Stock)
	c := start(t)
	records := t.TempDir()
	programs.WriteFile(t, filepath.Join(records, "set-provider-id", "other.json"), "")
	o := newOnCall(t, c, []string{setProviderID}, nil, "--set=HOOKSET_RECORD_DIR="+records, "--set="+eventsOnly, "--set=HOOKSET_RETRY=@every 24h")
	o.restart()
	c.Create(node("a"), "{}")
	c.Await(node("a"), providerID, "static://")
	o.awaitStatus(0)
	expectAllIn(t, o.run("hookctl recordings --out a; hookctl replay set-provider-id $(ls a/*/*-changed.json | head -n 1)"), "JQPatch Node a", "the same as recorded")
	expectEqual(t, exists(filepath.Join(o.dir, "a", "set-provider-id", "other.json")), "false")
}

func TestScriptsRunBecomesATest(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	const password, token = "planted-password", "planted-token-of-the-pod"
	c := start(t)
	records := t.TempDir()
	c.Create(testcluster.Secret("default", "source"), "{metadata: {labels: {copy: me}}, stringData: {password: "+password+", pin: '12'}}")
	script := bashHook(t, `kubernetes: [{name: secrets, kind: Secret, labelSelector: {matchLabels: {copy: me}}, group: g, allowFailure: true,
  jqFilter: "{name: .metadata.name, clear: (.data.password | @base64d), pin: (.data.pin | @base64d)}"}]`, `
jq -c '.[0].snapshots.secrets[].filterResult | select(.name != "fail") // error("cannot use " + .clear + env.TOKEN) |
  {operation: "CreateOrUpdate", object: {apiVersion: "v1", kind: "Secret", metadata: {namespace: "default", name: (.name + "-copy")}, stringData: {a: .clear, b: .pin}}},
  {operation: "CreateOrUpdate", object: {apiVersion: "v1", kind: "Secret", metadata: {namespace: "default", name: "made-up"}, stringData: {a: "planted-anew"}}}' \
  "$BINDING_CONTEXT_PATH" >"$KUBERNETES_PATCH_PATH" 2>"$METRICS_PATH.error" || { cat "$METRICS_PATH.error" >&2; exit 1; }
echo '{"name": "copies", "set": 1}' >"$METRICS_PATH"`)
	c.Create(testcluster.Namespace("hookset"), "{}")
	c.Create(testcluster.Secret("hookset", "token"), "stringData: {TOKEN: "+token+"}")
	o := newOnCall(t, c, nil, map[string]string{"copy.sh": script}, "--set=HOOKSET_RECORD_DIR="+records, "--allow=get,create,update:secrets", "--set-from-secret=TOKEN=token")
	o.restart()
	c.Await(testcluster.Secret("default", "made-up"), "kind", "Secret")
	c.Create(testcluster.Secret("default", "fail"), "{metadata: {labels: {copy: me}}, stringData: {password: "+password+", pin: '12'}}")
	expectNoneIn(t, o.awaitStatus(1, "FAIL  copy.sh: it fails: ", "cannot use ***"), password, token)

	o.run("hookctl recordings")
	expectNoneIn(t, o.run("cat recordings/*/*"), password, token, "planted-anew")
	expectEqual(t, o.run("jq -c '.context[0].snapshots.secrets[0].filterResult.pin | .[:9]' recordings/*/*-changed.json"), `"redacted-"`+"\n")
	expectAllIn(t, o.run("hookctl replay ./copy.sh recordings/*/*-changed.json"), "source-copy", "the same as recorded")
	o.edit("copy.sh", "-copy", "-other")
	expectAllIn(t, o.try("hookctl replay ./copy.sh recordings/*/*-changed.json").Stdout, "differs from the recording")
	expectAllIn(t, o.run("cat recordings/*/*-failed.json"), "cannot use redacted-")
}
