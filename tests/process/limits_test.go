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
