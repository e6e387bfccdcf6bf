package program

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func find(t *testing.T, refs ...string) []*Hook {
	t.Helper()
	hooks, err := Finder{Dir: t.TempDir()}.FindAll(t.Context(), refs)
	tooltest.Must(t, err)
	return hooks
}

func lines(log Log) (all []string) {
	for line := range log.Lines(func(text string) string { return text }) {
		all = append(all, line.Level+": "+line.Text)
	}
	return all
}

func TestHookIsLoadedInTwoPhases(t *testing.T) {
	hooks := find(t, "../scaffold/reconciler", tooltest.Script(t, "script", "onStartup: 1", "exit 1"))
	own, script := hooks[0], hooks[1]
	tooltest.Must(t, Launch{}.Describe(t.Context(), hooks...))
	tooltest.Equal(t, fmt.Sprint(own.Description.Name, " ", own.CheckDescribed(), " ", len(own.Config.OnKubernetesEvents)), "my-hook <nil> 0")
	tooltest.Contains(t, script.CheckDescribed(), "script is not built on lib/hook")
	for _, h := range hooks {
		tooltest.Must(t, Launch{}.Configure(t.Context(), h))
	}
	tooltest.Equal(t, fmt.Sprint(own.Config.OnKubernetesEvents[0].Monitor.Kind, " ", script.Config.OnStartup.Order), "Node 1")

	for setting, want := range map[string]string{
		"ZONE_LABEL=a": "<nil> []", "ZONE_LABLE=a": "did you mean ZONE_LABEL?", "HOOKSET_OTHER_THING=a": "HOOK --help lists them", "PATH=a": "no hook declares PATH",
	} {
		warnings, err := Launch{Settings: []string{setting}}.CheckSettings(hooks[:1])
		tooltest.Contains(t, fmt.Sprint(err, " ", lines(warnings)), want)
	}

	bad := Launch{}.With("HOOKSET_RESYNC", "perhaps")
	tooltest.Must(t, bad.Describe(t.Context(), own))
	tooltest.Equal(t, fmt.Sprint(own.Described, " ", own.Description.Name), "false ")
	tooltest.Contains(t, bad.DescribeStrictly(t.Context(), own), "reconciler --describe failed", "HOOKSET_RESYNC")
}

func TestRunGivesTheLogAndTheOutputsOrTheCause(t *testing.T) {
	const review = `[{"binding":"a.example.com","type":"Validating","review":{"request":{"operation":"CREATE","kind":{"kind":"Pod"},"namespace":"n","name":"p"}}}]`
	for name, test := range map[string]struct{ body, context, want string }{
		"operations":        {body: tooltest.Asks("{operation: Delete, kind: Pod, name: p}"), want: "<nil> [] [Delete Pod p]"},
		"logs":              {body: `echo plain; echo '{"level":"WARN","msg":"m","a":1}'`, want: "<nil> [info: plain warn: m a=1]"},
		"a failure":         {body: "echo out; echo why >&2; exit 3", want: "exit status 3: why [info: out]"},
		"a missing command": {body: "no-such-command; true", want: "it exited with 0, but a command in it failed"},
		"a bad operation":   {body: tooltest.Asks("{operation: Remove}"), want: "the operator would refuse its operations"},
		"a bad metric":      {body: `echo '{"name":"a"}' >$METRICS_PATH`, want: "the operator would refuse its metrics"},
		"no response":       {context: review, want: "it wrote no response"},
		"a denial": {
			context: review, body: `echo '{"allowed":false,"message":"no"}' >$ADMISSION_RESPONSE_PATH`,
			want: `Pod n/p admission webhook "a.example.com" denied the request: no`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := Launch{}.Run(t.Context(), find(t, tooltest.Script(t, "hook", "onStartup: 1", test.body))[0], Inputs{Context: []byte(test.context)})
			var targets []string
			for _, op := range run.Operations {
				targets = append(targets, op.Target())
			}
			got := fmt.Sprint(run.Err, " ", lines(run.Log), " ", targets)
			if run.Admission != nil {
				got = fmt.Sprint(run.Review().Target, " ", run.Review().Err())
			}
			tooltest.Contains(t, got, test.want)
		})
	}
}

func TestHookGetsNoClusterOfTheUsers(t *testing.T) {
	t.Setenv("KUBECONFIG", "/the/users")
	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	t.Setenv("HOOKSET_DRY_RUN", "true")
	h := find(t, tooltest.Script(t, "hook", "onStartup: 1", `echo "$KUBERNETES_SERVICE_HOST$HOOKSET_DRY_RUN$HOOKSET_NOW"; [ "$KUBECONFIG" = ~/.kube/config ] && ! kubectl get nodes 2>/dev/null`))[0]
	run := Launch{Hermetic: true}.At(time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)).Run(t.Context(), h, Inputs{})
	tooltest.Equal(t, fmt.Sprint(run.Err, " ", run.CalledStub, " ", lines(run.Log)), "<nil> true [info: 2026-01-02T00:00:00Z]")
}

func TestHooksOfOneNameAreToldApart(t *testing.T) {
	first, second := tooltest.Script(t, "a.sh", "onStartup: 1", ""), tooltest.Script(t, "a.py", "onStartup: 1", "")
	hooks := find(t, first, filepath.Dir(second))
	tooltest.Equal(t, hooks[0].Name+" "+hooks[1].Name, "a.sh a.py")
	_, err := Finder{}.FindAll(t.Context(), []string{first, first})
	tooltest.Contains(t, err, "the hook a is given twice")
}

func TestScriptIsDescribedByItsBindingsAndWhatIsAllowed(t *testing.T) {
	hooks := find(t, tooltest.Script(t, "hook", "kubernetes: [{kind: cm, namespace: {nameSelector: {matchNames: [a]}}}]", ""))
	tooltest.Must(t, Launch{}.Configure(t.Context(), hooks[0]))
	allowed, err := ParseAllowed("get, Patch:deployments.apps/status:b")
	tooltest.Must(t, err)
	tooltest.Must(t, DescribeScripts(hooks, []protocol.Permission{allowed}))
	var needs []string
	for _, need := range Needs(hooks[0].Description) {
		needs = append(needs, fmt.Sprint(need.Verbs, " ", need.Describe(need.AssumedKind())))
	}
	tooltest.Equal(t, needs, "[[list watch] configmaps in a [get patch] deployments.apps/status in b]")
	for text, cause := range map[string]string{"get": "want VERBS:RESOURCE", "read:pods": "not one of the verbs", "get:secrts": "did you mean secrets?", "get:nodes:a": "in no namespace"} {
		_, err := ParseAllowed(text)
		tooltest.Contains(t, err, cause)
	}
}
