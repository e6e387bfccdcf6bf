// Package bench holds the benchmarks behind docs/project/performance.md. They need Linux.
package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hookset/hookset/tests/internal/programs"
)

var must = programs.Must

func TestMain(m *testing.M) { os.Exit(programs.Main(m)) }

// A cost is what one whole process took.
type cost struct {
	time, cpu time.Duration
	megabytes float64
	printed   string
}

func measure(b *testing.B, env []string, command ...string) cost {
	b.Helper()
	var nanoseconds, kibibytes, cpu int64
	result := programs.Exec(b, env, programs.Build(b, "tests/bench/measure"), command...)
	_, err := fmt.Sscan(result.OK(b), &nanoseconds, &kibibytes, &cpu)
	must(b, err)
	return cost{time.Duration(nanoseconds), time.Duration(cpu), float64(kibibytes) * 1024 / 1e6, result.Stderr}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
