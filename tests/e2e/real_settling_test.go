package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

// Each step leaves the snapshots as they were, or changes what a selector on Namespaces takes.
func TestNoEventIsLeftForTheNextStep(t *testing.T) {
	needsServers(t)
	watcher := bashHook(t, `kubernetes: [{kind: ConfigMap, namespace: {labelSelector: {matchLabels: {watched: "1"}}}, executeHookOnSynchronization: false}],
  kubernetesValidating: [{name: a.example.com, namespace: {labelSelector: {matchLabels: {closed: "1"}}}, `+onConfigMaps+`}]`,
		`grep -oE '"watchEvent":"[^"]*' $BINDING_CONTEXT_PATH | cut -d '"' -f 4; echo '{"allowed":false,"message":"closed"}' >$ADMISSION_RESPONSE_PATH`)
	flasher := bashHook(t, `kubernetes: [{kind: Node, executeHookOnSynchronization: false}]`, `cat >$KUBERNETES_PATCH_PATH <<END
{operation: Create, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: brief-$$}}}
---
{operation: DeleteInBackground, kind: ConfigMap, namespace: a, name: brief-$$}
END`)
	filled := func(label, name string, namespaces ...string) (objects string) {
		for _, namespace := range namespaces {
			objects += "\n- {apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + ", labels: {" + label + `: "1"}}}`
			objects += "\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: " + namespace + "}}"
		}
		return objects
	}
	scenario := hooktest.Scenario{Real: true, Hooks: []string{watcher, flasher}, Then: []hooktest.Step{{Apply: filled("watched", "first", "a", "b", "c", "d")}}}
	const flashes = 5
	for i := range flashes {
		scenario.Then = append(scenario.Then, hooktest.Step{Apply: fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: n%d}}", i)})
	}
	scenario.Then = append(scenario.Then, hooktest.Step{Apply: filled("closed", "second", "d")})
	result := scenario.Run(t)
	expectEqual(t, result.After(1).Log(), strings.Repeat("info: Added\n", 4))
	for i := range flashes {
		expectEqual(t, result.After(2+i).Log(), "info: Added\ninfo: Deleted\n")
	}
	expectEqual(t, result.Denials(), "[ConfigMap d/second: closed]")
}
