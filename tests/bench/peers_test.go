package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flant/shell-operator/pkg/filter/jq"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
)

// rounds are fewer where a round takes longer.
var sizes = []struct{ nodes, rounds int }{{1, 201}, {5000, 51}, {50000, 11}}

// mixedNode makes every tenth Node need both hooks, and gives each rule for skipping one a case.
func mixedNode(i int) *unstructured.Unstructured {
	node := fleet.Node(i, i%10 == 0)
	delete(node.Object, "status") // no filter reads it
	switch i % 100 {
	case 1:
		node.Object["spec"] = map[string]any{"taints": []any{map[string]any{"key": "node.cloudprovider.kubernetes.io/uninitialized"}}}
	case 2:
		node.Object["spec"] = map[string]any{}
		node.SetLabels(map[string]string{"node.deckhouse.io/type": "CloudEphemeral"})
	}
	return node
}

func writeContext(b *testing.B, hook string, nodes int) (path string, megabytes float64) {
	return writeContextOf(b, hook, nodes, func(binding string, i int) *unstructured.Unstructured {
		if binding == "nodes" {
			return mixedNode(i)
		}
		return fleet.CSINode(i, fleet.UID(i))
	})
}

// writeContextOf uses the hook's own filters, and the operator's jq and serializer. It leaves out an object that is nil.
func writeContextOf(b *testing.B, hook string, count int, object func(binding string, i int) *unstructured.Unstructured, settings ...string) (path string, megabytes float64) {
	group := bindingcontext.BindingContext{Binding: "nodes", Snapshots: map[string][]eventtypes.ObjectAndFilterResult{}}
	group.Metadata.Group = filepath.Base(hook)
	group.Metadata.IncludeAllSnapshots = true
	for _, binding := range gjson.Get(programs.Exec(b, settings, hook, "--config").OK(b), "kubernetes").Array() {
		name, filter := binding.Get("name").Str, binding.Get("jqFilter").Str
		for i := range count {
			whole := object(name, i)
			if whole == nil {
				continue
			}
			filtered, err := jq.NewFilter().ApplyFilter(filter, whole.Object)
			must(b, err)
			item := eventtypes.ObjectAndFilterResult{FilterResult: string(filtered)}
			item.Metadata.JqFilter = filter
			item.Metadata.RemoveObject = true
			group.Snapshots[name] = append(group.Snapshots[name], item)
		}
	}
	content, err := bindingcontext.ConvertBindingContextList("v1", []bindingcontext.BindingContext{group}).Json()
	must(b, err)
	return programs.WriteFile(b, filepath.Join(b.TempDir(), "context.json"), string(content)), float64(len(content)) / 1e6
}

// A contender is a program on one context, with what each round cost it.
type contender struct {
	name, context     string
	command, settings []string

	milliseconds, megabytes []float64
	// response is that of the last round.
	response string
}

// run gives the process fresh, empty output files, as the operator does, and returns the Nodes that it picked.
func (c *contender) run(b *testing.B, dir string) (picked string) {
	env := append([]string{"BINDING_CONTEXT_PATH=" + c.context}, c.settings...)
	for _, name := range []string{"KUBERNETES_PATCH", "METRICS", "ADMISSION_RESPONSE", "VALUES_JSON_PATCH", "CONFIG_VALUES_JSON_PATCH", "VALUES", "CONFIG_VALUES"} {
		if c.name != "module-sdk" && strings.Contains(name, "VALUES") {
			continue
		}
		path, content := filepath.Join(dir, name), ""
		if strings.HasSuffix(name, "VALUES") {
			content = "{}"
		}
		_ = os.Remove(path)
		env = append(env, name+"_PATH="+programs.WriteFile(b, path, content))
	}
	// The same writes in every round would back off. A damaged file counts as empty, and need not be created.
	waits, _ := filepath.Glob(filepath.Join(dir, "hookset-*-backoff"))
	for _, path := range waits {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(b, err)
		_, err = file.WriteString("damaged")
		must(b, errors.Join(err, file.Close()))
	}
	took := measure(b, env, c.command...)
	c.milliseconds = append(c.milliseconds, took.time.Seconds()*1000)
	c.megabytes = append(c.megabytes, took.megabytes)
	c.response = programs.ReadFile(b, filepath.Join(dir, "ADMISSION_RESPONSE"))
	return gjson.Get(programs.ReadFile(b, filepath.Join(dir, "KUBERNETES_PATCH")), "..#.name").Raw
}

