package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// BenchmarkWriteLog is Scale's start under hookset-operator, in turns with a line for each write and at a level that has none.
// The host's load moves those times by more than the lines do, so a CPU profile also gives the lines' own time.
func BenchmarkWriteLog(b *testing.B) {
	levels := []string{"info", "warn"}
	seconds, shares := map[string][]float64{}, map[string][]float64{}
	for round := range *rounds {
		slices.Reverse(levels)
		for _, level := range levels {
			b.Run(fmt.Sprint(level, "/", round), func(b *testing.B) {
				s := newScale(b, testoperator.Hookset)
				s.profile = filepath.Join(b.TempDir(), "profile")
				s.op.With("LOG_LEVEL=" + level)
				took := s.converge().Seconds()
				seconds[level] = append(seconds[level], took)
				shares[level] = append(shares[level], 100*secondsIn(b, s.profile, "(noteWrite|flush)$")/took)
				if lines := strings.Count(s.op.Log(), "made a write"); level == "info" && lines != len(fleet.Hooks)*(*fleetSize) || level != "info" && lines > 0 {
					b.Errorf("the log has %d lines for writes", lines)
				}
			})
		}
	}
	for _, level := range levels {
		fmt.Printf("%s: converges in %.1f s %.1f; the lines' CPU time is %.1f%% %.1f of that\n", level, median(seconds[level]), seconds[level], median(shares[level]), shares[level])
	}
}

// secondsIn returns the CPU time of the samples with a function on their stack.
func secondsIn(b *testing.B, profile, function string) (seconds float64) {
	printed := programs.Finish(b, exec.Command("go", "tool", "pprof", "-top", "-unit=s", "-nodefraction=0", "-focus=operator.*"+function, profile)).OK(b)
	_, rest, _ := strings.Cut(printed, "accounting for ")
	_, err := fmt.Sscanf(rest, "%f", &seconds)
	must(b, err)
	return seconds
}

// BenchmarkStatus times hookctl status while all Nodes wait for CSI.
func BenchmarkStatus(b *testing.B) {
	for _, name := range operators {
		b.Run(name, func(b *testing.B) {
			s := newScale(b, name)
			c := s.cluster
			must(b, fleet.Each(*fleetSize, func(i int) error {
				ref := testcluster.Node(fleet.Name(i))
				_, err := c.Resource(ref).Create(b.Context(), object(b, ref, "spec: {providerID: a, taints: [{key: node.deckhouse.io/csi-not-bootstrapped, effect: NoSchedule}]}"), metav1.CreateOptions{})
				return err
			}))
			testoperator.NewHost(b, c).Run(s.op)
			var seconds []float64
			var waiting gjson.Result
			testcluster.Eventually(b, "five answers with all Nodes", func() bool {
				began := time.Now()
				printed := programs.Exec(b, nil, programs.Build(b, "cmd/hookctl"), "status", "-o=json", "--kubeconfig="+c.AdminKubeconfig).Stdout
				took := time.Since(began)
				waiting = gjson.Get(printed, `installations.0.hooks.#(name=="remove-csi-taints")`)
				if int(waiting.Get("problems.#").Int()+waiting.Get("unlisted").Int()) == *fleetSize {
					seconds = append(seconds, took.Seconds())
				}
				return len(seconds) == 5
			})
			fmt.Printf("\n%s: %.2f s, and %s of %d Nodes are listed\n", name, median(seconds), waiting.Get("problems.#"), *fleetSize)
		})
	}
}
