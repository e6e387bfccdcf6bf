// Package hooktest runs hooks in go test, as hookctl run and hookctl replay do.
//
// A hook is named by the path of an executable in any language, of a folder of them, or of a Go package,
// which is built. Under go test -cover, the runs of the package under test count towards its coverage.
// go test runs a test again, and does not take it from its cache, if a hook's source has changed.
// HOOKSET_ variables of the test's own environment do not reach it.
//
// Structs may gain fields in any release, so write their literals with keys.
package hooktest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/memory"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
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
	// Settings are NAME=VALUE. A misspelt name is an error.
	Settings []string
	// Timeout stops one run of a hook, or of a jq filter. Zero means 30 seconds.
	Timeout time.Duration
	// Remotes names a file of objects for each other cluster that is not empty; see hook.Input.Sandbox.
	Remotes map[string]string
	// Then are later steps. Each is taken when the hooks have settled after the one before.
	Then []Step
	// Now is the time that hook.Input.Now gives until a Step advances it. Zero means the real time.
	// Real refuses one that is more than a minute off, since its server stamps objects with the real time.
	Now time.Time
	// Real runs the hooks under the stock shell-operator on a throw-away API server, as hookctl run --real
	// can. That takes some seconds, and the first time it may download kube-apiserver and etcd.
	Real bool
	// Online makes hook.Input.Offline false, so that the hooks call the outside systems that Settings name, such as a mock.
	Online bool
}

// A Step changes the cluster or the time. Its fields take effect in their order here.
type Step struct {
	// Refuse names objects, as Delete does, to which each write of a hook fails during this step. The hook asks again
	// in its next run, which a later step can bring with Advance. It is an error if no hook asks for such a write.
	Refuse []string
	// Apply holds objects as YAML. As with kubectl apply, a missing object is created, and an existing
	// one keeps the fields that hooks have added.
	Apply string
	// Delete names objects as in "Node a" or "Secret default/b".
	Delete []string
	// Advance moves the clock forward, and fires each schedule that has become due once.
	// Crontabs are read in UTC.
	Advance time.Duration
	// Restart replaces the operator by one in a new pod, which gets no event for this step's changes. The hooks start
	// anew, and have lost their back-off and what hook.Reconcile has remembered.
	Restart bool
	// User and Groups are who admission webhooks see behind Apply and Delete. No User means "admin" in
	// system:masters. A change that a webhook denies is left out, and the scenario goes on; see [Result.Denials].
	User   string
	Groups []string
}

// Run runs the hooks until nothing changes. It ends the test if one fails, panics for an object, never settles, or makes
// a write that its Writes do not allow or that an API server would drop whole. Warnings go to the test's log, as does
// an error that the function of a hook.Reconcile returns.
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
	sim, err := s.load(t.Context(), find(t, s.Hooks...))
	if err != nil {
		t.Fatal(err)
	}
	var engine simulate.Engine = new(memory.Engine)
	if s.Real {
		engine = new(real.Engine)
	}
	result, err := sim.Run(t.Context(), engine)
	masker := sync.OnceValue(result.Masker)
	logWarnings(t, result.Log, func(text string) string { return masker().Text(text) })
	for _, review := range result.Reviews {
		if denial := review.Err(); denial != nil {
			t.Logf("%s %s: %s", review.Operation, review.Target, masker().Text(denial.Error()))
		}
	}
	return Result{Cluster: Cluster{&result.Cluster}, outcome: &result.Outcome, result: result}, err
}

func (s Scenario) load(ctx context.Context, hooks []*program.Hook) (simulate.Simulation, error) {
	launch := program.Launch{Settings: s.Settings, Hermetic: true, Timeout: s.Timeout, Online: s.Online}
	sim := simulate.Simulation{Launch: launch.At(s.Now), Hooks: hooks, KeepOperations: true}
	files := simulate.Files{State: append(slices.Clip(s.State), kube.Stdin), Values: s.Values, Remotes: map[string][]string{}}
	for name, path := range s.Remotes {
		files.Remotes[name] = []string{path}
	}
	if _, err := sim.Load(ctx, files, strings.NewReader(s.Objects), nil); err != nil {
		return sim, err
	}
	for i, step := range s.Then {
		next := simulate.Step{Title: fmt.Sprintf("step %d", i+1), DeleteNamed: step.Delete, Advance: step.Advance, Refuse: step.Refuse, Restart: step.Restart}
		next.User = simulate.User{Name: step.User, Groups: step.Groups}
		if step.Advance < 0 {
			return sim, fmt.Errorf("%s: the clock cannot go back", next.Title)
		}
		if step.Apply != "" {
			var err error
			if next.Apply, err = sim.ReadStep(strings.NewReader(step.Apply), kube.Stdin); err != nil {
				return sim, fmt.Errorf("%s: %w", next.Title, err)
			}
		}
		sim.Steps = append(sim.Steps, next)
	}
	return sim, nil
}

func logWarnings(t testing.TB, log program.Log, hide func(string) string) {
	t.Helper()
	for line := range log.Warnings(hide) {
		t.Logf("%s: %s: %s", line.Hook, line.Level, line.Text)
	}
}
