package process

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

const oneNode = `{apiVersion: v1, kind: Node, metadata: {name: a}}`

// children starts one in the hook's process group, one in another group and one in another session.
// None holds the hook's output, and all have written their ids when it goes on.
const children = `
for way in env "timeout 3000" setsid; do
	$way sh -c 'echo $$ >>"$WORK/pids"; exec sleep 3000' >/dev/null 2>&1 &
done
until [ "$(wc -l <"$WORK/pids")" = 3 ]; do sleep 0.01; done
`

// A workplace is where one call of hookctl and its hook leave their traces.
type workplace struct {
	t        *testing.T
	dir, tmp string
}

func newWorkplace(t *testing.T) workplace {
	if runtime.GOOS != "linux" {
		t.Skip("processes are found through /proc")
	}
	w := workplace{t, t.TempDir(), t.TempDir()}
	w.file("pids", "")
	return w
}

func (w workplace) file(name, content string) string {
	return programs.WriteFile(w.t, filepath.Join(w.dir, name), content)
}

func (w workplace) script(config, body string) string {
	return w.file("hook", "#!/bin/sh\nif [ $# = 1 ]; then echo '{configVersion: v1, "+config+"}'; exit; fi\n"+body)
}

func (w workplace) hookctl(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), programs.Build(w.t, "cmd/hookctl"), append(args, "--timeout=1h")...)
	cmd.Env = []string{"PATH=" + w.dir + ":" + os.Getenv("PATH"), "TMPDIR=" + w.tmp, "WORK=" + w.dir}
	return cmd
}

func (w workplace) run(hook string) *exec.Cmd {
	return w.hookctl("run", hook, "--state", w.file("state", oneNode))
}

func (w workplace) pids() []string {
	return strings.Fields(programs.ReadFile(w.t, filepath.Join(w.dir, "pids")))
}

func (w workplace) awaitPids(count int) {
	testcluster.Eventually(w.t, "processes to start", func() bool { return len(w.pids()) == count })
}

func (w workplace) expectNothingLeft() {
	left, err := os.ReadDir(w.tmp)
	must(w.t, err)
	equal(w.t, fmt.Sprint(left), "[]")
	for _, pid := range w.pids() {
		testcluster.Eventually(w.t, "the end of process "+pid, func() bool {
			command, _ := os.ReadFile("/proc/" + pid + "/cmdline") // empty for one that only waits to be reaped
			return len(command) == 0
		})
	}
}

// interrupt starts cmd, and sends one signal once ready has returned.
func (w workplace) interrupt(cmd *exec.Cmd, s syscall.Signal, ready func()) {
	must(w.t, cmd.Start())
	ready()
	must(w.t, cmd.Process.Signal(s))
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		w.t.Fatalf("hookctl ended with %v", err)
	}
	equal(w.t, cmd.ProcessState.ExitCode(), 128+int(s))
	w.expectNothingLeft()
}

func (w workplace) kubeconfig(server, user string) string {
	return "--kubeconfig=" + w.file("kubeconfig", `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {server: "https://`+server+`"}}], users: [{name: u, user: {`+user+`}}]}`)
}

func (w workplace) silentServer() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(w.t, err)
	w.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestOneSignalEndsHookctlWhereverItWaits(t *testing.T) {
	// Under nohup, hookctl would otherwise inherit an ignored SIGHUP.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	const notePid, hang = `echo $$ >>"$WORK/pids"` + "\n", "sleep 3000"
	for name, wait := range map[string]func(workplace, syscall.Signal){
		"a hook": func(w workplace, s syscall.Signal) {
			w.interrupt(w.run(w.script("onStartup: 1", children+notePid+hang)), s, func() { w.awaitPids(4) })
		},
		"stdin": func(w workplace, s syscall.Signal) {
			cmd := w.hookctl("run", w.script("onStartup: 1", ""), "--state=-")
			stdin, err := cmd.StdinPipe()
			must(w.t, err)
			w.interrupt(cmd, s, func() {
				_, err := io.WriteString(stdin, strings.Repeat(" ", 1<<20)) // more than a pipe holds
				must(w.t, err)
			})
		},
		"a silent server": func(w workplace, s syscall.Signal) {
			server := w.silentServer()
			cmd := w.hookctl("plan", w.script("kubernetes: [{kind: Node}]", ""), w.kubeconfig(server.Addr().String(), ""))
			w.interrupt(cmd, s, func() {
				connection, err := server.Accept()
				must(w.t, err)
				w.t.Cleanup(func() { _ = connection.Close() })
			})
		},
		"a credential plugin": func(w workplace, s syscall.Signal) {
			w.file("plugin", "#!/bin/sh\n"+notePid+hang+" &\n"+`echo $! >>"$WORK/pids"; wait`)
			user := "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: plugin}"
			cmd := w.hookctl("plan", w.script("kubernetes: [{kind: Node}]", ""), w.kubeconfig(w.silentServer().Addr().String(), user))
			w.interrupt(cmd, s, func() { w.awaitPids(2) })
		},
		"an endless jq": func(w workplace, s syscall.Signal) {
			patch := `echo '{operation: JQPatch, kind: Node, name: a, jqFilter: "def f: f; f"}' >$KUBERNETES_PATCH_PATH` + "\n"
			w.interrupt(w.run(w.script("onStartup: 1", patch+notePid)), s, func() {
				w.awaitPids(1)
				testcluster.Eventually(w.t, "the hook's end", func() bool {
					_, err := os.Stat("/proc/" + w.pids()[0])
					return err != nil
				})
			})
		},
		"a build": func(w workplace, s syscall.Signal) {
			w.file("main.go", "package main")
			w.file("go", "#!/bin/sh\nmktemp\n"+notePid+hang)
			w.interrupt(w.run(w.dir), s, func() { w.awaitPids(1) })
		},
	} {
		for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			t.Run(name+"/"+s.String(), func(t *testing.T) { wait(newWorkplace(t), s) })
		}
	}
}

func TestChildrenEndWithTheirHook(t *testing.T) {
	for ending, wantExit := range map[string]int{"exit 0": 0, "exit 1": 1, "sleep 3000 & echo $! >>$WORK/pids; exit 1": 1} {
		w := newWorkplace(t)
		equal(t, programs.Finish(t, w.run(w.script("onStartup: 1", `sleep 3000 >/dev/null 2>&1 & echo $! >>"$WORK/pids"; `+ending))).Exit, wantExit)
		w.expectNothingLeft()
	}
}

func TestStoppedHookLosesChildrenThatHaveLeftItsGroup(t *testing.T) {
	w := newWorkplace(t)
	cmd := w.run(w.script("onStartup: 1", children+"yes"))
	equal(t, programs.Finish(t, cmd).Exit, 1) // for printing too much
	w.expectNothingLeft()
}

func TestClosedStdoutLeavesNothing(t *testing.T) {
	w := newWorkplace(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	var stderr strings.Builder
	cmd := w.run(programs.Hook(t, "set-provider-id"))
	cmd.Stdout = writer
	cmd.Stderr = &stderr
	equal(t, fmt.Sprint(cmd.Run()), "exit status 141")
	must(t, writer.Close())
	equal(t, stderr.String(), "")
	w.expectNothingLeft()
}
