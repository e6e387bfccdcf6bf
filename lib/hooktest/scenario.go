// Package hooktest runs hooks in go test, as hookctl run and hookctl replay do.
//
// A hook is named by the path of an executable in any language, or of a Go package, which is built.
// HOOKSET_ variables of the test's own environment do not reach it.
//
// Structs may gain fields in any release, so write their literals with keys.
package hooktest

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// A Scenario is hooks and the state that they start from, as for hookctl run.
type Scenario struct {
	// Hooks are the hooks to run. None means the Go package under test.
	Hooks []string
	// State lists files and folders of objects. Objects holds more of them, as YAML.
	State   []string
	Objects string
	// Values names a values file, and means addon-operator's rules.
	Values string
	// Seeds is another name for Remotes.
	Seeds map[string]string
	// Settings are NAME=VALUE. A misspelt name is an error.
	Settings []string
	// Timeout stops one run of a hook, or of a jq filter. Zero means 30 seconds.
	Timeout time.Duration
	// Remotes names a file of objects for each other cluster that is not empty; see hook.Input.Sandbox.
	Remotes map[string]string
}

// Build builds a Go package, so that several scenarios can share the executable.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return find(t, pkg)[0].Path
}

func find(t testing.TB, hooks ...string) []program.Program {
	t.Helper()
	if len(hooks) == 0 {
		hooks = []string{"."}
	}
	programs, err := program.Finder{Dir: t.TempDir()}.FindAll(t.Context(), hooks)
	if err != nil {
		t.Fatal(err)
	}
	return programs
}

// Run runs the hooks until nothing changes. It ends the test if one fails, never settles, or makes
// a write that its Writes do not allow or that an API server would drop whole. Warnings go to the test's log.
func (s Scenario) Run(t testing.TB) Result {
	t.Helper()
	result, err := s.Try(t)
	if err != nil {
		t.Fatal(result.result.Masker().Text(err.Error()))
	}
	return result
}

// Try is Run for a scenario that may fail. The result then shows how far the hooks got.
func (s Scenario) Try(t testing.TB) (Result, error) {
	t.Helper()
	sim := simulate.Simulation{Hooks: find(t, s.Hooks...), Launch: program.Launch{Settings: s.Settings, Hermetic: true, Timeout: s.Timeout}}
	files := simulate.Files{State: append(slices.Clip(s.State), statefile.Stdin), Values: s.Values, Remotes: map[string][]string{}}
	for _, remotes := range []map[string]string{s.Remotes, s.Seeds} {
		for name, path := range remotes {
			files.Remotes[name] = append(files.Remotes[name], path)
		}
	}
	if err := sim.Load(files, strings.NewReader(s.Objects), nil); err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context())
	masker := sync.OnceValue(result.Masker)
	logWarnings(t, result.Log, func(text string) string { return masker().Text(text) })
	return Result{Cluster{result.Cluster}, result}, err
}

func logWarnings(t testing.TB, log program.Log, hide func(string) string) {
	t.Helper()
	for line := range log.Warnings(hide) {
		t.Logf("%s: %s: %s", line.Hook, line.Level, line.Text)
	}
}
