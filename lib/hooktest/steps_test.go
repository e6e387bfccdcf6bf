package hooktest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestEachStepHasItsOwnResult(t *testing.T) {
	result := Scenario{
		Hooks:   []string{"../../hooks/set-provider-id"},
		Objects: `{apiVersion: v1, kind: Node, metadata: {name: a}}`,
		Then: []Step{
			{Apply: `{apiVersion: v1, kind: Node, metadata: {name: b}}`},
			{Delete: []string{"Node a"}},
		},
	}.Run(t)
	tooltest.Equal(t, result.Operations(), "[JQPatch Node a JQPatch Node b]")
	tooltest.Equal(t, result.Operations()[0].Hook, "set-provider-id")
	tooltest.Equal(t, result.Operations()[0].JSON.Get("ignoreMissingObject"), "true")
	tooltest.Equal(t, result.Changed(), "[Node a Node b]")
	tooltest.Equal(t, result.Object("Node a").Raw, "")

	tooltest.Equal(t, result.After(0).Operations(), "[JQPatch Node a]")
	tooltest.Equal(t, result.After(0).Object("Node b").Raw, "")
	tooltest.Equal(t, result.After(1).Changed(), "[Node b]")
	tooltest.Equal(t, result.After(1).Object("Node a").Get("spec.providerID"), "static://")
	tooltest.Equal(t, result.After(2).Changed(), "[]")
	tooltest.Equal(t, result.After(2).Operations(), "[]")
	tooltest.Equal(t, result.After(2).Log(), "")
}

func TestAFailedStepIsNamed(t *testing.T) {
	result, err := Scenario{Hooks: []string{writer(t)}, Then: []Step{{}, {Delete: []string{"Node a"}}, {}}}.Try(t)
	tooltest.Equal(t, err, "step 2: Node a does not exist")
	tooltest.Equal(t, result.After(1).Changed(), "[]")
}

func TestTheClockFiresTheSchedulesThatAreDue(t *testing.T) {
	hook := tooltest.Script(t, "clock", `schedule: [{name: hourly, crontab: "0 * * * *"}, {name: nightly, crontab: "0 3 * * *"}]`,
		`echo $HOOKSET_NOW $(grep -oE '"binding":"[^"]*' $BINDING_CONTEXT_PATH | cut -d '"' -f 4)`)
	result := Scenario{
		Hooks: []string{hook},
		Now:   time.Date(2026, 1, 2, 0, 30, 0, 0, time.UTC).In(time.FixedZone("", 5*60*60)),
		Then:  []Step{{Advance: 29 * time.Minute}, {Advance: time.Minute}, {Advance: 2 * time.Hour}},
	}.Run(t)
	tooltest.Equal(t, result.After(0).Log(), "info: 2026-01-02T05:30:00+05:00 hourly nightly\n")
	tooltest.Equal(t, result.After(1).Log(), "")
	tooltest.Equal(t, result.After(2).Log(), "info: 2026-01-02T06:00:00+05:00 hourly\n")
	tooltest.Equal(t, result.After(3).Log(), "info: 2026-01-02T08:00:00+05:00 hourly nightly\n")
}

func TestObjectsGetTheirTimesFromTheClock(t *testing.T) {
	const held = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default, finalizers: [example.com/hold]}}"
	times := tooltest.Script(t, "times", `kubernetes: [{kind: ConfigMap, jqFilter: "{t: (.metadata | [.name, .creationTimestamp, .deletionTimestamp] | join(\" \"))}", `+
		`keepFullObjectsInMemory: false}]`, `grep -oE '"t":"[^"]*' $BINDING_CONTEXT_PATH | cut -d '"' -f 4`)
	result := Scenario{
		Hooks:   []string{times, writer(t, "{operation: CreateIfNotExists, object: "+fmt.Sprintf(held, "written")+"}")},
		Objects: fmt.Sprintf(held, "given"),
		Now:     time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		Then:    []Step{{Advance: time.Hour}, {Apply: fmt.Sprintf(held, "applied"), Advance: time.Hour}, {Delete: []string{"ConfigMap default/given"}}},
	}.Run(t)
	tooltest.Equal(t, result.Log(), "info: given 2020-01-01T00:00:00Z \ninfo: written 2020-01-01T00:00:00Z \ninfo: applied 2020-01-01T01:00:00Z \n"+
		"info: given 2020-01-01T00:00:00Z 2020-01-01T02:00:00Z\n")
	tooltest.Equal(t, result.Object("ConfigMap default/written").Get("metadata.creationTimestamp"), "")
}

func TestManyStepsOnOneObjectAreNoEndlessLoop(t *testing.T) {
	scenario := Scenario{Hooks: []string{tooltest.Script(t, "watcher", "kubernetes: [{kind: Node}]", "echo run")}}
	for i := range 40 {
		scenario.Then = append(scenario.Then, Step{Apply: `{apiVersion: v1, kind: Node, metadata: {name: a, labels: {a: ` + strings.Repeat("x", i+1) + `}}}`})
	}
	tooltest.Equal(t, strings.Count(scenario.Run(t).Log(), "run"), "41")
}

func TestRunsOfAHookCountAsCoverage(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-cover", "../internal/tools/scaffold/reconciler")
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	if err != nil || !strings.Contains(string(printed), "coverage: 100.0% of statements") {
		t.Errorf("%v: %s", err, printed)
	}
}

func TestRefuse(t *testing.T) {
	const node = `{apiVersion: v1, kind: Node, metadata: {name: %s}}`
	scenario := Scenario{Hooks: []string{Build(t, "../../hooks/set-provider-id")}, Then: []Step{
		{Refuse: []string{"Node a"}, Apply: fmt.Sprintf(node, "a") + "\n---\n" + fmt.Sprintf(node, "b")},
		{Advance: 30 * time.Second},
	}}
	result := scenario.Run(t)
	tooltest.Equal(t, result.After(1).Changed(), "[Node b]")
	tooltest.Equal(t, result.After(1).Metrics()["hookset_pending_operations"], "1")
	tooltest.Equal(t, result.After(2).Changed(), "[Node a]")

	scenario.Then[0].Refuse = []string{"node a"}
	_, err := scenario.Try(t)
	tooltest.Equal(t, err, "step 1: writes to node a are refused, but no hook has asked for one")

	_, err = Scenario{
		Hooks: []string{writer(t, "{operation: CreateIfNotExists, object: "+fmt.Sprintf(node, "a")+"}")},
		Then:  []Step{{Refuse: []string{"Node a"}, Advance: time.Minute}},
	}.Try(t)
	tooltest.Equal(t, err, "step 1: writer: the step refuses CreateIfNotExists Node a, which only the Run of a Job that is not Blocking gets past")
}

func TestARestartedOperatorGetsNoEventForWhatItHasMissed(t *testing.T) {
	hook := tooltest.Script(t, "watcher", "onStartup: 1, kubernetes: [{kind: Node}]", `echo $(grep -oE 'onStartup|Synchronization|Added|Deleted' $BINDING_CONTEXT_PATH)`)
	result := Scenario{Hooks: []string{hook}, Objects: `{apiVersion: v1, kind: Node, metadata: {name: a}}`, Then: []Step{
		{Delete: []string{"Node a"}, Restart: true},
		{Apply: `{apiVersion: v1, kind: Node, metadata: {name: b}}`},
	}}.Run(t)
	tooltest.Equal(t, result.After(1).Log(), "info: onStartup\ninfo: Synchronization\n")
	tooltest.Equal(t, result.After(2).Log(), "info: Added\n")
}
