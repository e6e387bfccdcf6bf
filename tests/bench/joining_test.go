package bench

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	workerRole = "node-role.kubernetes.io/worker"
	templates  = `data: {workers: "{selector: node.deckhouse.io/group=worker, labels: {` + workerRole + `: ''}, annotations: {example.com/rack: r7}}"}`
	record     = `{"annotations":{"example.com/rack":"r7"},"labels":{"` + workerRole + `":""}}`
)

var (
	joinSettings = append(slices.Clone(programs.TurnOn), "HOOKSET_CSR_IP_RANGES=10.0.0.0/16")
	templatesRef = hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "kube-system", Name: "node-templates"}
)

func object(b *testing.B, ref hook.Ref, rest string) *unstructured.Unstructured {
	made, err := testcluster.Object(ref, rest)
	must(b, err)
	return made
}

func address(i int) string { return fmt.Sprintf("10.0.%d.%d", i/256, i%256) }

// readyNode has the start-up taint if it is joining.
func readyNode(b *testing.B, i int, isJoining, hasTemplate bool) *unstructured.Unstructured {
	node := fleet.Node(i, false)
	status := node.Object["status"].(map[string]any)
	status["addresses"] = append(status["addresses"].([]any), map[string]any{"type": "InternalIP", "address": address(i)})
	status["conditions"].([]any)[4].(map[string]any)["status"] = "True"
	if isJoining {
		must(b, unstructured.SetNestedSlice(node.Object, []any{map[string]any{"key": "hookset.io/not-ready", "effect": "NoSchedule"}}, "spec", "taints"))
	}
	if !hasTemplate {
		return node
	}
	labels, annotations := node.GetLabels(), node.GetAnnotations()
	labels[workerRole] = ""
	labels["node-restriction.kubernetes.io/hookset-template"] = fmt.Sprintf("%x", sha256.Sum224([]byte(record)))
	annotations["example.com/rack"] = "r7"
	annotations["hookset.io/template-owned"] = record
	node.SetLabels(labels)
	node.SetAnnotations(annotations)
	return node
}

func agentRef(i int) hook.Ref {
	return hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "kube-system", Name: "agent-" + fleet.Name(i)}
}

func agent(b *testing.B, i int) *unstructured.Unstructured {
	return object(b, agentRef(i), `{metadata: {creationTimestamp: "2026-06-01T00:00:00Z",
    ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: network-agent, uid: u, controller: true}]},
  spec: {nodeName: `+fleet.Name(i)+`, containers: [{name: agent, image: agent}]},
  status: {phase: Running, conditions: [{type: PodReadyToStartContainers, status: "True"}, {type: Initialized, status: "True"}, {type: Ready, status: "True"},
    {type: ContainersReady, status: "True"}, {type: PodScheduled, status: "True"}]}}`)
}

// joiningRun prepares a hook on a fleet in which every step-th Node joins, and returns the names that it must pick.
func joiningRun(b *testing.B, name string, nodes, step int) (_ *contender, megabytes float64, want string) {
	c := &contender{name: name, command: []string{programs.Hook(b, name)}, settings: joinSettings}
	c.context, megabytes = writeContextOf(b, c.command[0], nodes, func(binding string, i int) *unstructured.Unstructured {
		switch {
		case binding == "nodes":
			return readyNode(b, i, i%step == 0, i%step != 0 || name == "release-nodes") // which waits for the template
		case binding == "pods":
			return agent(b, i)
		case binding == "requests" && i%step == 0:
			return fleet.ServingRequest(fleet.Name(i), fleet.Name(i), address(i))
		case binding == "templates" && i == 0:
			return object(b, templatesRef, templates)
		}
		return nil
	}, joinSettings...)
	return c, megabytes, everyNth(step, nodes)
}

// BenchmarkJoiningRun compares each hook with the floor at 5,000 Nodes, and with itself at 50,000.
func BenchmarkJoiningRun(b *testing.B) {
	fmt.Printf("\n%-22s %8s %10s %7s %8s %8s %10s\n", "", "joining", "context MB", "ms", "peak MB", "x floor", "x at 50000")
	for _, name := range programs.HooksOffByDefault {
		for _, step := range []int{100, 10} {
			small, megabytes, wantSmall := joiningRun(b, name, 5000, step)
			large, _, wantLarge := joiningRun(b, name, 50000, step)
			floor := &contender{name: "floor", context: small.context, command: []string{programs.Build(b, "tests/bench/peers/floor")}}
			want := map[*contender]string{small: wantSmall, large: wantLarge, floor: "[]"}
			race(b, 21, []*contender{small, floor, large}, func(c *contender) string { return want[c] })
			fmt.Printf("%-22s %8d %10.1f %7.1f %8.1f %8.1f %10.1f\n",
				name, 5000/step, megabytes, median(small.milliseconds), median(small.megabytes), timeRatio(small, floor), timeRatio(large, small))
		}
	}
}

// BenchmarkJoiningOperator starts each operator on a fleet at rest, in turns with and without the three hooks.
func BenchmarkJoiningOperator(b *testing.B) {
	c := testcluster.Start(b)
	c.Create(templatesRef, templates)
	must(b, fleet.Each(*fleetSize, func(i int) error {
		node := readyNode(b, i, false, true)
		node.SetUID("")
		if _, err := c.Resource(testcluster.Node("")).Create(b.Context(), node, metav1.CreateOptions{}); err != nil {
			return err
		}
		_, err := c.Resource(agentRef(i)).Create(b.Context(), agent(b, i), metav1.CreateOptions{})
		return err
	}))
	for _, name := range operators {
		b.Run(name, func(b *testing.B) {
			testoperator.Use(b, name)
			startAtRest(b, c)
		})
	}
}

func startAtRest(b *testing.B, c *testcluster.Cluster) {
	sets := [][]string{{"set-provider-id"}, append([]string{"set-provider-id"}, programs.HooksOffByDefault...)}
	settings := [][]string{nil, joinSettings}
	var seconds, megabytes [2][]float64
	const rounds = 3
	for turn := range 2 * rounds {
		which := turn % 2
		s := scale{b: b, cluster: c, op: testoperator.Shell(b, c, sets[which], slices.Concat(settings[which], strings.Fields(*tuning), []string{"HOOKSET_RESYNC=@every 24h"})...)}
		began := time.Now()
		s.op.Start()
		for _, name := range sets[which] {
			s.op.AwaitRuns(name, 1)
		}
		seconds[which] = append(seconds[which], time.Since(began).Seconds())
		megabytes[which] = append(megabytes[which], s.op.PeakMegabytes())
		if turn == 2*rounds-1 {
			s.awaitQuiet()
			before := len(s.runs(sets[which]))
			s.heartbeats(1000)
			s.awaitQuiet()
			fmt.Printf("\n1,000 heartbeats brought %d hook runs\n", len(s.runs(sets[which]))-before)
		}
		s.op.Kill()
	}
	if slices.ContainsFunc(c.Writes(), func(write testcluster.Request) bool { return write.Resource == "nodes" || write.Resource == "events" }) {
		b.Fatal("the fleet was not at rest")
	}
	for which, hooks := range sets {
		fmt.Printf("%d Nodes, %v: start-up %.1f s, peak memory %.0f MB\n", *fleetSize, hooks, median(seconds[which]), median(megabytes[which]))
	}
}
