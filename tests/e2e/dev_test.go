package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// A devSession is a running hookctl dev.
type devSession struct {
	t       *testing.T
	cmd     *exec.Cmd
	output  string
	awaited int
}

func startDev(t *testing.T, args ...string) *devSession {
	d := &devSession{t: t, cmd: usersHookctl(t, append([]string{"dev"}, args...)...), output: filepath.Join(t.TempDir(), "output")}
	file, err := os.Create(d.output)
	programs.Must(t, err)
	d.cmd.Stdout = file
	d.cmd.Stderr = file
	programs.Must(t, d.cmd.Start())
	programs.Must(t, file.Close())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(programs.ReadFile(t, d.output))
		}
	})
	return d
}

// await waits for output that follows what was awaited before, and returns its last submatch.
func (d *devSession) await(pattern string) (match string) {
	d.t.Helper()
	testcluster.Eventually(d.t, pattern, func() bool {
		rest := programs.ReadFile(d.t, d.output)[d.awaited:]
		at := regexp.MustCompile(pattern).FindStringSubmatchIndex(rest)
		if at != nil {
			match = rest[at[len(at)-2]:at[len(at)-1]]
			d.awaited += at[1]
		}
		return at != nil
	})
	return match
}

// listeners returns the local address of each TCP socket on which the processes listen.
func listeners(t *testing.T, processes []string) (addresses []string) {
	sockets := map[string]bool{}
	for _, process := range processes {
		files, _ := filepath.Glob(process + "/fd/*")
		for _, file := range files {
			target, _ := os.Readlink(file)
			sockets[target] = true
		}
	}
	const listening = "0A"
	ipv6, _ := os.ReadFile("/proc/net/tcp6") // a machine may have no IPv6
	for line := range strings.Lines(programs.ReadFile(t, "/proc/net/tcp") + string(ipv6)) {
		if fields := strings.Fields(line); fields[3] == listening && sockets["socket:["+fields[9]+"]"] {
			address, _, _ := strings.Cut(fields[1], ":")
			addresses = append(addresses, address)
		}
	}
	return addresses
}

const goHook = `package main

import (
	"fmt"
	"os"

	"example.com/greeter/words"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Println("{configVersion: v1, onStartup: 1}")
		return
	}
	fmt.Println(words.Greeting)
}
`

func TestDevShowsRunsFollowsEditsAndLeavesNothing(t *testing.T) {
	needsServers(t)
	module := t.TempDir()
	programs.WriteFile(t, filepath.Join(module, "go.mod"), "module example.com/greeter\n")
	programs.WriteFile(t, filepath.Join(module, "main.go"), goHook)
	greet := func(expression string) {
		programs.WriteFile(t, filepath.Join(module, "words/words.go"), "package words\n\nconst Greeting = "+expression+"\n")
	}
	greet(`"first build"`)
	script := bashHook(t, "kubernetes: [{kind: Secret, executeHookOnEvent: [Deleted], executeHookOnSynchronization: false}]", "cat $BINDING_CONTEXT_PATH")

	d := startDev(t, module, script, programs.Hook(t, setProviderID), "--state="+tempFile(t, accountState))
	kubeconfig := d.await(`export KUBECONFIG='?([^'\n]+)`)
	kubectl := func(stdin string, args ...string) {
		cmd := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), args...)
		cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir()}
		cmd.Stdin = strings.NewReader(stdin)
		programs.Finish(t, cmd).OK(t)
	}
	d.await(`greeter: onStartup\ngreeter: info: first build`)
	d.await(`set-provider-id: nodes Group`)
	const loopback = "0100007F"
	expectEqual(t, listeners(t, processesUnder(filepath.Dir(filepath.Dir(kubeconfig)))), "["+loopback+" "+loopback+"]")

	kubectl("apiVersion: v1\nkind: Node\nmetadata: {name: a}", "create", "--filename=-")
	d.await(`changed from outside\n--- Node a \(absent\)`)
	d.await(`(?s)set-provider-id: nodes Group.*\+  providerID: static://`)
	kubectl("", "delete", "secret", "s")
	d.await(`(?s)hook: kubernetes Deleted Secret s\n.*"password":"\*\*\*"`)

	greet("broken")
	d.await(`(?s)the hooks stay as they were.*undefined: broken`)
	greet(`"second build"`)
	d.await(`greeter: info: second build`)

	programs.WriteFile(t, script, "#!/bin/sh\nexit 3\n")
	d.await(`(?s)the operator cannot start.*exit status 3`)
	programs.WriteFile(t, script, programs.ReadFile(t, bashHook(t, "onStartup: 1", "kubectl get node a --output=name; exit 4")))
	d.await(`hook: info: node/a\nerror: it blocks its queue.*exit status 4`)

	programs.Must(t, d.cmd.Process.Signal(syscall.SIGINT))
	_ = d.cmd.Wait() // the status is checked next
	expectEqual(t, d.cmd.ProcessState.ExitCode(), "130")
	expectNoneIn(t, programs.ReadFile(t, d.output), "planted-password")
}

func TestServersEndWithAKilledHookctl(t *testing.T) {
	needsServers(t)
	d := startDev(t, bashHook(t, "onStartup: 1", "echo up"))
	tmp := filepath.Dir(filepath.Dir(d.await(`export KUBECONFIG='?([^'\n]+)`)))
	d.await("info: up")
	expectEqual(t, len(processesUnder(tmp)), "3")
	programs.Must(t, d.cmd.Process.Kill())
	_ = d.cmd.Wait() // it was killed
	testcluster.Eventually(t, "the servers to end", func() bool { return len(processesUnder(tmp)) == 0 })

	// SIGKILL leaves no time to remove the files.
	left, err := filepath.Glob(filepath.Join(tmp, "*"))
	programs.Must(t, err)
	for _, dir := range left {
		programs.Must(t, os.RemoveAll(dir))
	}
}
