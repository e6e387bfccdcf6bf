package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// A churn changes ConfigMaps and the labels of their namespaces at random.
type churn struct {
	t      *testing.T
	c      *testcluster.Cluster
	random *rand.Rand
}

var churnNamespaces = []string{"churn-a", "churn-b", "churn-c"}

func (ch churn) step() {
	namespace := churnNamespaces[ch.random.IntN(len(churnNamespaces))]
	ref := hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: fmt.Sprint("c-", ch.random.IntN(60))}
	label := `{"metadata":{"labels":{"chosen":` + []string{`"yes"`, `"yes"`, "null"}[ch.random.IntN(3)] + `}}}`
	client, ctx := ch.c.Resource(ref), ch.t.Context()
	// An object may be there or not, so the errors are expected.
	switch choice := ch.random.IntN(20); {
	case choice == 0:
		ch.c.Patch(testcluster.Namespace(namespace), label)
	case choice < 3:
		_, _ = client.Patch(ctx, ref.Name, types.MergePatchType, []byte(label), metav1.PatchOptions{})
	case choice < 6:
		_, _ = client.Patch(ctx, ref.Name, types.MergePatchType, fmt.Appendf(nil, `{"data":{"n":"%d"}}`, ch.random.IntN(3)), metav1.PatchOptions{})
	case choice < 13:
		_ = client.Delete(ctx, ref.Name, metav1.DeleteOptions{})
	default:
		object, err := testcluster.Object(ref, `{metadata: {labels: {chosen: "yes", churned: ""}}, data: {"n": new}}`)
		programs.Must(ch.t, err)
		_, _ = client.Create(ctx, object, metav1.CreateOptions{})
	}
}

// until makes at least fifty changes.
func (ch churn) until(condition func() bool) {
	for steps := 0; steps < 50 || !condition(); steps++ {
		if steps == 100_000 {
			ch.t.Fatal("the operator does not get on")
		}
		ch.step()
	}
}

// onServer returns what the bindings must show: all objects, and the chosen ones of the chosen namespaces.
func (ch churn) onServer() (all, chosen []string) {
	for _, namespace := range churnNamespaces {
		isChosen := ch.c.Get(testcluster.Namespace(namespace)).Get("metadata.labels.chosen").Exists()
		for _, o := range ch.c.List(hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace}) {
			shown := o.Get("metadata.uid").Str + " " + o.Get("data.n").Str
			all = append(all, shown)
			if isChosen && o.Get("metadata.labels.chosen").Exists() {
				chosen = append(chosen, shown)
			}
		}
	}
	return all, chosen
}

// afterEvents is what a hook knows that follows a Synchronization and the events after it.
func afterEvents(contexts string) []string {
	known := map[string]string{}
	note := func(item gjson.Result) string {
		uid, _, _ := strings.Cut(item.Get("filterResult").Str, " ")
		known[uid] = item.Get("filterResult").Str
		return uid
	}
	for line := range strings.Lines(contexts) {
		for _, c := range gjson.Parse(line).Array() {
			if c.Get("type").Str == "Synchronization" {
				clear(known)
				for _, item := range c.Get("objects").Array() {
					note(item)
				}
			} else if uid := note(c); c.Get("watchEvent").Str == "Deleted" {
				delete(known, uid)
			}
		}
	}
	return slices.Sorted(maps.Values(known))
}

