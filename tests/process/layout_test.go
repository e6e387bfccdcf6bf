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
	{"lib/hookctl", "lib/operatorcmd"},
	{"lib/hooktest"},
	{"lib/internal/tools"},
	{"lib/internal/operator"},
	{"lib/internal/runfiles", "lib/internal/jq", "lib/internal/safeyaml"},
	{"hooks"},
	{"lib/hook", "lib/selector", "lib/names", "lib/nodes"},
	{"lib/internal/core", "lib/internal/tooltest"},
}

// toolRows go from the top down too. A package of the tools imports only later rows, and packages in its own folder.
var toolRows = [][]string{
	{"report", "check", "replay", "scaffold", "crdgen"},
	{"memory", "real"},
	{"simulate", "install", "apiserver"},
	{"mask"},
	{"program"},
	{"kube", "host"},
}

func placeIn(rows [][]string, pkg string) int {
	return slices.IndexFunc(rows, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
	})
}

func layerOf(pkg string) int { return placeIn(layers, pkg) }

// toolOf returns the folder of a package within the tools, or "".
func toolOf(pkg string) string {
	path, isTool := strings.CutPrefix(pkg, "lib/internal/tools/")
	if !isTool {
		return ""
	}
	folder, _, _ := strings.Cut(path, "/")
	return folder
}

// The compiler keeps anything from importing a hook, which is a main package.
func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/hookset/hookset/"
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{len .TestGoFiles}} {{join .Imports " "}}`, "./cmd/...", "./lib/...", "./hooks/...")
	list.Dir = programs.Root()
	programs.ReadSources(t)
	checked := 0
	for line := range strings.Lines(programs.Finish(t, list).OK(t)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		tool := toolOf(pkg)
		if tool != "" && (placeIn(toolRows, tool) < 0 || paths[1] == "0") {
			t.Errorf("%s needs a row of the tools, and tests of its own", pkg)
		}
		for _, path := range paths[2:] {
			imported, isOurs := strings.CutPrefix(path, module)
			if !isOurs {
				continue
			}
			checked++
			if layerOf(imported) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
			if other := toolOf(imported); tool != "" && other != "" && other != tool && placeIn(toolRows, other) <= placeIn(toolRows, tool) {
				t.Errorf("%s imports %s, which is not in a row below it", pkg, imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
	}
}
