package process

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces ulimit -d")
	}
	hook, dir := programs.Hook(t, "set-provider-id"), t.TempDir()
	const node = `{"object":{"metadata":{"name":"a"},"spec":{"providerID":"x"},"status":`
	context := func(items string) string { return `[{"binding":"g","snapshots":{"nodes":[` + items + `]}}]` }
	nested := func(depth int) string { return node + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}}" }
	fullNode := node + `"` + strings.Repeat("x", 18_000) + `"}}`
	for name, test := range map[string]struct {
		content, cause string
		size           int64
	}{
		"5,000 full Nodes, 90 MB": {content: context(strings.Repeat(fullNode+",", 4999) + fullNode)},
		"deep, within the limit":  {content: context(nested(990))},
		"too deep":                {content: context(nested(10_000_000)), cause: "limit of 1000 levels"},
		"too large":               {size: 512<<20 + 1, cause: "limit of 512 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			path := programs.WriteFile(t, filepath.Join(dir, "context"), test.content)
			if test.size > 0 {
				must(t, os.Truncate(path, test.size))
			}
			got := programs.Exec(t, []string{"BINDING_CONTEXT_PATH=" + path, "GOMAXPROCS=2"}, "sh", "-c", `ulimit -d 200000 && exec "$0"`, hook)
			if (got.Exit == 0) != (test.cause == "") || !strings.Contains(got.Stderr, test.cause) || got.Stdout != "" {
				t.Errorf("%.500v", got)
			}
		})
	}
}

func TestHookctlsLimitsHoldUnderAMemoryCap(t *testing.T) {
	const bomb = `printf '{operation: Create, object: {a: &a '; head -c 1000000 /dev/zero | tr '\0' x; printf ', b: ['; yes '*a,' | head -3000; echo ']}}'`
	for name, test := range map[string]struct{ body, cause string }{
		"short lines, within the limit": {body: "yes | head -c 16000000"},
		"20 MB of short lines":          {"yes | head -c 20000000", "printing more than the limit of 16 MiB"},
		"endless stderr":                {"yes >&2", "printing more than the limit of 16 MiB"},
		"6 GB of operations":            {"truncate -s 6G $KUBERNETES_PATCH_PATH", "operations.json is larger than the limit of 64 MiB"},
		"growing metrics":               {"truncate -s 6G $METRICS_PATH; sleep 3000", "metrics.json is larger than the limit of 64 MiB"},
		"endless operations":            {"ln -sf /dev/zero $KUBERNETES_PATCH_PATH", "not a file"},
		"tiny operations":               {"yes {} | head -c 60000000 >$KUBERNETES_PATCH_PATH", "limit of 200000 entries"},
		"tiny metrics":                  {"yes {} | head -c 60000000 >$METRICS_PATH", "limit of 200000 entries"},
		"a 6 GB remote":                 {"truncate -s 6G $HOOKSET_SANDBOX/a.json", "limit of 256 MiB"},
		"aliases in operations":         {"(" + bomb + ") >$KUBERNETES_PATCH_PATH", "aliases repeat more than the limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkplace(t)
			cmd := w.run(w.script("onStartup: 1", test.body))
			got := programs.Exec(t, append(cmd.Env, "GOMAXPROCS=2"), "sh", append([]string{"-c", `ulimit -d 400000 && exec "$@"`, "sh"}, cmd.Args...)...)
			if (got.Exit == 0) != (test.cause == "") || !strings.Contains(got.Stderr, test.cause) {
				t.Errorf("%.500v", got)
			}
			w.expectNothingLeft()
		})
	}
}

func TestHookctlStopsAFilterThatFillsMemory(t *testing.T) {
	w := newWorkplace(t)
	got := programs.Finish(t, w.run(w.script(`kubernetes: [{kind: Node, jqFilter: "[repeat(.kind * 1000)]"}]`, "")))
	if got.Exit != 1 || !strings.Contains(got.Stderr, "limit of 512 MiB of memory") {
		t.Errorf("%.500v", got)
	}
}

func TestHookctlBoundsWhatAllRunsPrint(t *testing.T) {
	w := newWorkplace(t)
	const churn = `head -c 15000000 /dev/zero; echo "{operation: MergePatch, kind: Node, name: a, mergePatch: {x: $$}}" >$KUBERNETES_PATCH_PATH`
	got := programs.Finish(t, w.run(w.script("kubernetes: [{kind: Node}]", churn)))
	if got.Exit != 1 || !strings.Contains(got.Stderr, "limit of 64 MiB in all") {
		t.Errorf("%.500v", got)
	}
}
