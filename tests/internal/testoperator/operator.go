// Package testoperator runs the real shell-operator and addon-operator against a test cluster.
package testoperator

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// An Operator is one operator process with its hooks. It listens on loopback only.
type Operator struct {
	t       testing.TB
	dir     string
	command func() *exec.Cmd
	program string
	env     []string
	port    string
	cmd     *exec.Cmd
	// isEnding is set from a SIGTERM on.
	isEnding atomic.Bool
}

// Shell installs the named hooks, and prepares the test's operator with the ServiceAccount and the
// environment of the generated Deployment. Settings are NAME=VALUE.
func Shell(t testing.TB, cluster *testcluster.Cluster, hooks []string, settings ...string) *Operator {
	t.Helper()
	env, kubeconfig := Install(t, cluster, hooks, settings...)
	var binaries []string
	for _, name := range hooks {
		binaries = append(binaries, programs.Hook(t, name))
	}
	return shell(t, buildOf(t), env, kubeconfig, binaries)
}

// Pod is Shell for a Deployment that is installed already, with the given hooks in its image.
func Pod(t testing.TB, cluster *testcluster.Cluster, deployment hook.Ref, binaries ...string) *Operator {
	t.Helper()
	env, kubeconfig := podOf(cluster, deployment)
	return shell(t, buildOf(t), env, kubeconfig, binaries)
}

// Scripts prepares the test's operator with no installation: it has the kubeconfig at a path, and untapped hooks by their names.
func Scripts(t testing.TB, kubeconfig string, hooks map[string]string) *Operator {
	return ScriptsUnder(t, buildOf(t), kubeconfig, hooks)
}

// ScriptsUnder is Scripts under Stock or Hookset.
func ScriptsUnder(t testing.TB, program, kubeconfig string, hooks map[string]string) *Operator {
	o := shell(t, program, []string{"KUBE_CLIENT_QPS=1000"}, programs.ReadFile(t, kubeconfig), nil)
	for name, path := range hooks {
		o.WithScript(name, path)
	}
	return o
}

func shell(t testing.TB, program string, env []string, kubeconfig string, binaries []string) *Operator {
	o := newOperator(t, program)
	// Each restart would wait for the Lease to expire, and some tests are about two operators that both work.
	o.env = append(o.env, noElection)
	o.useKubeconfig(kubeconfig)
	// A pod has its own /tmp and port. Later entries win.
	o.env = append(append(env, o.env...),
		"SHELL_OPERATOR_HOOKS_DIR="+o.path("hooks"), "SHELL_OPERATOR_TMP_DIR="+o.path("tmp"),
		"SHELL_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "SHELL_OPERATOR_LISTEN_PORT="+o.port)
	for _, binary := range binaries {
		name := filepath.Base(binary)
		o.tap(name, binary, o.path("hooks", name))
	}
	return o
}

const noElection = "HOOKSET_LEADER_ELECT=false"

// WithElection leaves leader election as the Deployment has it. Call it before Start.
func (o *Operator) WithElection() *Operator {
	o.env = slices.DeleteFunc(o.env, func(variable string) bool { return variable == noElection })
	return o
}

// WithProgram starts the operator at a path. Call it before Start.
func (o *Operator) WithProgram(path string) *Operator {
	o.program = path
	return o
}

// WithScript adds an untapped hook under a name. Call it before Start.
func (o *Operator) WithScript(name, path string) *Operator {
	programs.WriteFile(o.t, o.path("hooks", name), programs.ReadFile(o.t, path))
	return o
}

// With adds NAME=VALUE to the environment. Call it before Start.
func (o *Operator) With(variables ...string) *Operator {
	o.env = append(o.env, variables...)
	return o
}

// Command prepares an operator that another program starts, on the given loopback port.
func Command(t testing.TB, command func(port string) *exec.Cmd) *Operator {
	o := newOperator(t, "")
	o.command = func() *exec.Cmd { return command(o.port) }
	return o
}

func newOperator(t testing.TB, program string) *Operator {
	// Not t.TempDir, whose long name can exceed what a socket's path may be.
	dir, err := os.MkdirTemp("", "operator")
	programs.Must(t, err)
	o := &Operator{t: t, dir: dir, port: ReservePort(t), program: filepath.Join(os.Getenv(testcluster.OperatorsEnv), program)}
	o.command = func() *exec.Cmd {
		cmd := exec.Command(o.program, "start")
		cmd.Env = o.env
		return cmd
	}
	o.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "DEBUG_UNIX_SOCKET=" + o.path("debug.sock")}
	t.Cleanup(func() {
		o.Kill()
		if log, _ := os.ReadFile(o.path("log")); t.Failed() {
			t.Logf("end of the operator's log:\n%s", log[max(0, len(log)-8000):])
		}
		_ = os.RemoveAll(dir)
	})
	return o
}

func (o *Operator) useKubeconfig(kubeconfig string) {
	path := programs.WriteFile(o.t, o.path("kubeconfig"), kubeconfig)
	o.env = append(o.env, "KUBE_CONFIG="+path, "KUBECONFIG="+path)
}

func (o *Operator) path(elements ...string) string {
	return filepath.Join(append([]string{o.dir}, elements...)...)
}

