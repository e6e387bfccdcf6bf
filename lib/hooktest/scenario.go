// Package hooktest runs hooks in go test, on the engine behind hookctl.
//
// A hook is named by the path of an executable in any language, or of a Go package, which is built.
// HOOKSET_ variables of the test's own environment do not reach it.
package hooktest

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/engine"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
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
	// Seeds names a file of objects for each other cluster that is not empty.
	Seeds map[string]string
	// Settings are NAME=VALUE.
	Settings []string
	// Timeout stops one run of a hook. Zero means 30 seconds.
	Timeout time.Duration
}

// Build builds a Go package, so that several scenarios can share the executable.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return find(t, pkg)[0].Path
}

func find(t testing.TB, hooks ...string) []engine.Program {
	t.Helper()
	if len(hooks) == 0 {
		hooks = []string{"."}
	}
	programs, err := engine.Finder{Dir: t.TempDir()}.FindAll(t.Context(), hooks)
	if err != nil {
		t.Fatal(err)
	}
	return programs
}

// Run runs the hooks until nothing changes. It ends the test if one fails, never settles, or makes
// a write that an API server would drop whole. Warnings go to the test's log.
func (s Scenario) Run(t testing.TB) Result {
	t.Helper()
	result, err := s.Try(t)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Try is Run for a scenario that may fail. The result then shows how far the hooks got.
func (s Scenario) Try(t testing.TB) (Result, error) {
	t.Helper()
	sim := engine.Simulation{Hooks: find(t, s.Hooks...), Launch: engine.Launch{Settings: s.Settings, Hermetic: true, Timeout: s.Timeout}}
	files := engine.Files{State: append(slices.Clip(s.State), statefile.Stdin), Values: s.Values, Seeds: map[string][]string{}}
	for name, path := range s.Seeds {
		files.Seeds[name] = []string{path}
	}
	if err := sim.Load(files, strings.NewReader(s.Objects), nil); err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context())
	logWarnings(t, result)
	return Result{Cluster{result.Cluster}, result}, err
}

func logWarnings(t testing.TB, result *engine.Result) {
	t.Helper()
	masker := sync.OnceValue(result.Masker)
	for _, line := range engine.Warnings(result.Logs) {
		t.Logf("%s: %s: %s", line.Hook, line.Level, masker().Text(line.Text))
	}
}

// A Result is where a Scenario ended.
type Result struct {
	Cluster
	result *engine.Result
}

// Seed returns another cluster, which is empty if nothing has written to it.
func (r Result) Seed(name string) Cluster {
	if seed := r.result.Seeds[name]; seed != nil {
		return Cluster{seed}
	}
	return Cluster{memcluster.New(nil)}
}

// Values returns addon-operator's values.
func (r Result) Values() gjson.Result { return parse(r.result.Values()) }

// Metrics returns each series, written as name or name{label="value"}, with its last value.
func (r Result) Metrics() map[string]float64 { return r.result.Metrics() }

// Log returns what the hooks printed, each line as "level: text".
func (r Result) Log() string {
	var log strings.Builder
	for _, line := range r.result.Logs {
		log.WriteString(line.Level + ": " + line.Text + "\n")
	}
	return log.String()
}

// A Cluster is the final objects of one cluster. Each is named as in "Node a" or "Secret default/b".
type Cluster struct{ cluster *memcluster.Cluster }

// Object returns an object, or a result that does not exist.
func (c Cluster) Object(name string) gjson.Result {
	for _, o := range c.cluster.Objects() {
		if memcluster.KeyOf(o).String() == name {
			return parse(o.Object)
		}
	}
	return gjson.Result{}
}

// Changed names the objects that were created, changed or deleted, in sorted order.
func (c Cluster) Changed() (names []string) {
	for _, change := range c.cluster.Changes() {
		names = append(names, change.Key.String())
	}
	return names
}

func parse(document map[string]any) gjson.Result {
	encoded, _ := json.Marshal(document) // it was decoded from JSON
	return gjson.ParseBytes(encoded)
}
