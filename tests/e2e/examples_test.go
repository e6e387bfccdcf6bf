package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// upstreamExample returns a path under shell-operator's examples, in the module cache.
func upstreamExample(t *testing.T, path string) string {
	return filepath.Join(programs.OperatorSource(t), "examples", path)
}

func TestUpstreamExamplesLint(t *testing.T) {
	needsServers(t)
	broken := map[string]string{
		"106-monitor-events":   "events.k8s.io/v1beta1 Event was removed in Kubernetes 1.25",
		"230-configmap-python": "SyntaxError",
	}
	folders, err := filepath.Glob(upstreamExample(t, "*/hooks"))
	programs.Must(t, err)
	expectEqual(t, len(folders), "17")
	for _, folder := range folders {
		name := filepath.Base(filepath.Dir(folder))
		got := runHookctl(t, "lint", folder)
		if reason, isBroken := broken[name]; isBroken {
			expectEqual(t, got.Exit, "1")
			expectAllIn(t, got.Stdout, reason)
		} else if name == "210-conversion-webhook" {
			expectAllIn(t, got.OK(t), "warning: no rule converts crontabs.stable.example.com from v1alpha2 to v1alpha1")
		} else if got.Exit != 0 || !strings.HasSuffix(got.Stdout, ": ok\n") {
			t.Errorf("%s: %+v", name, got)
		}
	}
	expectEqual(t, runHookctl(t, "lint", upstreamExample(t, "200-advanced/hooks/001-onstartup-10/shell-hook.sh")).OK(t), "shell-hook: ok\n")
}

var copierRights = []string{"--allow=list:namespaces", "--allow=get,list,watch,create,delete:secrets"}

func TestUpstreamSecretCopierCopiesAndRemoves(t *testing.T) {
	needsServers(t)
	secret := tempFile(t, `{apiVersion: v1, kind: Secret, metadata: {name: pull, labels: {secret-copier: "yes"}}, stringData: {token: planted-token}}`)
	args := []string{
		"run", upstreamExample(t, "104-secret-copier/hooks"), "--state=" + tempFile(t, `{apiVersion: v1, kind: Namespace, metadata: {name: team}}`),
		"--then=apply=" + secret, "--then=delete=" + secret,
	}
	inMemory := runHookctl(t, args...)
	expectEqual(t, inMemory.Exit, "1")
	expectAllIn(t, inMemory.Stderr, "needs hookctl run --real")

	forReal := runHookctl(t, slices.Concat(args, copierRights, []string{"--real", "--show-secrets"})...)
	copied, removed, _ := strings.Cut(forReal.OK(t), "# then delete=")
	expectAllIn(t, copied, "# start-up: 0 changes", ": 4 changes", "+++ Secret team/pull (after)", "+  token: "+base64Of("planted-token"))
	expectAllIn(t, removed, ": 4 changes", "+++ Secret team/pull (absent)")
	expectEqual(t, forReal.Stderr, "8 changes.\n")
}

func TestManifestsOfScriptsSatisfyDoctor(t *testing.T) {
	c := start(t)
	hooks := upstreamExample(t, "104-secret-copier/hooks")
	doctor := func(more ...string) programs.Result {
		return runHookctl(t, slices.Concat([]string{"doctor", hooks, "--kubeconfig=" + c.AdminKubeconfig, "--as=copier/hookset"}, copierRights, more)...)
	}
	c.AddWorker()
	before := doctor()
	expectEqual(t, before.Exit, "1")
	expectAllIn(t, before.Stdout, "FAIL  may not list, watch secrets in default", "--allow list,watch:secrets:default")

	manifests := runHookctl(t, append([]string{"manifests", hooks, "--image=copier", "--namespace=copier"}, copierRights...)...)
	c.Kubectl(manifests.OK(t), "apply", "--filename=-").OK(t)
	testcluster.Eventually(t, "doctor to pass", func() bool { return doctor().Exit == 0 })

	expectAllIn(t, doctor("--allow=patch:gateways.example.com").Stdout, "FAIL  example.com gateways is not served")
	c.DefineKind(hook.Ref{APIVersion: "example.com/v1", Kind: "Gateway"}, testcluster.AnySchema)
	expectAllIn(t, doctor("--allow=patch:gateways.example.com").Stdout, "ok    example.com gateways is served", "FAIL  may not patch gateways.example.com")
}

func TestScriptsFindTheImagesPaths(t *testing.T) {
	needsServers(t)
	hooks, library := t.TempDir(), t.TempDir()
	programs.WriteFile(t, filepath.Join(hooks, "lib/indirect.sh"), "source /shell_lib.sh\n")
	programs.WriteFile(t, filepath.Join(hooks, "hook"), `#!/usr/bin/env bash
source "$(dirname "$0")/lib/indirect.sh"
__config__() { echo '{configVersion: v1, kubernetes: [{name: nodes, kind: Node}]}'; }
__on_kubernetes::nodes::added() { echo "$(context::jq -r .object.metadata.name) beside $(cd /; ls hooks/lib)"; }
__on_kubernetes::nodes::synchronization() { :; }
hook::run "$@"
`)
	added := "--then=apply=" + tempFile(t, `{apiVersion: v1, kind: Node, metadata: {name: a}}`)
	expectAllIn(t, runHookctl(t, "run", hooks, added, "-v").Stderr, "hook: info: a beside indirect.sh\n")

	programs.WriteFile(t, filepath.Join(library, "shell_lib.sh"), "source /frameworks/shell/own.sh\n")
	programs.WriteFile(t, filepath.Join(library, "frameworks/shell/own.sh"), "hook::run() { echo 'the own library' >&2; exit 3; }\n")
	expectAllIn(t, runHookctl(t, "lint", hooks, "--shell-lib="+library).Stdout, "exit status 3: the own library")

	programs.WriteFile(t, filepath.Join(library, "common/words.py"), "CONFIG = '{configVersion: v1, onStartup: 1}'\n")
	python := programs.WriteFile(t, filepath.Join(t.TempDir(), "hook.py"),
		"#!/usr/bin/env python3\nimport sys\nsys.path.append('/py_common')\nimport words\nprint(words.CONFIG)\n")
	expectAllIn(t, runHookctl(t, "lint", python).Stdout, "No module named")
	mount := "--mount=" + filepath.Join(library, "common") + ":/py_common"
	runHookctl(t, "lint", python, mount).OK(t)
	expectAllIn(t, runHookctl(t, "run", python, mount, added, "--real", "-v").Stderr, "onStartup: 1")

	programs.WriteFile(t, filepath.Join(hooks, "hook"), "#!/bin/bash\r\nsource /shell_lib.sh\r\n")
	expectAllIn(t, runHookctl(t, "lint", hooks).Stdout, "no byte-order mark or CRLF")
}

func TestModuleSDKProgramIsNamed(t *testing.T) {
	needsServers(t)
	got := runHookctl(t, "lint", programs.Build(t, "tests/bench/peers/sdk"))
	expectEqual(t, got.Exit, "1")
	expectAllIn(t, got.Stdout+got.Stderr, "deckhouse/module-sdk", "hookctl does not run them")
}
