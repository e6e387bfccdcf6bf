package real

import (
	"io"
	"strings"
	"testing"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

// withHook has no servers. Its session gives the warnings.
func withHook(t *testing.T, h *program.Hook) (_ *Engine, warnings func() string) {
	e := &Engine{queues: []*queue{{hook: h}}, sim: simulate.Simulation{State: kube.NewState(nil)}}
	session := simulate.NewSession(e.sim, e)
	tooltest.Must(t, session.Open())
	t.Cleanup(session.Close)
	e.journal = session.Journal
	return e, func() (text string) {
		result, err := session.TakeStage(nil)
		tooltest.Must(t, err)
		for line := range result.Log.Warnings(strings.TrimSpace) {
			text += line.Text
		}
		return text
	}
}

func TestOneFailureMayPassAndTheSecondMayNot(t *testing.T) {
	e, warnings := withHook(t, &program.Hook{})
	s, q := &settler{engine: e}, e.queues[0]
	judge := func(failure error, report supervisor.Report) error {
		q.unreported = append(q.unreported, program.Run{Err: failure})
		return s.judge(q, report)
	}
	exit := program.Failure{Status: "exit status 1"}
	tooltest.Must(t, judge(nil, supervisor.Report{Kind: supervisor.Failed, Attempt: 1, Cause: "a conflict"}))
	tooltest.Must(t, judge(nil, supervisor.Report{Kind: supervisor.Succeeded}))
	tooltest.Equal(t, warnings(), "failed once, and then succeeded: a conflict")
	tooltest.Must(t, judge(exit, supervisor.Report{Kind: supervisor.Failed, Allowed: true}))
	tooltest.Equal(t, warnings(), "failed, which its binding allows: exit status 1")
	tooltest.Equal(t, judge(nil, supervisor.Report{Kind: supervisor.Failed, Allowed: true, Cause: "forbidden"}), "forbidden")
	tooltest.Equal(t, judge(exit, supervisor.Report{Kind: supervisor.Failed, Attempt: 2}), "it keeps failing, and blocks its queue: exit status 1")
}

func TestReportIsAboutTheOldestRunThatHasEndedTheSameWay(t *testing.T) {
	e, _ := withHook(t, &program.Hook{})
	e.queues[0].unreported = []program.Run{{Context: []byte("a"), Err: io.EOF}, {Context: []byte("b")}, {Context: []byte("c")}}
	var order string
	for _, report := range []supervisor.Report{{Kind: supervisor.Succeeded}, {Kind: supervisor.Failed, Cause: "refused"}, {Kind: supervisor.Failed}} {
		order += string(e.reported(report).Context)
	}
	tooltest.Equal(t, order, "bca")
}

func creation(apiVersion, kind string) program.Operation {
	o := kube.NewObject(apiVersion, kind, "a")
	o.Object["roleRef"] = map[string]any{"kind": "ClusterRole", "name": "admin"}
	return program.Operation{OperationSpec: objectpatch.OperationSpec{Operation: objectpatch.Create, Object: o.Object}}
}

func TestScriptMustRepeatAWriteToGetAWarning(t *testing.T) {
	run := program.Run{Outputs: program.Outputs{Operations: []program.Operation{creation("v1", "Node"), creation("v1", "Event")}}}
	for described, quietRuns := range map[bool]int{true: 0, false: 1} {
		e, warnings := withHook(t, &program.Hook{Described: described})
		for i := range quietRuns + 1 {
			e.queues[0].noteWrites(run)
			e.warnOfRepeatedWrites()
			if i < quietRuns {
				tooltest.Equal(t, warnings(), "")
			} else {
				tooltest.Contains(t, warnings(), "it keeps asking for Create Node a: ")
			}
		}
	}
}

func TestEscalationIsExplainedByThePermissionThatWouldDo(t *testing.T) {
	e, _ := withHook(t, &program.Hook{})
	for kind, want := range map[string]string{"ClusterRole": `Kind: "ClusterRole", Verbs: []string{"escalate"}`, "ClusterRoleBinding": `Names: []string{"admin"}, Verbs: []string{"bind"}`} {
		cause := "Create object v1/" + kind + "//a: user is attempting to grant RBAC permissions not currently held: a long list"
		tooltest.Contains(t, e.explainEscalation(cause, []program.Operation{creation("rbac.authorization.k8s.io/v1", kind)}), want)
	}
}

func TestRunIsTitledByItsFirstContext(t *testing.T) {
	tooltest.Equal(t, causeOf([]byte(`[{"binding":"b","type":"Event","watchEvent":"Added","object":{"kind":"Node","metadata":{"name":"a"}}},{},{}]`)), "b Added Node a, and 2 more")
}
