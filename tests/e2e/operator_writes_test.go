package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func TestHooksetOperatorSendsTheDuePatchesOfOneObjectAsOneRequest(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	guarded := func(condition, change string) string { return "if " + condition + " then " + change + " else . end" }
	const addA, addB = `.data.log += "a"`, `.data.b = "set"`
	cases := []struct {
		name, first, second, want string
		requests                  int
	}{
		{"both", addA, addB, `{"b":"set","log":"a"}`, 1},
		{"first-needs-to-lead", guarded(".data.b == null", addA), addB, `{"b":"set","log":"a"}`, 1},
		{"second-needs-to-lead", addA, guarded(".data.log == null", addB), `{"b":"set","log":"a"}`, 1},
		{"guard-fails", addA, guarded("false", addB), `{"log":"a"}`, 1},
		{"refused", addA, `.data["no such key"] = ""`, `{"log":"a"}`, 0},
	}
	// Each run waits at its first operation, with its other patches due, until the other run is there too.
	c.Create(configMap("gate"), "{}")
	var arrived sync.Map
	c.HoldUpdates(configMap("gate"), func(ctx context.Context, request gjson.Result) {
		for key := range request.Get("object.data").Map() {
			arrived.Store(key, true)
		}
		for _, name := range []string{"first", "second"} {
			testcluster.Eventually(t, "both runs", func() bool {
				_, hasArrived := arrived.Load(name)
				return hasArrived || ctx.Err() != nil
			})
		}
	})
	operations := map[string][]string{}
	for _, name := range []string{"first", "second"} {
		operations[name] = []string{onObject("MergePatch", "cm", "gate", `mergePatch: {data: {`+name+`: ""}}`)}
	}
	for _, test := range cases {
		c.Create(configMap(test.name), "{}")
		operations["first"] = append(operations["first"], jqPatch("cm", test.name, test.first))
		operations["second"] = append(operations["second"], jqPatch("cm", test.name, test.second))
	}
	hooks := map[string]string{}
	for name, asked := range operations {
		hooks[name] = bashHook(t, "kubernetes: [{kind: ConfigMap, allowFailure: true, executeHookOnEvent: []}]", `cp `+tempFile(t, strings.Join(asked, "\n---\n"))+` "$KUBERNETES_PATCH_PATH"`)
	}
	op := testoperator.Scripts(t, tempFile(t, c.Kubeconfig("operator", "system:masters")), hooks).
		With("HOOKSET_PARALLEL_WRITES=1", "OBJECT_PATCHER_KUBE_CLIENT_QPS=1000", "OBJECT_PATCHER_KUBE_CLIENT_TIMEOUT=5m").Start()
	testcluster.Eventually(t, "the first hook's run", func() bool { return op.CountRuns(`hook="first"`) > 0 })
	op.AwaitRefusals(1)
	expectEqual(t, strings.Count(op.Log(), testoperator.Refusal), "1")
	for _, test := range cases {
		c.Expect(configMap(test.name), "data", test.want)
		if test.requests > 0 {
			writes := slices.DeleteFunc(c.Writes(), func(write testcluster.Request) bool { return write.Name != test.name })
			expectEqual(t, fmt.Sprint(test.name, " ", len(writes)), fmt.Sprint(test.name, " ", test.requests))
		}
	}
}

func TestHooksetOperatorDeletesOnlyWhatTheRunHasSeen(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	ours := func(binding string) string {
		return `{metadata: {labels: {binding: ` + binding + `}}, data: {a: ours}}`
	}
	replace := func(name, binding string) {
		c.Delete(configMap(name))
		c.Create(configMap(name), ours(binding))
	}
	patch := func(text string) func(name, _ string) { return func(name, _ string) { c.Patch(configMap(name), text) } }
	nothing, changed := func(string, string) {}, patch("data: {a: theirs}")
	const ownPatch = `{operation: MergePatch, kind: cm, namespace: default, name: NAME, mergePatch: {data: {b: mine}}}`
	const ownCreate = `{operation: DeleteInBackground, kind: cm, namespace: default, name: NAME}
---
{operation: Create, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: NAME}}}`
	cases := []struct {
		binding   string
		meanwhile func(name, binding string)
		before    string
		stays     bool
	}{
		{"grouped", nothing, "", false},
		{"grouped", replace, "", true},
		{"grouped", changed, "", true},
		{"grouped", patch("metadata: {labels: null}"), "", true},
		{"grouped", patch("metadata: {annotations: {unwatched: a}}"), "", false},
		{"grouped", nothing, ownPatch, false},
		{"grouped", nothing, ownCreate, false},
		{"grouped", changed, jqPatch("cm", "NAME", `if .data.a == "ours" then .data.b = "mine" else . end`), true},
		{"plain", replace, "", true},
		{"plain", changed, "", false},
		{"none", replace, "", false},
	}
	for i, test := range cases {
		c.Create(configMap(fmt.Sprint("case-", i)), ours(test.binding))
	}
	proxy := startWatchProxy(t, c)
	op := startWriter(t, c, proxy.kubeconfig, "grouped, plain", `{name: grouped, group: g, kind: ConfigMap, jqFilter: .data, labelSelector: {matchLabels: {binding: grouped}}},
  {name: plain, kind: ConfigMap, jqFilter: .data, labelSelector: {matchLabels: {binding: plain}}}`)
	op.ask()
	defer proxy.stall()()
	var operations []string
	for i, test := range cases {
		name := fmt.Sprint("case-", i)
		test.meanwhile(name, test.binding)
		if test.before != "" {
			operations = append(operations, strings.ReplaceAll(test.before, "NAME", name))
		}
		operation := "DeleteInBackground"
		if test.stays && i%2 == 1 {
			operation = "Delete" // which must not wait for an object that it leaves
		}
		operations = append(operations, onObject(operation, "cm", name, ""))
	}
	op.ask(operations...)
	for i, test := range cases {
		if got := c.Get(configMap(fmt.Sprint("case-", i))); got.Exists() != test.stays || got.Get("metadata.deletionTimestamp").Exists() {
			t.Errorf("case %d leaves %q", i, got.Raw)
		}
	}
	op.ExpectNoErrors()
}
