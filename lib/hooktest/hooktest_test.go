package hooktest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

// writer applies YAML operations once, after the hooks before it have started.
func writer(t *testing.T, operations ...string) string {
	return tooltest.Script(t, "writer", `schedule: [{crontab: "* * * * *"}]`, tooltest.Asks(operations...))
}

func TestEventsFollowSelectorsAndFilters(t *testing.T) {
	watcher := tooltest.Script(t, "watcher", `kubernetes: [{name: maps, kind: configmaps, jqFilter: "{of: (.metadata.name + .data.v)}",
  namespace: {labelSelector: {matchLabels: {watched: "1"}}}, labelSelector: {matchLabels: {a: "1"}},
  fieldSelector: {matchExpressions: [{field: metadata.name, operator: NotEquals, value: skipped}]}}]`,
		`echo $(grep -oE '"(of|watchEvent)":"[^"]*' $BINDING_CONTEXT_PATH | cut -d '"' -f 4)`)
	configMap := func(namespace, name string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ` + namespace + `, name: ` + name + `, labels: {a: "1"}}}`
	}
	patch := func(name, body string) string {
		return `{operation: MergePatch, kind: ConfigMap, namespace: in, name: ` + name + `, mergePatch: ` + body + `}`
	}
	result := Scenario{
		Objects: `[{apiVersion: v1, kind: Namespace, metadata: {name: in, labels: {watched: "1"}}}, ` +
			configMap("in", "a") + "," + configMap("in", "skipped") + "," + configMap("out", "c") + "]",
		Hooks: []string{watcher, writer(t,
			patch("a", `{data: {unwatched: x}}`), patch("a", `{data: {v: "2"}}`), patch("a", `{metadata: {labels: null}}`),
			`{operation: Create, object: `+configMap("in", "b")+`}`, `{operation: DeleteInBackground, kind: ConfigMap, namespace: in, name: b}`,
		)},
	}.Run(t)
	tooltest.Equal(t, result.Log(), "info: a\ninfo: a2 Modified a2 Deleted b Added b Deleted\n")
	tooltest.Equal(t, result.Changed(), "[ConfigMap in/a]")
}

func TestClusterKeepsStatusApartAndHonoursFinalizers(t *testing.T) {
	const target = `kind: Mouse, apiVersion: example.com/v1, name: `
	result := Scenario{
		Objects: `
- {apiVersion: example.com/v1, kind: Mouse, metadata: {name: a, uid: "1", finalizers: [x]}, spec: 1, status: 1}
- {apiVersion: example.com/v1, kind: Mouse, metadata: {name: b, finalizers: [x]}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: mice.example.com}
  spec: {group: example.com, scope: Cluster, names: {kind: Mouse, plural: mice}, versions: [{name: v1, subresources: {status: {}}}]}`,
		Hooks: []string{writer(t,
			`{operation: MergePatch, `+target+`a, subresource: /status, mergePatch: {spec: 2, status: 2}}`,
			`{operation: JQPatch, kind: mice, name: a, jqFilter: ".spec += 10 | .status = 3 | del(.metadata.uid)"}`,
			`{operation: DeleteInBackground, `+target+`a}`,
			`{operation: DeleteInBackground, `+target+`b}`,
			`{operation: JSONPatch, `+target+`b, jsonPatch: [{op: remove, path: /metadata/finalizers/0, value: ""}]}`,
			`{operation: MergePatch, `+target+`b, ignoreMissingObject: true, mergePatch: {spec: 1}}`,
		)},
	}.Run(t)
	tooltest.Equal(t, result.Object("Mouse a").Get("[spec,status,metadata.uid]"), `[11,2,"1"]`)
	if mouse := result.Object("Mouse a"); !mouse.Get("metadata.deletionTimestamp").Exists() {
		t.Errorf("Mouse a has no deletionTimestamp: %s", mouse)
	}
	tooltest.Equal(t, result.Object("Mouse b").Raw, "")
	tooltest.Equal(t, result.Log(), `warn: an API server would drop part of the write to Mouse a: the subresource status takes no change outside status
warn: an API server would drop part of the write to Mouse a: its status changes only through the subresource status
`)
}

func TestDroppedWritesAreReported(t *testing.T) {
	const (
		objects = `[{apiVersion: v1, kind: Node, metadata: {name: a}, status: {phase: Pending}},
  {apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: a}},
  {apiVersion: example.com/v1, kind: Mouse, metadata: {name: a}}]`
		node    = `{operation: JQPatch, kind: Node, name: a, `
		request = `{operation: JQPatch, kind: CertificateSigningRequest, name: a, `
		approve = `jqFilter: '.status.conditions = [{type: "Approved", status: "True"}]'}`
	)
	for operation, want := range map[string]string{
		node + `jqFilter: '.status.phase = "Running"'}`:                      "error: writer: operation 1: an API server would drop the write to Node a",
		node + `subresource: status, jqFilter: '.spec.podCIDR = "x"'}`:       "error: writer: operation 1: an API server would drop the write to Node a",
		node + `subresource: status, jqFilter: '.status.phase = "Running"'}`: "[Node a]",
		node + `jqFilter: '.'}`:                       "[]",
		request + approve:                             "only through the subresource status",
		request + `subresource: status, ` + approve:   "only the subresource approval",
		request + `subresource: approval, ` + approve: "[CertificateSigningRequest a]",
		`{operation: CreateOrUpdate, object: {apiVersion: v1, kind: Node, metadata: {name: a}}}`:                               "[]",
		`{operation: MergePatch, apiVersion: example.com/v1, kind: Mouse, name: a, mergePatch: {status: {a: 1}}}`:              "warn: if its CRD has a status subresource",
		`{"operation":"JQPatch","kind":"Node","name":"a","jqFilter":"if (try .metadata.uid catch null)==1 then 1 else . end"}`: "[]",
	} {
		result, err := Scenario{Objects: objects, Hooks: []string{writer(t, operation)}}.Try(t)
		got := cmp.Or(result.Log(), fmt.Sprint(result.Changed()))
		if err != nil {
			got = "error: " + err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\n got: %s\nwant: %s", operation, got, want)
		}
	}
}

func TestHelmBindingsRunInOrderAndAgainForNewValues(t *testing.T) {
	patch := func(steps string) string { return `; echo '` + steps + `' >$VALUES_JSON_PATCH_PATH` }
	values := tooltest.Write(t, "values.yaml", "app:")
	result := Scenario{Values: values, Hooks: []string{
		tooltest.Script(t, "after", "afterHelm: 1", "echo after"+patch(`[{"op":"add","path":"/app/done","value":true}]`)),
		tooltest.Script(t, "second", "beforeHelm: 2", "echo second"),
		tooltest.Script(t, "first", "beforeHelm: 1, onStartup: 1", "echo first"),
	}}.Run(t)
	tooltest.Equal(t, strings.Fields(strings.ReplaceAll(result.Log(), "info:", "")), "[first first second after first second after]")
	tooltest.Equal(t, result.Values().Get("app"), `{"done":true}`)

	for steps, cause := range map[string]string{
		`[{"op":"add","path":"/other","value":1}]`:      "only its own module",
		`[{"op":"replace","path":"/app","value":1}]`:    "only add and remove",
		`[{"op":"add","path":"/app/a/b","value":1}]`:    "cannot apply",
		`[{"op":"add","path":"/app/pid","value":'$$'}]`: "never settles: the value /app/pid",
	} {
		_, err := Scenario{Values: values, Hooks: []string{tooltest.Script(t, "hook", "afterHelm: 1", "true"+patch(steps))}}.Try(t)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v", steps, err)
		}
	}
}

func TestFailuresThatWouldBlockAQueue(t *testing.T) {
	for cause, hook := range map[string]string{
		"exit status 1: why": tooltest.Script(t, "hook", "onStartup: 1", "echo why >&2; exit 1"),
		`"gone" not found`:   writer(t, `{operation: MergePatch, kind: Node, name: gone, mergePatch: {a: 1}}`),
		"jqFilter fails on":  tooltest.Script(t, "hook", `kubernetes: [{kind: Node, jqFilter: ".kind + 1"}]`, ""),
		"CRLF":               tooltest.Write(t, "hook", "#!/bin/sh\r\n"),
	} {
		_, err := Scenario{Hooks: []string{hook}, Objects: `{apiVersion: v1, kind: Node, metadata: {name: a}}`}.Try(t)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
	// A script is judged by its bindings, whatever their names.
	for _, name := range []string{"resync", "refresh"} {
		bindings := `kubernetes: [{kind: Node, group: g, allowFailure: true}], schedule: [{name: ` + name + `, group: g, crontab: "* * * * *", allowFailure: true}]`
		allowed := Scenario{Hooks: []string{tooltest.Script(t, "hook", bindings, "exit 1")}}.Run(t)
		tooltest.Contains(t, allowed.Log(), "warn: failed, which its binding allows: exit status 1\n")
	}
}

func TestReplayFailsUntilUpdated(t *testing.T) {
	deleter := func(name string) string {
		return tooltest.Script(t, "hook", "", `echo '{"operation":"Delete","kind":"Node","name":"`+name+`"}' >$KUBERNETES_PATCH_PATH`)
	}
	path := tooltest.Write(t, "case.json", `[{"binding":"b"}]`)
	for _, name := range []string{"a", "b"} {
		program := find(t, deleter(name))[0]
		if replayFile(t, program, path, false) == nil {
			t.Errorf("the deletion of %s replays before the file is updated", name)
		}
		tooltest.Equal(t, replayFile(t, program, path, true), "<nil>")
		Replay(t, program.Path, filepath.Dir(path))
	}
	// A recorded operation that lost its content still pins its target.
	path = tooltest.Write(t, "case.json", `{"formatVersion":1,"outputs":{"operations":[{"operation":"Delete","kind":"Node","name":"a","redacted":true}]}}`)
	tooltest.Equal(t, replayFile(t, find(t, deleter("a"))[0], path, false), "<nil>")
	if replayFile(t, find(t, deleter("b"))[0], path, false) == nil {
		t.Error("the deletion of b replays as the recorded one of a")
	}
}