func TestHooksetOperatorSnapshotsEqualWhatTheServerHas(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	ch := churn{t, c, rand.New(rand.NewPCG(39, 1))}
	for _, name := range churnNamespaces {
		c.Create(testcluster.Namespace(name), `metadata: {labels: {chosen: "yes"}}`)
	}
	const (
		shown  = `kind: ConfigMap, jqFilter: ".metadata.uid + \" \" + .data.n", keepFullObjectsInMemory: false`
		all    = shown + `, labelSelector: {matchLabels: {churned: ""}}`
		chosen = shown + `, labelSelector: {matchLabels: {chosen: "yes"}}, namespace: {labelSelector: {matchLabels: {chosen: "yes"}}}`
	)
	proxy, seen := startWatchProxy(t, c), t.TempDir()
	hooks := map[string]string{
		"snapshots": bashHook(t, `kubernetes: [{name: all, group: g, `+all+`}, {name: chosen, group: g, `+chosen+`}]`, `cp "$BINDING_CONTEXT_PATH" `+seen+`/snapshots`),
		"events":    bashHook(t, `kubernetes: [{queue: q, `+chosen+`}]`, `cat "$BINDING_CONTEXT_PATH" >>`+seen+`/events`),
	}
	newOperator := func() *testoperator.Operator {
		return testoperator.Scripts(t, proxy.kubeconfig, hooks).With("HOOKSET_LEADER_ELECT=true", "SHELL_OPERATOR_NAMESPACE=default").Start()
	}
	hasStarted := func(op *testoperator.Operator, times int) func() bool {
		return func() bool { return strings.Count(op.Log(), "enabled successfully") >= times*len(hooks) }
	}
	expectTruth := func(after string) {
		t.Helper()
		wantAll, wantChosen := ch.onServer()
		testcluster.Eventually(t, "the last runs to show the server's objects after "+after, func() bool {
			snapshots, _ := os.ReadFile(seen + "/snapshots")
			events, _ := os.ReadFile(seen + "/events")
			shows := func(binding string, want []string) bool {
				return fmt.Sprint(gjson.GetBytes(snapshots, "@reverse.0.snapshots."+binding+".#.filterResult").Array()) == fmt.Sprint(want)
			}
			return shows("all", wantAll) && shows("chosen", wantChosen) && slices.Equal(afterEvents(string(events)), slices.Sorted(slices.Values(wantChosen)))
		})
	}

	for range 200 {
		ch.step()
	}
	first := newOperator()
	ch.until(hasStarted(first, 1))
	expectTruth("a start")

	second, resume := newOperator(), proxy.stall()
	defer resume()
	ch.until(func() bool { return true })
	proxy.expire()
	resume()
	ch.until(func() bool { return true })
	expectTruth("expired watches")

	first.Signal(syscall.SIGTERM)
	ch.until(hasStarted(second, 1))
	expectTruth("a takeover")
	second.ExpectNoErrors()
}

func TestHooksetOperatorRunsAHookWhenANamespaceGainsOrLosesItsLabel(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	team, runs := testcluster.Namespace("team"), tempFile(t, "")
	c.Create(team, "{}")
	c.Create(testcluster.Secret(team.Name, "a"), "{}")
	testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{"hook": bashHook(t, `kubernetes: [{kind: Secret, namespace: {labelSelector: {matchLabels: {a: b}}}}]`,
		`jq -j '.[] | "\(.watchEvent // .type) \(.object.metadata.name // .objects);"' "$BINDING_CONTEXT_PATH" >>`+runs)}).Start()
	want := ""
	await := func(run string) {
		want += run
		testcluster.Eventually(t, "the runs "+want, func() bool { return programs.ReadFile(t, runs) == want })
	}
	await("Synchronization [];")
	c.Patch(team, "metadata: {labels: {a: b}}")
	await("Added a;")
	c.Patch(team, "metadata: {labels: {a: null}}")
	await("Deleted a;")
}