// Start starts the process, also after Kill, and does not wait for it.
func (o *Operator) Start() *Operator {
	o.t.Helper()
	log, err := os.OpenFile(o.path("log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	programs.Must(o.t, err)
	defer func() { _ = log.Close() }()
	o.cmd = o.command()
	o.cmd.Dir = o.dir
	o.cmd.Stdout = log
	o.cmd.Stderr = log
	o.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	programs.Must(o.t, o.cmd.Start())
	return o
}

// Kill ends the process and its running hooks at once, as losing the pod would.
func (o *Operator) Kill() {
	if o.cmd != nil && o.cmd.Process != nil {
		_ = syscall.Kill(-o.cmd.Process.Pid, syscall.SIGKILL)
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}

// Signal does not wait.
func (o *Operator) Signal(signal syscall.Signal) {
	o.isEnding.Store(signal == syscall.SIGTERM)
	programs.Must(o.t, o.cmd.Process.Signal(signal))
}

// AwaitExit returns the exit status of a process that is to end by itself.
func (o *Operator) AwaitExit() int {
	cmd := o.cmd
	hung := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer hung.Stop()
	_ = cmd.Wait() // the status says it all
	o.cmd = nil
	return cmd.ProcessState.ExitCode()
}

// PeakMegabytes is the most memory that the running process has held. It needs Linux.
func (o *Operator) PeakMegabytes() float64 {
	o.t.Helper()
	_, rest, _ := strings.Cut(programs.ReadFile(o.t, fmt.Sprintf("/proc/%d/status", o.cmd.Process.Pid)), "VmHWM:")
	var kibibytes float64
	_, err := fmt.Sscan(rest, &kibibytes)
	programs.Must(o.t, err)
	return kibibytes * 1024 / 1e6
}

// CPUTime is what the running process and its finished hooks have used. It needs Linux.
func (o *Operator) CPUTime() (used time.Duration) {
	o.t.Helper()
	const tick = 10 * time.Millisecond
	_, afterName, _ := strings.Cut(programs.ReadFile(o.t, fmt.Sprintf("/proc/%d/stat", o.cmd.Process.Pid)), ") ")
	for _, field := range strings.Fields(afterName)[11:15] { // utime, stime, cutime and cstime
		ticks, err := strconv.Atoi(field)
		programs.Must(o.t, err)
		used += time.Duration(ticks) * tick
	}
	return used
}

// RunFiles returns the files of the runs that have not ended.
func (o *Operator) RunFiles() []string {
	files, err := filepath.Glob(o.path("tmp", "hook-*"))
	programs.Must(o.t, err)
	return files
}

// Log returns everything that the operator and its hooks have logged.
func (o *Operator) Log() string { return programs.ReadFile(o.t, o.path("log")) }

// AwaitLog waits until the log holds text.
func (o *Operator) AwaitLog(text string) {
	o.t.Helper()
	testcluster.Eventually(o.t, "the log to say "+text, func() bool { return strings.Contains(o.Log(), text) })
}

// Refusal marks hookset-operator's line for a refused write.
const Refusal = `"msg":"a write is refused"`

// AwaitRefusals waits until either operator has logged so many refused writes of one run, or hookset-operator of all runs.
func (o *Operator) AwaitRefusals(count int) {
	o.t.Helper()
	testcluster.Eventually(o.t, fmt.Sprint(count, " refusals in the log"), func() bool {
		return strings.Count(o.Log(), Refusal) >= count || strings.Contains(o.Log(), fmt.Sprint(count, " errors occurred"))
	})
}

// CountRuns returns how many runs have succeeded, of those whose series of the operator's metric hold a label, such as hook="a".
func (o *Operator) CountRuns(label string) (count int) {
	for line := range strings.Lines(o.Fetch("/metrics")) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), "} "); strings.HasPrefix(series, "shell_operator_hook_run_success_total{") && strings.Contains(series, label) {
			runs, err := strconv.Atoi(value)
			programs.Must(o.t, err)
			count += runs
		}
	}
	return count
}

// ExpectNoErrors fails the test for each error in the log, also one that its binding allows.
// It passes over a line with one of the texts that are meant to occur.
func (o *Operator) ExpectNoErrors(meant ...string) {
	o.t.Helper()
	for line := range strings.Lines(o.Log()) {
		if slices.ContainsFunc(meant, func(text string) bool { return strings.Contains(line, text) }) {
			continue
		}
		if level := gjson.Get(line, "level").Str; level == "error" || level == "fatal" || strings.Contains(line, "allowed to fail") || strings.Contains(line, Refusal) {
			o.t.Errorf("the operator logged an error: %s", line)
		}
	}
}

// Address is where the operator serves its metrics.
func (o *Operator) Address() string { return "127.0.0.1:" + o.port }

// Fetch asks the operator.
func (o *Operator) Fetch(path string) string { return Fetch(o.Address(), path) }

// Fetch returns the body of a page that is served with status 200, or else "".
func Fetch(address, path string) string {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

// AwaitMetric waits until the hooks' metrics hold a line.
func (o *Operator) AwaitMetric(line string) {
	o.t.Helper()
	testcluster.Eventually(o.t, "metric "+line, func() bool { return strings.Contains(o.Fetch("/metrics/hooks"), line+"\n") })
}

// AwaitOwnMetric waits for a metric of the operator itself, some of which it publishes on a timer.
func (o *Operator) AwaitOwnMetric(name string) {
	o.t.Helper()
	testcluster.Eventually(o.t, "metric "+name, func() bool { return strings.Contains(o.Fetch("/metrics"), name+"{") })
}
