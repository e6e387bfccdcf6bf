package hookctl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

const (
	oneNode  = `{apiVersion: v1, kind: Node, metadata: {name: a}}`
	password = "planted-password"
	secret   = `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: ` + password + `}}`
	snapshot = `[{"binding":"labeller","type":"Group","snapshots":{"nodes":[{"filterResult":{"metadata":{"name":"a","uid":"1"}}}]}}]`
)

type result struct {
	status         int
	stdout, stderr string
}

// call runs a command line in this process.
func call(t *testing.T, stdin, line string) result {
	var stdout, stderr strings.Builder
	catalog := Catalog{Hooks: []string{"labeller"}, DemoState: oneNode, Module: "shipped"}
	status := newCLI(catalog, strings.NewReader(stdin), &stdout, &stderr).execute(t.Context(), strings.Fields(line))
	return result{status, stdout.String(), stderr.String()}
}

// putHooksOnPath moves the test to an empty folder.
func putHooksOnPath(t *testing.T) {
	labeller, err := program.Finder{Dir: t.TempDir()}.FindOne(t.Context(), "./testdata/labeller")
	tooltest.Must(t, err)
	for _, path := range []string{
		labeller.Path,
		tooltest.Script(t, "printer", "kubernetes: [{kind: Secret}]", "cat $BINDING_CONTEXT_PATH"),
		tooltest.Script(t, "copier", "onStartup: 1", tooltest.Asks("{operation: Create, object: "+strings.Replace(secret, "name: s", "name: s, namespace: b", 1)+"}")),
		tooltest.Script(t, "failer", "onStartup: 1", "echo "+password+" >&2; exit 1"),
		tooltest.Script(t, "helm", "beforeHelm: 1", `echo '[{"op":"add","path":"/m/a","value":1}]' >$VALUES_JSON_PATCH_PATH`),
	} {
		t.Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
	}
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"node.yaml": oneNode, "values.yaml": "m: {}", "empty": "", "broken": "token: [" + password} {
		tooltest.Must(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func TestCommands(t *testing.T) {
	putHooksOnPath(t)
	for _, test := range []struct {
		line, stdin string
		want        result // its texts need only occur
	}{
		{"--version", "", result{0, "hookctl ", ""}},
		{"run --help", "", result{0, "--then apply=FILE|delete=FILE", ""}},
		{"rnu", "", result{2, "", "Did you mean this?\n\trun"}},
		{"demo", "", result{0, "# labeller\n# Labels Nodes.\n\n--- Node a (before)", ""}},
		{"demo --print-state", "", result{0, oneNode, ""}},

		{"run labeller --state -", oneNode, result{0, `+    seen: "yes"`, "1 change."}},
		{"run labeller --state - -o JSON --set LABEL_VALUE=a=b", oneNode, result{0, `"seen": "a=b"`, ""}},
		{"run labeller --state - -o yaml", oneNode, result{0, "kind: List\nitems:\n- apiVersion: v1", ""}},
		{"run labeller --state empty", "", result{0, "", "the state holds no objects"}},
		{"run labeller --then apply=- --then delete=node.yaml", oneNode, result{0, "# then apply=-: 1 change", "1 change."}},
		{"run labeller --then delete=node.yaml", "", result{1, "", "then delete=node.yaml: Node a does not exist"}},
		{"run labeller --then remove=node.yaml", "", result{2, "", "want apply=FILE, delete=FILE or advance=DURATION"}},
		{"run labeller", "", result{2, "", `"state" not set`}},
		{"run --state -", "", result{2, "", "name at least one HOOK"}},
		{"run labeler --state -", "", result{1, "", "cannot find hook labeler"}},
		{"run labeller --state - --set LABEL_VALEU=a", oneNode, result{1, "", "did you mean LABEL_VALUE?"}},
		{"run labeller --state - --allow get:pods", "", result{2, "", "--allow needs --real"}},
		{"run labeller --real --values values.yaml", "", result{2, "", "leave one of them out"}},
		{"run labeller --state - --print-remote a", "", result{1, "", "--print-remote needs -o json or -o yaml"}},
		{"run labeller --state empty --remote a=node.yaml --print-remote a -o yaml", "", result{0, "name: a", ""}},
		{"run labeller --state empty --print-remote a -o yaml", "", result{1, "", `no hook wrote to a remote "a"`}},
		{"run labeller --state broken", "", result{1, "", "broken, document 1"}},
		{"run helm --state empty --values values.yaml", "", result{0, "+  a: 1", "1 change."}},
		{"run printer --state - -v", secret, result{0, "", `"a":"***"`}},
		{"run copier --state empty", "", result{0, "+  a: '***'", "Credentials are masked"}},
		{"run labeller --state -", "{apiVersion: v1, kind: Node, metadata: {name: bad}}", result{1, "", "labeller: a bad Node"}},
		{"run labeller --state -", `{apiVersion: v1, kind: Node, metadata: {name: always, labels: {seen: "yes"}}}`, result{0, "", "its Updates change nothing"}},
		{"run failer --state -", secret, result{1, "", "failer: exit status 1: ***"}},

		{"plan labeller --kubeconfig empty", "", result{1, "", "no cluster is configured"}},
		{"doctor labeller --kubeconfig broken", "", result{1, "", "the kubeconfig cannot be read or parsed"}},

		{"replay labeller -", snapshot, result{0, "Operations:\n  JQPatch Node a", ""}},
		{"replay labeller - --debug-dir debug", snapshot, result{0, "dlv exec", ""}},
		{"replay labeller -", `{"formatVersion":1,"outputs":{},"context":` + snapshot + `}`, result{1, "The result differs from the recording", ""}},
		{"replay labeller -", `[{"binding":"other"}]`, result{1, "The hook failed", ""}},
		{"replay labeller", "", result{2, "", "accepts 2 arg(s)"}},

		{"lint labeller --strict", "", result{0, "labeller: ok", ""}},
		{"lint helm", "", result{1, "helm: error: shell-operator exits at start", ""}},
		{"lint helm --operator ADDON-operator", "", result{0, "helm: ok", ""}},

		{"manifests labeller --image i -n a", "", result{0, "name: HOOKSET_EVENTS\n          value: \"true\"", ""}},
		{"manifests labeller --image i -n a --set HOOKSET_EVENTS=false", "", result{0, "name: HOOKSET_EVENTS\n          value: \"false\"", ""}},
		{"manifests printer --image i -n a", "", result{0, "- secrets", "only its watches are covered"}},
		{"manifests labeller --image i -n a --allow get:pods", "", result{1, "", "--allow is for scripts"}},
		{"manifests labeller --image i -n a --set HOOKSET_RESYNC=perhaps", "", result{1, "", "labeller --describe failed"}},
		{"manifests labeller --image i -n a --set HOOKSET_DRY_RUN=perhaps", "", result{1, "", "bad setting HOOKSET_DRY_RUN lists perhaps"}},
		{"manifests labeller", "", result{2, "", "give --namespace, or namespace in hookset.yaml"}},
		{"manifests labeller -n a", "", result{2, "", "give --image, or image in"}},
		{"manifests labeller --image i -n a --operator Hookset-Operator --set HOOKSET_PARALLEL_WRITES=2", "", result{0, "path: /readyz", ""}},
		{"manifests labeller --image i -n a --operator hookset-operator --set HOOKSET_PARALLEL_WRITE=2", "", result{1, "", "did you mean HOOKSET_PARALLEL_WRITES?"}},
		{"manifests labeller --image i -n a --operator hookset-operator --set HOOKSET_PARALLEL_WRITES=0", "", result{1, "", "is not a number above 0"}},
		{"manifests labeller --image i -n a --set HOOKSET_HOOK_TIMEOUT=600", "", result{1, "", "is not a duration above 0"}},
		{"manifests labeller --image i -n a --set HOOKSET_HOOK_TIMEOUT=1h", "", result{0, "value: 1h", ""}},
		{"manifests labeller --image i -n a --operator shell-operator --set HOOKSET_PARALLEL_WRITES=2", "", result{1, "", "needs --operator hookset-operator"}},
		{"manifests labeller --image i -n a --operator hookset", "", result{2, "", "want hookset-operator or shell-operator"}},
		{"run labeller --state - --operator hookset-operator", "", result{2, "", "--operator needs --real"}},
		{"image labeller --tag ab", "", result{2, "", "give --push or --out FILE"}},
		{"image labeller --tag ab --out a.tar --version='1'", "", result{2, "", "--version takes only letters"}},
		{"image labeller --push", "", result{2, "", "give --tag, or image in"}},
		{"image labeller --tag hooks:-1 --out a.tar", "", result{1, "", "is not a name such as"}},
		{"image labeller --tag hooks:.1 --out a.tar", "", result{1, "", "is not a name such as"}},
		{"image labeller --tag example.com/team-/hooks --out a.tar", "", result{1, "", "is not a name such as"}},
		{"image labeller --tag hooks: --out a.tar", "", result{1, "", "is not a name such as"}},
		{"plan labeller --as alice", "", result{2, "", "--as wants a ServiceAccount"}},
		{"manifests labeller --image i -n a --limits memory=1Gi --requests cpu=1", "", result{0, "name: GOMEMLIMIT\n          value: \"858993456\"", ""}},
		{"manifests labeller --image i -n a --limits memory=1GB", "", result{2, "", "must be a quantity"}},
		{"image labeller --tag ab --out a.tar --platform amd64", "", result{1, "", "neither linux/amd64 nor linux/arm64"}},
		{"image printer --tag ab --out a.tar", "", result{1, "", "printer is a script"}},
		{"chart labeller --out chart", "", result{0, "Wrote chart", ""}},
		{"chart labeller --out .", "", result{1, "", "values.yaml is not as hookctl chart has written it"}},
		{"module labeller --out modules", "", result{0, "Wrote modules/shipped", ""}},
		{"module printer --out modules", "", result{1, "", "printer is not built on lib/hook"}},

		{"new labeller", "", result{1, "", "is the name of a shipped hook"}},
		{"new mine --template operatr", "", result{2, "", "want reconciler or operator or webhook"}},
		{"new mine", "", result{0, "Wrote hooks/mine/main.go", ""}},
	} {
		t.Run(test.line, func(t *testing.T) {
			got := call(t, test.stdin, test.line)
			isNoisy := test.want.stdout == "" && got.stdout != ""
			if got.status != test.want.status || isNoisy || strings.Contains(got.stdout+got.stderr, password) {
				t.Errorf("%+v", got)
			}
			tooltest.Contains(t, got.stdout, test.want.stdout)
			tooltest.Contains(t, got.stderr, test.want.stderr)
		})
	}
}

// The first call finds out whether --describe is safe.
func TestHookIsAskedAboutItselfOnce(t *testing.T) {
	putHooksOnPath(t)
	for line, want := range map[string]string{
		"run labeller --state node.yaml":    "[--describe] [--config]",
		"demo":                              "[--describe] [--config]",
		"lint labeller":                     "[--describe] [--config]",
		"manifests labeller --image i -n a": "[--describe]",
		"chart labeller --out chart":        "[--describe]",
		"module labeller --out modules":     "[--describe]",
	} {
		t.Setenv("CALLS", tooltest.Write(t, "calls", ""))
		tooltest.Equal(t, call(t, "", line).status, "0")
		calls, err := os.ReadFile(os.Getenv("CALLS"))
		tooltest.Must(t, err)
		tooltest.Equal(t, strings.Join(strings.Fields(strings.ReplaceAll(string(calls), "[]", "")), " "), "[--config --describe] "+want) // a run has no argument
	}
}