func TestHooksetOperatorShowsARunItsEarlierWritesWhileTheWatchesStall(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	const watched = `metadata: {labels: {watched: ""}}`
	for _, name := range []string{"deleted", "filtered", "left", "merged", "same"} {
		c.Create(configMap(name), watched)
	}
	for _, name := range []string{"held", "released"} {
		c.Create(configMap(name), `metadata: {labels: {watched: ""}, finalizers: [example.com/a]}`)
	}
	c.Create(configMap("entered"), "{}")
	c.Delete(configMap("released"))
	c.Create(deploymentRef("default", "scaled"), `spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}`)
	proxy := startWatchProxy(t, c)
	op := startWriter(t, c, proxy.kubeconfig, "maps, scaled, typed", `{name: maps, kind: ConfigMap, labelSelector: {matchLabels: {watched: ""}}, executeHookOnEvent: [],
    jqFilter: ".metadata.name + (.data.a // \"\") + (.metadata | if .deletionTimestamp then \"!\" else \"\" end)"},
  {name: scaled, apiVersion: apps/v1, kind: Deployment, jqFilter: .spec.replicas, executeHookOnEvent: []},
  {name: typed, kind: Secret, jqFilter: .metadata.name, executeHookOnEvent: [], fieldSelector: {matchExpressions: [{field: type, operator: Equals, value: example.com/a}]}}`)
	op.ask()
	resume := proxy.stall()
	defer resume()
	create := func(kind, name, rest string) string {
		return `{operation: Create, object: {apiVersion: v1, kind: ` + kind + `, metadata: {namespace: default, name: ` + name + `, labels: {watched: ""}}, ` + rest + `}}`
	}
	op.ask(create("ConfigMap", "created", ""), create("ConfigMap", "brief", ""), create("Secret", "typed", "type: example.com/a"), create("Secret", "opaque", ""),
		onObject("DeleteInBackground", "cm", "brief", ""), onObject("DeleteInBackground", "cm", "deleted", ""), onObject("DeleteInBackground", "cm", "held", ""),
		jqPatch("cm", "filtered", `.data.a = "+"`), jqPatch("cm", "released", "del(.metadata.finalizers)"), jqPatch("cm", "left", "del(.metadata.labels)"),
		onObject("MergePatch", "cm", "merged", `mergePatch: {data: {a: "+"}}`), onObject("MergePatch", "cm", "entered", "mergePatch: {"+watched+"}"),
		onObject("MergePatch", "deployment", "scaled", "apiVersion: apps/v1, subresource: scale, mergePatch: {spec: {replicas: 3}}"))
	const results, want = "[maps.#.filterResult,scaled.#.filterResult,typed.#.filterResult]", `[["created","entered","filtered+","held!","merged+","same"],[3],["typed"]]`
	expectEqual(t, op.ask().Get(results), want)

	// Someone's later change counts as soon as the watch has it.
	c.Patch(configMap("merged"), `data: {a: "-"}`)
	resume()
	testcluster.Eventually(t, "the later change", func() bool { return op.ask().Get(results).Raw == strings.Replace(want, "merged+", "merged-", 1) })
	op.ExpectNoErrors()
}

// A new list hides all steps since the last event, and so has the object as the hook first saw it.
func TestHooksetOperatorRepairsAWriteThatWasUndoneWhileItsWatchExpired(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	c.Create(configMap("a"), "data: {a: wrong}")
	proxy, gate := startWatchProxy(t, c), t.TempDir()
	op := testoperator.Scripts(t, proxy.kubeconfig, map[string]string{"hook": bashHook(t, `kubernetes: [{kind: ConfigMap, jqFilter: .data, group: g, nameSelector: {matchNames: [a]}}]`,
		`touch `+gate+`/reached; until [[ -e `+gate+`/open ]]; do sleep 0.05; done; echo '`+jqPatch("cm", "a", `.data.a = "right"`)+`' >"$KUBERNETES_PATCH_PATH"`)}).Start()
	testcluster.Eventually(t, "the first run", func() bool { return exists(gate + "/reached") })
	resume := proxy.stall()
	defer resume()
	programs.WriteFile(t, gate+"/open", "")
	op.AwaitLog("made a write")
	c.Expect(configMap("a"), "data.a", "right")
	c.Patch(configMap("a"), "data: {a: wrong}")
	proxy.expire()
	resume()
	c.Await(configMap("a"), "data.a", "right")
}

func TestHooksetOperatorCountsAWatchThatCannotReachTheServer(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly).Start()
	op.AwaitRuns(setProviderID, 1)
	// client-go lists again after a watch without events, and passes over only the failures of one that it resumes.
	c.Create(node("before"), "{}")
	c.Await(node("before"), providerID, "static://")
	// The alert HookWatchFails is on this series.
	failures := regexp.MustCompile(`(?m)^shell_operator_kubernetes_client_watch_errors_total\{error_type="fail"\} ([2-9]|\d\d)`)
	c.Restart(func() {
		testcluster.Eventually(t, "two failures to be counted", func() bool { return failures.MatchString(op.Fetch("/metrics")) })
		op.AwaitLog("connection refused") // the first failures may be those of the old connection
	})
	expectAllIn(t, op.Log(), `"level":"error","msg":"Watch Failed"`)
	c.Create(node("later"), "{}")
	c.Await(node("later"), providerID, "static://")
}
