package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/operator"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

var (
	fleetSize = flag.Int("nodes", 5000, "Nodes in BenchmarkScale")
	tuning    = flag.String("env", "", "NAME=VALUE pairs, with spaces between, on top of the generated Deployment's in BenchmarkScale")
)

// BenchmarkScale runs both Node hooks under the real operator, and then a controller that does the
// same. Every Node needs both changes.
func BenchmarkScale(b *testing.B) {
	for _, arrival := range []string{"present", "burst"} {
		b.Run(arrival+"/hooks", func(b *testing.B) {
			c := testcluster.Start(b)
			// With no schedule in reach, a run can be put down to a change.
			settings := append([]string{"HOOKSET_RESYNC=@every 24h"}, strings.Fields(*tuning)...)
			s := scale{b, c, operator.Shell(b, c, fleet.Hooks, settings...)}
			s.converge(arrival)
			runs, requests := len(s.runs(fleet.Hooks)), len(c.Requests())
			fmt.Printf("%d hook runs, largest context %.2f MB, %d failed runs\n", runs, s.largestContext(), strings.Count(s.op.Log(), "Hook failed"))
			s.heartbeats(1000)
			s.awaitQuiet()
			fmt.Printf("1,000 heartbeats then brought %d hook runs and %d requests\n", len(s.runs(fleet.Hooks))-runs, len(c.Requests())-requests)
			s.reportLatencyAndMemory()
		})
		b.Run(arrival+"/controller", func(b *testing.B) {
			c := testcluster.Start(b)
			_, kubeconfig := operator.Install(b, c, fleet.Hooks)
			path, binary := programs.WriteFile(b, filepath.Join(b.TempDir(), "kubeconfig"), kubeconfig), programs.Build(b, "tests/bench/peers/controller")
			s := scale{b, c, operator.Command(b, func(string) *exec.Cmd { return exec.Command(binary, path) })}
			s.converge(arrival)
			s.reportLatencyAndMemory()
		})
	}
}

// BenchmarkIdle is what the retry schedule costs in a converged cluster.
func BenchmarkIdle(b *testing.B) {
	c := testcluster.Start(b)
	s := scale{b, c, operator.Shell(b, c, fleet.Hooks, operator.DefaultRetry)}
	s.converge("present")
	const span = 2 * time.Minute
	before, requests := s.op.CPUTime(), len(c.Requests())
	time.Sleep(span)
	fmt.Printf("then %.1f%% of one core, hooks included, and %d requests in %s\n",
		100*(s.op.CPUTime()-before).Seconds()/span.Seconds(), len(c.Requests())-requests, span)
}

type scale struct {
	b       *testing.B
	cluster *testcluster.Cluster
	op      *operator.Operator
}

func (s scale) converge(arrival string) {
	join := func() {
		must(s.b, fleet.Each(*fleetSize, func(i int) error { return fleet.Join(s.b.Context(), s.cluster, i) }))
	}
	var start time.Time
	if arrival == "present" {
		join()
		start = time.Now()
		s.op.Start()
	} else {
		s.op.Start()
		s.awaitQuiet()
		start = time.Now()
		join()
	}
	s.awaitQuiet()
	if slices.ContainsFunc(s.cluster.List(testcluster.Node("")), func(node gjson.Result) bool { return !fleet.Settled(node) }) {
		s.b.Fatal("some Nodes have not converged")
	}
	writes := slices.DeleteFunc(s.cluster.Writes(), func(write testcluster.Request) bool { return write.Code != 200 })
	fmt.Printf("\n%s, %d Nodes: converged in %.1f s, with %d requests\n",
		s.b.Name(), *fleetSize, writes[len(writes)-1].Answered.Sub(start).Seconds(), len(s.cluster.Requests()))
}

// awaitQuiet follows only the audit log's size, since anything more would load the machine under test.
func (s scale) awaitQuiet() {
	for last := int64(-1); last != s.cluster.AuditSize(); time.Sleep(15 * time.Second) {
		last = s.cluster.AuditSize()
	}
}

// reportLatencyAndMemory lets single Nodes join, at moments that are out of step with the operator's polling.
func (s scale) reportLatencyAndMemory() {
	var milliseconds []float64
	for i := range 21 {
		time.Sleep(time.Second + time.Duration(i)*37*time.Millisecond)
		milliseconds = append(milliseconds, s.timeOneNode(*fleetSize+i).Seconds()*1000)
	}
	fmt.Printf("one more Node takes %.0f ms (at most %.0f), peak memory %.0f MB\n", median(milliseconds), slices.Max(milliseconds), s.op.PeakMegabytes())
}

func (s scale) timeOneNode(i int) time.Duration {
	watch, err := s.cluster.Resource(testcluster.Node("")).Watch(s.b.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + fleet.Name(i), ResourceVersion: "0"})
	must(s.b, err)
	defer watch.Stop()
	start := time.Now()
	must(s.b, fleet.Join(s.b.Context(), s.cluster, i))
	for event := range watch.ResultChan() {
		node, err := event.Object.(*unstructured.Unstructured).MarshalJSON()
		must(s.b, err)
		if fleet.Settled(gjson.ParseBytes(node)) {
			return time.Since(start)
		}
	}
	s.b.Fatal("the watch ended early")
	return 0
}

func (s scale) runs(hooks []string) (runs []string) {
	for _, hook := range hooks {
		runs = append(runs, s.op.Runs(hook)...)
	}
	return runs
}

func (s scale) heartbeats(count int) {
	must(s.b, fleet.Each(count, func(i int) error {
		patch := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().Add(time.Duration(i)*time.Second).Format(time.RFC3339))
		_, err := s.cluster.Resource(testcluster.Node("")).Patch(s.b.Context(), fleet.Name(i%*fleetSize),
			types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		return err
	}))
}

func (s scale) largestContext() (megabytes float64) {
	for _, run := range s.runs(fleet.Hooks) {
		info, err := os.Stat(filepath.Join(run, "context.json"))
		must(s.b, err)
		megabytes = max(megabytes, float64(info.Size())/1e6)
	}
	return megabytes
}
