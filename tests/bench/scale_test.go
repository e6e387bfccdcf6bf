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
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

var (
	fleetSize = flag.Int("nodes", 5000, "Nodes in BenchmarkScale")
	rounds    = flag.Int("rounds", 3, "rounds of BenchmarkScale and BenchmarkChildrenOperator")
	burst     = flag.Bool("burst", false, "in BenchmarkScale, the Nodes arrive after the start")
	tuning    = flag.String("env", "", "NAME=VALUE pairs, with spaces between, on top of the generated Deployment's in BenchmarkScale")
	profile   = flag.String("operatorprofile", "", "a file for the CPU profile of hookset-operator's first seconds in BenchmarkScale")
)

const controller = "controller"

var operators = []string{testoperator.Stock, testoperator.Hookset}

// An outcome is what one contender took in one round.
type outcome struct{ seconds, cpuSeconds, requests, writes, oneNodeMilliseconds, megabytes float64 }

// BenchmarkScale runs, in turns and each on a new cluster, a controller and the two operators with both Node
// hooks. Every Node needs both changes.
func BenchmarkScale(b *testing.B) {
	contenders := append([]string{controller}, operators...)
	outcomes := map[string][]outcome{}
	for round := range *rounds {
		for _, name := range contenders {
			b.Run(fmt.Sprint(name, "/", round), func(b *testing.B) {
				got := newScale(b, name).measure()
				outcomes[name] = append(outcomes[name], got)
				fmt.Printf("\n%s: %+v\n", b.Name(), got)
			})
		}
	}
	fmt.Printf("%d Nodes, medians of %d rounds\n", *fleetSize, *rounds)
	for _, name := range contenders {
		middle := func(figure func(outcome) float64) float64 {
			var values []float64
			for _, o := range outcomes[name] {
				values = append(values, figure(o))
			}
			return median(values)
		}
		if len(outcomes[name]) > 0 {
			fmt.Printf("%-16s converges in %.1f s, with %.1f s of CPU and %.0f requests, of which %.0f write; one more Node %.0f ms; peak memory %.0f MB\n", name,
				middle(func(o outcome) float64 { return o.seconds }), middle(func(o outcome) float64 { return o.cpuSeconds }),
				middle(func(o outcome) float64 { return o.requests }), middle(func(o outcome) float64 { return o.writes }),
				middle(func(o outcome) float64 { return o.oneNodeMilliseconds }),
				middle(func(o outcome) float64 { return o.megabytes }))
		}
	}
}

func newScale(b *testing.B, contender string) scale {
	if contender != controller {
		testoperator.Use(b, contender)
	}
	c := testcluster.Start(b)
	// With no schedule in reach, a run can be put down to a change.
	_, kubeconfig := testoperator.Install(b, c, fleet.Hooks, "HOOKSET_RESYNC=@every 24h")
	if contender == controller {
		path, binary := programs.WriteFile(b, filepath.Join(b.TempDir(), "kubeconfig"), kubeconfig), programs.Build(b, "tests/bench/peers/controller")
		return scale{b: b, cluster: c, op: testoperator.Command(b, func(string) *exec.Cmd { return exec.Command(binary, path) })}
	}
	op := asInAPod(b, c)
	for _, name := range fleet.Hooks {
		op.AddUntapped(programs.Hook(b, name))
	}
	return scale{b, c, op, *profile}
}

// asInAPod prepares the benchmark's operator with the installed Deployment's settings.
func asInAPod(b *testing.B, c *testcluster.Cluster) *testoperator.Operator {
	inMemory, err := os.MkdirTemp("/dev/shm", "operator") // as the pod's /tmp is
	must(b, err)
	b.Cleanup(func() { must(b, os.RemoveAll(inMemory)) })
	return testoperator.Pod(b, c, testoperator.Deployment).WithElection().With("SHELL_OPERATOR_TMP_DIR=" + inMemory).With(strings.Fields(*tuning)...)
}

