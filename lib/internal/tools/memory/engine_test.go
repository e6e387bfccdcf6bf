package memory

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

// run takes scripts through a state, and through one step for each further text.
func run(t *testing.T, scripts []string, state string, steps ...string) (*simulate.Result, error) {
	t.Helper()
	hooks, err := program.Finder{}.FindAll(t.Context(), scripts)
	tooltest.Must(t, err)
	sim := simulate.Simulation{Hooks: hooks}
	_, err = sim.Load(t.Context(), simulate.Files{State: []string{kube.Stdin}}, strings.NewReader(state), nil)
	tooltest.Must(t, err)
	for _, text := range steps {
		objects, err := sim.ReadStep(strings.NewReader(text), kube.Stdin)
		tooltest.Must(t, err)
		sim.Steps = append(sim.Steps, simulate.Step{Apply: objects})
	}
	return sim.Run(t.Context(), new(Engine))
}

func changed(cluster simulate.Cluster) (all []string) {
	for _, change := range cluster.Changes {
		if change.After == nil {
			all = append(all, "-"+change.Key.Name)
		} else {
			all = append(all, change.Key.Name)
		}
	}
	return all
}

func TestServerTreatsWritesAsAnAPIServerDoes(t *testing.T) {
	const state = `
- {apiVersion: v1, kind: Node, metadata: {name: node, uid: u}, spec: {providerID: x}}
- {apiVersion: v1, kind: Namespace, metadata: {name: team}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: team, ownerReferences: [{apiVersion: v1, kind: Node, name: node, uid: u}]}}
- {apiVersion: v1, kind: Secret, metadata: {name: held, namespace: team, finalizers: [example.com/a]}}`
	for operation, want := range map[string]string{
		"DeleteInBackground, kind: Node, name: node":                                           "[-child -node] <nil>",
		"DeleteNonCascading, kind: Node, name: node":                                           "[child -node] <nil>",
		"DeleteInBackground, kind: Namespace, name: team":                                      "[-child -team held] <nil>",
		"Delete, kind: Secret, namespace: team, name: held":                                    "keep the object",
		"MergePatch, kind: Node, name: node, mergePatch: {spec: {providerID: z}}":              "spec.providerID is immutable",
		"MergePatch, kind: Node, name: node, mergePatch: {status: {phase: z}}":                 "an API server would drop the write",
		"MergePatch, kind: Node, name: node, mergePatch: {metadata: {labels: {}}}":             "[] <nil>",
		"JQPatch, kind: Node, name: node, subresource: status, jqFilter: .status.phase=\"z\"":  "[node] <nil>",
		"JQPatch, kind: Node, name: gone, jqFilter: .":                                         `nodes "gone" not found`,
		"Create, object: {apiVersion: v1, kind: Node, metadata: {name: node}}":                 "already exists",
		"Create, object: {apiVersion: v1, kind: Node, metadata: {generateName: a-}}":           "[a-00001] <nil>",
		"Create, object: {apiVersion: v1, kind: Node, metadata: {name: a}, spec: {taints: 1}}": "spec.taints holds a number",
	} {
		result, err := run(t, []string{tooltest.Script(t, "hook", "onStartup: 1", tooltest.Asks("{operation: "+operation+"}"))}, state)
		tooltest.Contains(t, fmt.Sprint(changed(result.Cluster), " ", err), want)
	}
}

func TestBindingSeesOnlyWhatItSelectsAndFilters(t *testing.T) {
	hook := tooltest.Script(t, "hook", `kubernetes: [{kind: Node, labelSelector: {matchLabels: {pool: a}}, jqFilter: .metadata.labels.zone, executeHookOnSynchronization: false}]`,
		`grep -oE '"watchEvent":"[^"]*' $BINDING_CONTEXT_PATH | cut -d '"' -f 4`)
	node := func(labels string) string {
		return "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {" + labels + "}}}"
	}
	result, err := run(t, []string{hook}, node("pool: b"), node("pool: a"), node("pool: a, other: x"), node("pool: a, zone: x"), node("pool: b, zone: x"))
	tooltest.Must(t, err)
	var events []string
	for _, stage := range result.Stages {
		event := "none"
		for line := range stage.Log.Lines(strings.TrimSpace) {
			event = line.Text
		}
		events = append(events, event)
	}
	tooltest.Equal(t, events, "[none Added none Modified Deleted]")
}

func TestWebhooksMutateAndThenValidate(t *testing.T) {
	const rules = `rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [nodes]}]`
	patch := base64.StdEncoding.EncodeToString([]byte(`[{"op":"add","path":"/metadata/labels","value":{"mutated":"yes"}}]`))
	mutator := tooltest.Script(t, "mutator", "kubernetesMutating: [{name: mutate.example.com, "+rules+"}]", `echo '{"allowed":true,"patch":"`+patch+`"}' >$ADMISSION_RESPONSE_PATH`)
	validator := tooltest.Script(t, "validator", "kubernetesValidating: [{name: validate.example.com, "+rules+"}]",
		`allowed=false; grep -q mutated $BINDING_CONTEXT_PATH && grep -q good $BINDING_CONTEXT_PATH && allowed=true; echo "{\"allowed\":$allowed}" >$ADMISSION_RESPONSE_PATH`)
	result, err := run(t, []string{validator, mutator}, "", `
- {apiVersion: v1, kind: Node, metadata: {name: bad}}
- {apiVersion: v1, kind: Node, metadata: {name: good}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}`)
	tooltest.Must(t, err)
	tooltest.Equal(t, changed(result.Cluster), "[other good]")
	tooltest.Equal(t, result.Cluster.AsGiven(result.Cluster.Objects.Named("Node good")).Object["metadata"], "map[labels:map[mutated:yes] name:good]")
	tooltest.Equal(t, fmt.Sprint(len(result.Reviews), " ", result.Reviews[1].Target, " ", result.Reviews[1].Denied), "3 Node bad true")
}

func TestHookWithItsOwnClientNeedsARealServer(t *testing.T) {
	_, err := run(t, []string{tooltest.Script(t, "hook", "onStartup: 1", "kubectl get nodes || true")}, "")
	tooltest.Contains(t, err, "it needs hookctl run --real")
}
