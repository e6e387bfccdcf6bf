package e2e

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

const accountState = `
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {password: planted-password}}
- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: planted-password}}
`

const freezingPolicy = `
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: frozen}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]}
    validations: [{expression: "false", message: ConfigMaps are frozen}]
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen}, spec: {policyName: frozen, validationActions: [Deny]}}
`

func TestWhatProductionWouldRefuseIsAnError(t *testing.T) {
	needsServers(t)
	writes := func(bindings, operation string) string {
		return bashHook(t, bindings, "cat >$KUBERNETES_PATCH_PATH <<END\n"+operation+"\nEND")
	}
	const patchMap = `{operation: MergePatch, kind: ConfigMap, namespace: default, name: a, mergePatch: `
	careless := programs.Hook(t, programs.Careless)
	for name, c := range map[string]struct {
		args        []string
		state, want string
	}{
		"an invalid label": {
			args: []string{writes("onStartup: 1", patchMap+`{metadata: {labels: {a: "planted-password!"}}}}`)},
			want: `hook: it keeps failing, and blocks its queue: Filter object /ConfigMap/default/a: ConfigMap "a" is invalid: metadata.labels: Invalid value: "***!"`,
		},
		"a verb that Writes lack": {
			args: []string{careless, "--set=ACCOUNT_VERBS=get"},
			want: `User "system:serviceaccount:hookctl:hookctl" cannot update resource "configmaps"`,
		},
		"the same beside a script": {
			args: []string{careless, bashHook(t, "onStartup: 1", ""), "--set=ACCOUNT_VERBS=get"},
			want: "Writes lack update",
		},
		"a policy in the state": {args: []string{careless}, state: freezingPolicy, want: "ConfigMaps are frozen"},
		"a failing jq patch": {
			args: []string{writes(`schedule: [{crontab: "0 3 * * *", allowFailure: true}]`,
				`{operation: JQPatch, kind: Secret, namespace: default, name: s, jqFilter: "error(.data.password[2:14])"}`)},
			want: "its jqFilter fails",
		},
		"a hook that never settles": {
			args: []string{writes("kubernetes: [{kind: ConfigMap, nameSelector: {matchNames: [a]}}]", patchMap+`{data: {v: "$RANDOM$RANDOM"}}}`)},
			want: "never settles: ConfigMap default/a",
		},
		"a field that cannot be selected": {
			args: []string{bashHook(t, "kubernetes: [{kind: ConfigMap, fieldSelector: {matchExpressions: [{field: data.a, operator: Equals, value: b}]}}]", "")},
			want: "hook: a binding blocks the operator's start",
		},
		"an invalid object in the state": {
			args: []string{careless}, state: `- {apiVersion: v1, kind: Node, metadata: {name: Not_Valid}}`,
			want: "the API server refuses Node Not_Valid",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := runHookctl(t, append([]string{"run", "--real", "--state=" + tempFile(t, accountState+c.state)}, c.args...)...)
			if got.Exit != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, c.want) {
				t.Errorf("want %q, got %+v", c.want, got)
			}
			expectNoneIn(t, got.Stderr, "planted-password", base64Of("planted-password")[2:14])
		})
	}
}
