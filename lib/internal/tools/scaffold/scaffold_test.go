package scaffold

import (
	"os"
	"strings"
	"testing"
)

func TestNewModuleHasTheVersionsOfThisOne(t *testing.T) {
	read := func(path string) string {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	if !strings.Contains(read("../../../../go.mod"), "\ngo "+goVersion+"\n\ntoolchain "+toolchain+"\n") {
		t.Errorf("go.mod is not for Go %s", goVersion)
	}
	for _, line := range strings.SplitAfterN(read("module/Dockerfile"), "\n", 3)[:2] {
		if !strings.HasPrefix(line, "ARG ") || !strings.Contains(read("../../../../Dockerfile"), line) {
			t.Errorf("our Dockerfile lacks the line %q", line)
		}
	}
}

func TestReleasedHookctlRequiresItsOwnVersion(t *testing.T) {
	got, err := library{version: "v1.2.3"}.goMod("example.com/a")
	if want := "module example.com/a\n\ngo " + goVersion + "\n\ntoolchain " + toolchain + "\n\nrequire " + libraryPath + " v1.2.3\n"; got != want || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}
