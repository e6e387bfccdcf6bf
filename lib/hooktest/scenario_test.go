package hooktest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestMistakesOfAGoHookAreErrors(t *testing.T) {
	scenario := Scenario{
		Hooks:   []string{Build(t, "../../tests/internal/careless")},
		Objects: `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {password: x}}`,
	}
	for setting, cause := range map[string]string{
		"ACCOUNT_VERBS=get":               "Writes lack update",
		"ACCOUNT_VERB=get":                "did you mean ACCOUNT_VERBS?",
		"hookset_dry_run=true":            "did you mean HOOKSET_DRY_RUN?",
		"HOOKSET_NODE_SELECTOR=a":         "none of these hooks has the setting",
		"HOOKSET_DRY_RUN":                 "NAME=VALUE",
		"HOOKSET_OPERATOR=addon-operator": "cannot be set",
	} {
		scenario.Settings = []string{setting}
		result, err := scenario.Try(t)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: want %q, got %v", setting, cause, err)
		}
		tooltest.Equal(t, result.Changed(), "[]")
	}
	scenario.Settings = []string{"", "TZ=UTC", "HOOKSET_NOW=2026-01-02T03:04:05Z", "HOOKSET_OPERATOR=shell-operator"}
	tooltest.Equal(t, scenario.Run(t).Changed(), "[ConfigMap default/a]")
}

func TestTryKeepsWhatRemotesGotBeforeAFailure(t *testing.T) {
	const list = `{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Node","metadata":{"name":"new"}}]}`
	hook := tooltest.Script(t, "hook", "onStartup: 1", `cd "$HOOKSET_SANDBOX"; echo '{' >a-broken.json; echo '`+list+`' | tee given.json >begun.json; exit 3`)
	remotes := map[string]string{"given": tooltest.Write(t, "given.yaml", `{apiVersion: v1, kind: Node, metadata: {name: old}}`)}
	result, err := Scenario{Hooks: []string{hook}, Remotes: remotes}.Try(t)
	tooltest.Equal(t, err, "hook: exit status 3")
	tooltest.Equal(t, result.Remote("given").Changed(), "[Node new Node old]")
	tooltest.Equal(t, result.Remote("begun").Changed(), "[Node new]")
}

// With the operator's wait of a second after each Delete, this test would outlast go test's timeout.
func TestDeleteDoesNotWait(t *testing.T) {
	const count = 3000
	var objects, operations []string
	for i := range count {
		objects = append(objects, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: n%d}}`, i))
		operations = append(operations, fmt.Sprintf(`{operation: Delete, kind: Node, name: n%d}`, i))
	}
	result := Scenario{Objects: strings.Join(objects, "\n---\n"), Hooks: []string{writer(t, operations...)}}.Run(t)
	tooltest.Equal(t, len(result.Changed()), fmt.Sprint(count))
	tooltest.Equal(t, result.Object("Node n0").Raw, "")
}

func TestDeleteFailsOnAnObjectThatStays(t *testing.T) {
	result, err := Scenario{
		Objects: `{apiVersion: v1, kind: Node, metadata: {name: a, finalizers: [example.com/x]}}`,
		Hooks:   []string{writer(t, `{operation: Delete, kind: Node, name: missing}`, `{operation: Delete, kind: Node, name: a}`)},
	}.Try(t)
	if err == nil || !strings.Contains(err.Error(), `operation 2`) || !strings.Contains(err.Error(), `"example.com/x"`) {
		t.Errorf("got %v", err)
	}
	if node := result.Object("Node a"); !node.Get("metadata.deletionTimestamp").Exists() {
		t.Errorf("Node a has no deletionTimestamp: %s", node)
	}
}

func TestResultOfAScenarioThatCannotStartHasItsState(t *testing.T) {
	result, err := Scenario{Hooks: []string{writer(t)}, Settings: []string{"NO_VALUE"}, Objects: `{apiVersion: v1, kind: Node, metadata: {name: a}}`}.Try(t)
	tooltest.Equal(t, err, "a setting must be NAME=VALUE")
	tooltest.Equal(t, result.Object("Node a").Get("metadata"), `{"name":"a"}`)
}

// go test takes a result from its cache only if every file in the test's log is unchanged.
func TestGoTestLearnsOfAHooksSources(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	tooltest.Must(t, exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestMistakesOfAGoHookAreErrors$", "-test.testlogfile="+log).Run())
	content, err := os.ReadFile(log)
	tooltest.Must(t, err)
	tooltest.Contains(t, string(content), "/careless/main.go\n", "/lib/hook/hook.go\n", "/go.mod\n")
}
