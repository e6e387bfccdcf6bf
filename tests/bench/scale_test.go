package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/operator"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

var (
	fleetSize   = flag.Int("nodes", 5000, "Nodes in BenchmarkScale")
	memoryLimit = flag.String("gomemlimit", "off", "the operator's GOMEMLIMIT in BenchmarkScale; the generated Deployment sets none")
)

// BenchmarkScale runs both Node hooks under the real operator. Every Node needs both changes.
func BenchmarkScale(b *testing.B) {
	for _, arrival := range []string{"present", "burst"} {
		b.Run(arrival, func(b *testing.B) {
			c := testcluster.Start(b)
			s := scale{b, c, operator.Shell(b, c, fleet.Hooks, "HOOKSET_RESYNC=@every 24h", "GOMEMLIMIT="+*memoryLimit)}
			join := func() { must(b, fleet.Each(*fleetSize, func(i int) error { return fleet.Join(b.Context(), c, i) })) }
			var start time.Time
			if arrival == "present" {
				join()
				start = time.Now()
				s.op.Start()
			} else {
				s.op.Start().AwaitRuns("set-provider-id", 1)
				start = time.Now()
				join()
			}
			converged := s.awaitLastWrite()
			s.awaitQuiet()
			requests, runs := len(c.Requests()), len(s.runs())
			for _, node := range c.List(testcluster.Node("")) {
				if !fleet.Settled(node) {
					b.Fatalf("not converged: %s", node.Get("[metadata.name,spec]"))
				}
			}
			fmt.Printf("\n%d Nodes, %s: converged in %.0f s, with %d requests (%.3f a change) and %d hook runs\n",
				*fleetSize, arrival, converged.Sub(start).Seconds(), requests, float64(requests)/float64(2**fleetSize), runs)

			s.heartbeats(1000)
			s.awaitQuiet()
			fmt.Printf("1,000 heartbeats then brought %d hook runs and %d requests\n", len(s.runs())-runs, len(c.Requests())-requests)
			fmt.Printf("largest context %.2f MB, operator's peak %.0f MB, %d errors in its log\n",
				s.largestContext(), s.op.PeakMegabytes(), strings.Count(s.op.Log(), `"level":"error"`))
		})
	}
}

type scale struct {
	b       *testing.B
	cluster *testcluster.Cluster
	op      *operator.Operator
}

// awaitLastWrite follows the audit log, since listing Nodes would load the server under test.
func (s scale) awaitLastWrite() time.Time {
	for deadline := time.Now().Add(20 * time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Second) {
		updates := 0
		for _, write := range s.cluster.Writes() {
			if write.Resource == "nodes" && write.Code == 200 {
				updates++
			}
		}
		if updates >= 2**fleetSize {
			return time.Now()
		}
	}
	s.b.Fatal("the hooks did not converge")
	return time.Time{}
}

func (s scale) awaitQuiet() {
	for last := -1; ; time.Sleep(10 * time.Second) {
		activity := len(s.runs()) + len(s.cluster.Requests())
		if activity == last {
			return
		}
		last = activity
	}
}

func (s scale) runs() (runs []string) {
	for _, hook := range fleet.Hooks {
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
	for _, run := range s.runs() {
		info, err := os.Stat(filepath.Join(run, "context.json"))
		must(s.b, err)
		megabytes = max(megabytes, float64(info.Size())/1e6)
	}
	return megabytes
}