// race checks that all pick the Nodes that need a change, and then runs them in turns.
func race(b *testing.B, rounds int, contenders []*contender, want func(*contender) string) {
	dir := b.TempDir()
	for _, c := range contenders {
		if picked := c.run(b, dir); picked != want(c) {
			b.Fatalf("%s picks %.200s", c.name, picked)
		}
		c.milliseconds = nil
		c.megabytes = nil
	}
	for round := range rounds {
		for i := range contenders {
			contenders[(round+i)%len(contenders)].run(b, dir)
		}
	}
}

func everyNth(step, nodes int) string {
	var names []string
	for i := 0; i < nodes; i += step {
		names = append(names, fleet.Name(i))
	}
	return `["` + strings.Join(names, `","`) + `"]`
}

// timeRatio is the median over rounds of a's time divided by b's.
func timeRatio(a, b *contender) float64 {
	ratios := slices.Clone(a.milliseconds)
	for i := range ratios {
		ratios[i] /= b.milliseconds[i]
	}
	return median(ratios)
}

// BenchmarkPeers runs set-provider-id as a whole process beside programs that make the same decision.
func BenchmarkPeers(b *testing.B) {
	if version := programs.Exec(b, nil, "jq", "--version").OK(b); !strings.HasPrefix(version, "jq-1.8") {
		b.Fatalf("want jq 1.8, as older ones are unfairly slow, but PATH has %s", version)
	}
	// The interpreter itself, and not a version manager's slow wrapper.
	python := strings.TrimSpace(programs.Finish(b, exec.Command("python3", "-c", "import sys; print(sys.executable)")).OK(b))
	hook, peers := programs.Hook(b, "set-provider-id"), programs.Root("tests/bench/peers")
	for _, size := range sizes {
		context, megabytes := writeContext(b, hook, size.nodes)
		contenders := []*contender{
			{name: "set-provider-id", command: []string{hook}},
			{name: "floor", command: []string{programs.Build(b, "tests/bench/peers/floor")}},
			{name: "module-sdk", command: []string{programs.Build(b, "tests/bench/peers/sdk"), "hooks", "run", "0"}},
			{name: "bash and jq", command: []string{peers + "/jq.sh"}},
			{name: "Python", command: []string{python, peers + "/python.py"}},
		}
		for _, c := range contenders {
			c.context = context
		}
		race(b, size.rounds, contenders, func(c *contender) string {
			if c.name == "floor" {
				return "[]"
			}
			return everyNth(10, size.nodes)
		})
		fmt.Printf("\n%d Nodes, a context of %.2f MB, %d rounds\n%-16s %9s %8s %9s %8s\n", size.nodes, megabytes, size.rounds, "", "ms", "peak MB", "x hook's", "x floor")
		for _, c := range contenders {
			fmt.Printf("%-16s %9.2f %8.1f %9.2f %8.2f\n", c.name, median(c.milliseconds), median(c.megabytes), timeRatio(c, contenders[0]), timeRatio(c, contenders[1]))
		}
	}
}

// BenchmarkGrowth compares 50,000 Nodes with 5,000.
func BenchmarkGrowth(b *testing.B) {
	for _, name := range []string{"set-provider-id", "remove-csi-taints"} {
		hook := programs.Hook(b, name)
		small, large := &contender{name: name, command: []string{hook}}, &contender{name: name, command: []string{hook}}
		var input float64
		small.context, input = writeContext(b, hook, 5000)
		large.context, _ = writeContext(b, hook, 50000)
		want := map[*contender]string{small: everyNth(10, 5000), large: everyNth(10, 50000)}
		race(b, 21, []*contender{small, large}, func(c *contender) string { return want[c] })
		fmt.Printf("\n%s: %.2f ms and %.1f MB on a context of %.2f MB; ten times the Nodes take %.2f ms, or %.1f times as long\n",
			name, median(small.milliseconds), median(small.megabytes), input, median(large.milliseconds), timeRatio(large, small))
	}
}
