package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// hanging is a hook's body that starts a child, writes that child's process id into a file, and waits.
func hanging(file string) string {
	return "sleep 600 & echo $! >" + file + ".new; mv " + file + ".new " + file + "; wait"
}

// awaitChild returns a function that waits for the end of that child.
func awaitChild(t *testing.T, file string) (awaitEnd func()) {
	t.Helper()
	testcluster.Eventually(t, "the hook to start its child", func() bool { return exists(file) })
	pid, err := strconv.Atoi(strings.TrimSpace(programs.ReadFile(t, file)))
	programs.Must(t, err)
	programs.Must(t, os.Remove(file))
	return func() {
		t.Helper()
		testcluster.Eventually(t, "the hook's child to be killed", func() bool {
			state, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // nothing may reap an orphan here
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(state), ") Z ")
		})
	}
}

func TestHooksetOperatorKillsAHookAtItsTimeout(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	child, later := t.TempDir()+"/child", t.TempDir()+"/later"
	op := testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{"hook": bashHook(t, `kubernetes: [{kind: Secret, allowFailure: true}]`,
		`if grep -q Synchronization "$BINDING_CONTEXT_PATH"; then `+hanging(child)+`; fi; touch `+later)})
	for _, bad := range []string{"600", "0s"} {
		expectEqual(t, op.With("HOOKSET_HOOK_TIMEOUT="+bad).Start().AwaitExit(), "1")
	}
	expectAllIn(t, op.Log(), `HOOKSET_HOOK_TIMEOUT="600" is not a valid duration`, "must be above 0")

	op.With("HOOKSET_HOOK_TIMEOUT=5s").Start()
	awaitChild(t, child)()
	op.AwaitLog("it was killed after 5s, the HOOKSET_HOOK_TIMEOUT")
	c.Create(testcluster.Secret("default", "a"), "{}")
	testcluster.Eventually(t, "the next run", func() bool { return exists(later) })
}

func TestHooksetOperatorLeavesNoHookAndNoFileBehind(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	dir := t.TempDir()
	op := testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{
		"1-daemon": bashHook(t, "onStartup: 1", "(until [[ -e "+dir+"/stop ]]; do sleep 0.1; done; touch "+dir+"/stopped) >/dev/null 2>&1 &"),
		"2-hangs":  bashHook(t, "onStartup: 2", hanging(dir+"/child")),
	}).Start()
	awaitEnd := awaitChild(t, dir+"/child")
	// As under the stock operator, what a run has left in the background on purpose goes on.
	programs.WriteFile(t, dir+"/stop", "")
	testcluster.Eventually(t, "the daemon's answer", func() bool { return exists(dir + "/stopped") })
	op.Signal(syscall.SIGKILL)
	awaitEnd()
	op.AwaitExit()
	left := op.RunFiles()
	expectEqual(t, len(left), "5")

	op.Start()
	awaitEnd = awaitChild(t, dir+"/child")
	for _, path := range left {
		expectEqual(t, exists(path), "false")
	}
	op.Signal(syscall.SIGTERM)
	expectEqual(t, op.AwaitExit(), "0")
	awaitEnd()
}

func TestHooksetOperatorMakesItsTemporaryFolderAgain(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	dir := t.TempDir()
	folder, runs := filepath.Join(dir, "tmp"), tempFile(t, "")
	op := testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{"hook": bashHook(t, `kubernetes: [{kind: Secret, allowFailure: true}]`, "echo >>"+runs)}).
		With("SHELL_OPERATOR_TMP_DIR=" + folder).Start()
	awaitRuns := func(count int) {
		testcluster.Eventually(t, "a run", func() bool { return op.CountRuns("") == count })
	}
	awaitRuns(1)
	programs.Must(t, os.RemoveAll(folder))
	c.Create(testcluster.Secret("default", "a"), "{}")
	awaitRuns(2)
	op.ExpectNoErrors()

	programs.Must(t, os.RemoveAll(folder))
	programs.WriteFile(t, folder, "")
	c.Create(testcluster.Secret("default", "b"), "{}")
	op.AwaitLog(`"level":"error","logger":"shell-operator","msg":"Hook failed, but allowed to fail"`)
	expectAllIn(t, op.Log(), "the run cannot start")
	expectEqual(t, len(programs.ReadFile(t, runs)), "2")
}

func TestScriptsThatMakeTheStockOperatorPanic(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	const (
		service = `{apiVersion: v1, kind: Service, metadata: {namespace: default, name: a, annotations: {since: 2026-01-02T03:04:05Z, 80: web}}, spec: {clusterIP: None, ports: [{port: 80}]}}`
		before  = `spec: {clusterIP: None, ports: [{port: 1}]}`
	)
	// Without configVersion, an event's context names the object.
	script := programs.WriteFile(t, t.TempDir()+"/hook", `#!/usr/bin/env bash
if [[ $1 == --config ]]; then echo '{"onKubernetesEvent": [{"kind": "Secret", "event": ["add"]}]}'; exit; fi
if [[ $(jq -r '.[0] | [.resourceEvent, .resourceKind, .resourceNamespace, .resourceName] | join(" ")' "$BINDING_CONTEXT_PATH") == "add Secret default go" ]]; then
	echo '{operation: CreateOrUpdate, object: `+service+`}' >"$KUBERNETES_PATCH_PATH"
fi`)
	ref := inDefault("v1", "Service", "a")
	c.Create(ref, before)
	op := testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{"hook": script}).Start()
	op.AwaitLog("enabled successfully")
	c.Create(testcluster.Secret("default", "go"), "{}")
	c.Await(ref, "[spec.ports.0.port,metadata.annotations]", `[80,{"80":"web","since":"2026-01-02T03:04:05Z"}]`)
	op.ExpectNoErrors()

	state := tempFile(t, "{apiVersion: v1, kind: Service, metadata: {namespace: default, name: a}, "+before+"}")
	secret := tempFile(t, "{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: go}}")
	expectAllIn(t, runHookctl(t, "run", script, "--state="+state, "--then=apply="+secret, "-o=json").OK(t), `"port": 80`, `"80": "web"`)
	lint := runHookctl(t, "lint", script)
	expectEqual(t, lint.Exit, "1")
	expectAllIn(t, lint.Stdout, "without configVersion, the stock operator panics")
	runHookctl(t, "lint", script, "--operator="+testoperator.Hookset).OK(t)
}
