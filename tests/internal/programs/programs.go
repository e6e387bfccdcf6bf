// Package programs builds this module's executables and runs them as the operator does.
package programs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// NodeManagerHooks are the hooks that must stay small.
var NodeManagerHooks = []string{"cluster-api-control-plane", "discover-cloud-provider", "remove-csi-taints", "set-provider-id"}

// HooksOnByDefault need no setting.
var HooksOnByDefault = append([]string{"seed-sync"}, NodeManagerHooks...)

// HooksOffByDefault are turned on by TurnOn.
var HooksOffByDefault = []string{"node-templates", "approve-kubelet-csrs", "release-nodes"}

// TurnOn has the settings that the example cluster needs.
var TurnOn = []string{
	"HOOKSET_TEMPLATES_CONFIGMAP=kube-system/node-templates", "HOOKSET_CSR_IP_RANGES=10.0.0.0/24", "HOOKSET_GATE_DAEMONSETS=kube-system/network-agent",
}

// AllHooks are the shipped hooks.
var AllHooks = slices.Concat(HooksOnByDefault, HooksOffByDefault)

var (
	binDir string
	builds sync.Map
)

// Main runs a package's tests with a folder for the programs that they build, and returns their exit status.
func Main(m *testing.M) int {
	var err error
	if binDir, err = os.MkdirTemp("", "hookset-bin"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	return m.Run()
}

// Root returns a path under the module's root.
func Root(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", "..", ".."}, elements...)...)
}

// OperatorSource returns the folder of shell-operator's Go module.
func OperatorSource(t testing.TB) string {
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/flant/shell-operator")
	list.Dir = Root()
	return strings.TrimSpace(Finish(t, list).OK(t))
}

// Build builds a main package once, static and stripped. Its path is relative to the module's root.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	binary := filepath.Join(binDir, filepath.Base(pkg))
	build, _ := builds.LoadOrStore(pkg, sync.OnceValue(func() error {
		// Unlike go build, go run keeps what it has linked in its cache. The copy also starts faster than a file fresh from the linker.
		cmd := exec.Command("go", "run", "-ldflags=-s -w", "-exec=cp", ".", binary)
		cmd.Dir = Root(pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return nil
	}))
	Must(t, build.(func() error)())
	ReadSources(t)
	return binary
}

// ReadSources lists every folder of the module. go test takes a result from its cache only if the folders that the
// test has listed are unchanged, and it does not know what the go command has read.
func ReadSources(t testing.TB) { Must(t, readSources()) }

var readSources = sync.OnceValue(func() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
})

// These hooks stand for a user's own.
const (
	Sample   = "sample"
	Careless = "careless"
	Bundle   = "bundle"
	Gate     = "gate"
	Fragile  = "fragile"
	Keeper   = "keeper"
	Buckets  = "buckets"
)

// Hook builds one of the shipped hooks, or one that stands for a user's own.
func Hook(t testing.TB, name string) string {
	t.Helper()
	if slices.Contains([]string{Sample, Careless, Bundle, Gate, Fragile, Keeper, Buckets}, name) {
		return Build(t, "tests/internal/"+name)
	}
	return Build(t, "hooks/"+name)
}

// A Result is what a process printed, and how it ended.
type Result struct {
	Exit           int
	Stdout, Stderr string
}

// Exec runs a program with PATH and env as its whole environment.
func Exec(t testing.TB, env []string, program string, args ...string) Result {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	return Finish(t, cmd)
}

// Finish runs cmd to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// OK returns stdout, and ends the test if the process failed.
func (r Result) OK(t testing.TB) string {
	t.Helper()
	if r.Exit != 0 {
		t.Fatalf("exit %d\nstdout: %s\nstderr: %s", r.Exit, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// A Run is the input of one hook run. With Values it is a run under addon-operator.
type Run struct {
	Context, Values string
	Env             []string
}

// An Outcome is a finished hook run with its output files.
type Outcome struct {
	Result
	Operations, ValuesPatch, Metrics string
}

// Do runs a hook with the files that an operator prepares.
func (r Run) Do(t testing.TB, binary string) Outcome {
	t.Helper()
	dir := t.TempDir()
	var env []string
	file := func(variable, content string) string {
		path := WriteFile(t, filepath.Join(dir, variable), content)
		env = append(env, variable+"="+path)
		return path
	}
	file("BINDING_CONTEXT_PATH", r.Context)
	operations, metrics := file("KUBERNETES_PATCH_PATH", ""), file("METRICS_PATH", "")
	valuesPatch := os.DevNull
	if r.Values != "" {
		file("VALUES_PATH", r.Values)
		valuesPatch = file("VALUES_JSON_PATCH_PATH", "")
	}
	result := Exec(t, append(env, r.Env...), binary)
	return Outcome{result, ReadFile(t, operations), ReadFile(t, valuesPatch), ReadFile(t, metrics)}
}

// WriteFile writes an executable file, makes its folder, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, writeExecutable(path, []byte(content)))
	return path
}

// writeExecutable keeps parallel tests from forking meanwhile. A child would inherit the open file,
// and running it would fail with "text file busy".
func writeExecutable(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o755)
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
