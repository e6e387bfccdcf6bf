package testoperator

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// tapScript stands between the operator and a real hook. It keeps each run's files, and can hold a
// run after the hook has decided and before the operator writes. A report decides nothing, and is no run.
// Nor is a webhook's, of which many come at once.
const tapScript = `#!/bin/sh
hook=%q tap=%q
if [ "$1" = --config ] && [ -e "$tap/config" ]; then exec cat "$tap/config"; fi
if [ $# -gt 0 ]; then exec "$hook" "$@"; fi
case $(head -c 400 "$BINDING_CONTEXT_PATH" | tr -d '\n' | cut -d '"' -f 4) in report | *.*.*) exec "$hook" ;; esac
"$hook" || exit
run="$tap/runs/$(ls "$tap/runs" | wc -l | tr -d ' ')"
mkdir -p "$tap/next"
ln -f "$BINDING_CONTEXT_PATH" "$tap/next/context.json"
ln -f "$KUBERNETES_PATCH_PATH" "$tap/next/operations.json"
ln -f "$METRICS_PATH" "$tap/next/metrics.json"
if [ -n "$VALUES_PATH" ]; then
	ln -f "$VALUES_PATH" "$tap/next/values.json"
	ln -f "$VALUES_JSON_PATCH_PATH" "$tap/next/values-patch.json"
fi
mv "$tap/next" "$run"
while [ -s "$KUBERNETES_PATCH_PATH" ] && [ -e "$tap/hold" ]; do touch "$tap/held"; sleep 0.05; done
`

func (o *Operator) tap(name, binary, installAt string) {
	programs.Must(o.t, os.MkdirAll(o.path("taps", name, "runs"), 0o755))
	programs.WriteFile(o.t, installAt, fmt.Sprintf(tapScript, binary, o.path("taps", name)))
}

// AddUnnamedHook puts a hook into the image that the manifests do not name. Call it before Start.
func (o *Operator) AddUnnamedHook(name string) {
	o.tap(name, programs.Hook(o.t, name), o.path("hooks", name))
}

// AddUntapped puts hooks into the image as they are, for a benchmark. Call it before Start.
func (o *Operator) AddUntapped(hooks ...string) {
	for _, path := range hooks {
		programs.WriteFile(o.t, o.path("hooks", filepath.Base(path)), programs.ReadFile(o.t, path))
	}
}

// OverrideConfig gives the operator other bindings for a hook. Call it before Start.
func (o *Operator) OverrideConfig(hook, config string) {
	programs.WriteFile(o.t, o.path("taps", hook, "config"), config)
}

// Race calls before, waits until the hook has decided to write, calls between, and then lets the
// operator apply that stale decision. It returns when a later run has ended.
func (o *Operator) Race(hook string, before, between func()) {
	o.t.Helper()
	hold, held := programs.WriteFile(o.t, o.path("taps", hook, "hold"), ""), o.path("taps", hook, "held")
	_ = os.Remove(held)
	before()
	testcluster.Eventually(o.t, hook+" to decide on a write", func() bool {
		_, err := os.Stat(held)
		return err == nil
	})
	between()
	runs := len(o.Runs(hook))
	programs.Must(o.t, os.Remove(hold))
	o.AwaitRuns(hook, runs+1)
}

// Runs returns the folders of a hook's successful runs, oldest first. Each holds context.json,
// operations.json and metrics.json, and under addon-operator values.json and values-patch.json.
func (o *Operator) Runs(hook string) []string {
	entries, err := os.ReadDir(o.path("taps", hook, "runs"))
	programs.Must(o.t, err)
	runs := make([]string, len(entries))
	for i := range runs {
		runs[i] = o.path("taps", hook, "runs", fmt.Sprint(i))
	}
	return runs
}

// AwaitRuns waits until a hook has had at least count runs.
func (o *Operator) AwaitRuns(hook string, count int) {
	o.t.Helper()
	testcluster.Eventually(o.t, fmt.Sprintf("run %d of %s", count, hook), func() bool { return len(o.Runs(hook)) >= count })
}

// NextOperations waits for a run of each hook that starts after this call, and returns what those asked for.
// A write that is backing off counts too. The hooks need a short HOOKSET_RESYNC.
func (o *Operator) NextOperations(hooks ...string) (operations string) {
	o.t.Helper()
	next := map[string]int{}
	for _, hook := range hooks {
		next[hook] = len(o.Runs(hook)) + 1 // one run may be under way
	}
	for _, hook := range hooks {
		o.AwaitRuns(hook, next[hook]+1)
		run := o.Runs(hook)[next[hook]]
		operations += programs.ReadFile(o.t, filepath.Join(run, "operations.json"))
		operations += gjson.Get(programs.ReadFile(o.t, filepath.Join(run, "metrics.json")), `..#(name=="hookset_stalled_writes")`).Raw
	}
	return strings.TrimSpace(operations)
}

// AwaitRest waits for a run of each hook that asks for nothing. Until the operator has seen a hook's last write,
// a run may ask for it again.
func (o *Operator) AwaitRest(hooks ...string) {
	o.t.Helper()
	testcluster.Eventually(o.t, "the hooks to ask for nothing", func() bool { return o.NextOperations(hooks...) == "" })
}
