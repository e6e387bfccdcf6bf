package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs each file in testdata/script against hookctl as go install leaves it: beside the hooks.
func TestScripts(t *testing.T) {
	bin := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, ".", "../../hooks/...", "../../tests/internal/careless", "../../tests/internal/gate")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// A script has its own HOME, and must not start Go's caches afresh there.
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(goEnv), "\n")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", fmt.Sprintf("%s%c%s", bin, os.PathListSeparator, env.Getenv("PATH")))
			env.Vars = append(env.Vars, "HOOKCTL="+filepath.Join(bin, "hookctl"), "ROOT="+root, "DEMO="+filepath.Join(root, "cmd/hookctl/demo.yaml"),
				"GOCACHE="+values[0], "GOMODCACHE="+values[1], "GOFLAGS="+values[2])
			return nil
		},
	})
}
