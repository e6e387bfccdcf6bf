package process

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

// layers go from the top down. A package may import those of its own layer and of later ones.
var layers = [][]string{
	{"cmd"},
	{"lib/hookctl"},
	{"lib/hooktest"},
	{"lib/internal/tools"},
	{"hooks"},
	{"lib/hook", "lib/selector", "lib/names", "lib/nodes"},
	{"lib/internal/core", "docs/alerts"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
	})
}

// The compiler keeps anything from importing a hook, which is a main package.
func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/hookset/hookset/"
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/...", "./lib/...", "./hooks/...")
	list.Dir = programs.Root()
	checked := 0
	for line := range strings.Lines(programs.Finish(t, list).OK(t)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, path := range paths[1:] {
			imported, isOurs := strings.CutPrefix(path, module)
			if !isOurs {
				continue
			}
			checked++
			if layerOf(imported) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
	}
}
