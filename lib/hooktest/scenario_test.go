package hooktest

import (
	"fmt"
	"strings"
	"testing"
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
		expect(t, result.Changed(), "[]")
	}
	scenario.Settings = []string{"", "TZ=UTC", "HOOKSET_NOW=2026-01-02T03:04:05Z", "HOOKSET_OPERATOR=shell-operator"}
	expect(t, scenario.Run(t).Changed(), "[ConfigMap default/a]")
}

func TestTryKeepsWhatRemotesGotBeforeAFailure(t *testing.T) {
	const list = `{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Node","metadata":{"name":"new"}}]}`
	hook := script(t, "hook", "onStartup: 1", `cd "$HOOKSET_SANDBOX"; echo '{' >a-broken.json; echo '`+list+`' | tee given.json >begun.json; exit 3`)
	remotes := map[string]string{"given": write(t, "given.yaml", `{apiVersion: v1, kind: Node, metadata: {name: old}}`)}
	for _, scenario := range []Scenario{{Remotes: remotes}, {Seeds: remotes}} {
		scenario.Hooks = []string{hook}
		result, err := scenario.Try(t)
		expect(t, err, "hook: exit status 3")
		expect(t, result.Remote("given").Changed(), "[Node new Node old]")
		expect(t, result.Remote("begun").Changed(), "[Node new]")
		expect(t, result.Seed("begun").Changed(), "[Node new]")
	}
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
	expect(t, len(result.Changed()), fmt.Sprint(count))
	expect(t, result.Object("Node n0").Exists(), "false")
}

func TestDeleteFailsOnAnObjectThatStays(t *testing.T) {
	result, err := Scenario{
		Objects: `{apiVersion: v1, kind: Node, metadata: {name: a, finalizers: [example.com/x]}}`,
		Hooks:   []string{writer(t, `{operation: Delete, kind: Node, name: missing}`, `{operation: Delete, kind: Node, name: a}`)},
	}.Try(t)
	if err == nil || !strings.Contains(err.Error(), `operation 2`) || !strings.Contains(err.Error(), `"example.com/x"`) {
		t.Errorf("got %v", err)
	}
	expect(t, result.Object("Node a").Get("metadata.deletionTimestamp").Exists(), "true")
}