func (s scale) measure() (o outcome) {
	o.seconds = s.converge().Seconds()
	o.cpuSeconds = s.op.CPUTime().Seconds()
	o.requests = float64(len(s.cluster.Requests()))
	o.writes = float64(len(s.cluster.Writes()))
	runs := s.countRuns()
	s.heartbeats(1000)
	s.awaitQuiet()
	if runs, requests := s.countRuns()-runs, len(s.cluster.Requests())-int(o.requests); runs+requests > 0 {
		s.b.Errorf("1,000 heartbeats have brought %d runs and %d requests", runs, requests)
	}
	// Single Nodes join at moments that are out of step with the stock operator's polling.
	var milliseconds []float64
	for i := range 21 {
		time.Sleep(time.Second + time.Duration(i)*37*time.Millisecond)
		milliseconds = append(milliseconds, s.timeOneNode(*fleetSize+i).Seconds()*1000)
	}
	o.oneNodeMilliseconds = median(milliseconds)
	o.megabytes = s.op.PeakMegabytes()
	s.op.ExpectNoErrors()
	return o
}

// countRuns leaves out those of schedules.
func (s scale) countRuns() int {
	return s.op.CountRuns(`binding="nodes"`) + s.op.CountRuns(`binding="csinodes"`)
}

// BenchmarkIdle is what the retry schedule costs in a converged cluster.
func BenchmarkIdle(b *testing.B) {
	c := testcluster.Start(b)
	s := scale{b: b, cluster: c, op: testoperator.Shell(b, c, fleet.Hooks, testoperator.DefaultRetry)}
	s.converge()
	const span = 2 * time.Minute
	before, requests := s.op.CPUTime(), len(c.Requests())
	time.Sleep(span)
	fmt.Printf("then %.1f%% of one core, hooks included, and %d requests in %s\n",
		100*(s.op.CPUTime()-before).Seconds()/span.Seconds(), len(c.Requests())-requests, span)
}

type scale struct {
	b       *testing.B
	cluster *testcluster.Cluster
	op      *testoperator.Operator
	// profile is a file for hookset-operator's CPU profile, or "".
	profile string
}

// converge returns the time from the start to the last write, as the audit log has it.
func (s scale) converge() time.Duration {
	join := func() {
		must(s.b, fleet.Each(*fleetSize, func(i int) error { return fleet.Join(s.b.Context(), s.cluster, i) }))
	}
	first, second := join, s.start
	if *burst {
		first, second = second, first
	}
	first()
	s.awaitQuiet()
	began := time.Now()
	second()
	testcluster.Eventually(s.b, "all Nodes to converge", func() bool {
		s.awaitQuiet()
		return !slices.ContainsFunc(s.cluster.List(testcluster.Node("")), func(node gjson.Result) bool { return !fleet.Settled(node) })
	})
	writes := slices.DeleteFunc(s.cluster.Writes(), func(write testcluster.Request) bool { return write.Code != 200 })
	return writes[len(writes)-1].Answered.Sub(began)
}

func (s scale) start() {
	if s.profile == "" || testoperator.Under(s.b) != testoperator.Hookset {
		s.op.Start()
		return
	}
	port := testoperator.ReservePort(s.b)
	s.op.With("HOOKSET_PPROF_PORT=" + port).Start()
	testcluster.Eventually(s.b, "the profiler", func() bool { return testoperator.Fetch("127.0.0.1:"+port, "/debug/pprof/") != "" })
	programs.WriteFile(s.b, s.profile, testoperator.Fetch("127.0.0.1:"+port, fmt.Sprint("/debug/pprof/profile?seconds=", 1+*fleetSize/300)))
}

// awaitQuiet follows only the audit log's size, since anything more would load the machine under test.
func (s scale) awaitQuiet() {
	for last := int64(-1); last != s.cluster.AuditSize(); time.Sleep(time.Duration(max(*fleetSize/1000, 3)) * time.Second) {
		last = s.cluster.AuditSize()
	}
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
