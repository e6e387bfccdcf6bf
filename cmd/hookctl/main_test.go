package main

import (
	"fmt"
	"io/fs"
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
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	hooks, _ := filepath.Glob("../../hooks/*/main.go")
	for i, main := range hooks {
		hooks[i] = filepath.Dir(main)
	}
	for _, pkg := range append(hooks, "../hookctl", "../../tests/internal/attempts", "../../tests/internal/careless",
		"../../tests/internal/gate", "../../tests/internal/locked", "../../docs/example/expire") {
		// Unlike go build, go run keeps what it has linked in its cache.
		if output, err := exec.Command("go", "run", "-ldflags=-s -w", "-exec=cp", pkg, bin).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	// go test does not know what the builds have read, but notices a change in a folder that the test has listed.
	for _, sources := range []string{"docs/example", "hooks", "lib", "tests/internal"} {
		if err := filepath.WalkDir(filepath.Join(root, sources), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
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
