package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/programs"
)

func gadgetYAML(version, name, spec string) string {
	return fmt.Sprintf("\n- {apiVersion: example.com/%s, kind: Gadget, metadata: {name: %s}, spec: %s}", version, name, spec)
}

// foreignWebhook would refuse every Gadget if an API server called it.
const foreignWebhook = `
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: elsewhere}
  webhooks:
  - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: missing}},
     rules: [{apiGroups: [example.com], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]}`

func TestWebhooksAreTheSameInMemoryAndForReal(t *testing.T) {
	needsServers(t)
	for _, isReal := range []bool{false, true} {
		result, err := hooktest.Scenario{
			Real: isReal, Hooks: []string{programs.Hook(t, programs.Gate)},
			// The two are stored as they are, so each list of them has mixed versions.
			Objects: gadgetYAML("v1alpha1", "old", "{size: 200}") + gadgetYAML("v1", "recent", "{shape: {width: 2}}") + foreignWebhook +
				"\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: taken, labels: {reserved: ''}}}",
			Then: []hooktest.Step{
				{Apply: gadgetYAML("v1beta1", "a", "{width: 11}") + gadgetYAML("v1", "taken", "{}") + gadgetYAML("v1alpha1", "wide", "{size: 101}"), User: "ann"},
				{Apply: gadgetYAML("v1alpha1", "old", "{size: 199}") + gadgetYAML("v1", "a", "{shape: {width: 12}}")},
				{Delete: []string{"Gadget default/a"}, User: "bob", Groups: []string{"guests"}},
				{Delete: []string{"Gadget default/recent"}},
				{Apply: gadgetYAML("v1", "modern", "{modern: true, shape: {width: 1}}")},
			},
		}.Try(t)
		expectAllIn(t, fmt.Sprint(err), `gate: webhook "convert.gadgets.example.com" fails`, "Gadget default/modern from v1", "v1alpha1 has no modern Gadgets")
		expectEqual(t, result.After(0).Changed(), "[Gadget default/old Gadget default/recent]")
		expectEqual(t, result.After(0).Object("Gadget default/old").Get("[apiVersion,metadata.labels,spec]"), `["example.com/v1alpha1",{"size":"200"},{"size":200}]`)
		expectEqual(t, result.After(0).Converted("Gadget default/old", "example.com/v1").Get("spec"), `{"shape":{"width":200}}`)

		expectEqual(t, result.Warnings(), "[Gadget default/a: 11 is wide]")
		expectEqual(t, result.Denials(), "[Gadget default/taken: the name is reserved Gadget default/wide: 101 is too wide "+
			"Gadget default/old: it may not shrink from 200 to 199 Gadget default/a: {bob [guests system:authenticated]} may not delete]")
		last := result.After(4)
		expectEqual(t, last.Object("Gadget default/a").Get("["+gadgetOwner+",metadata.labels.size,spec]"), `["ann/a","12",{"width":12}]`)
		expectEqual(t, last.Converted("Gadget default/a", "example.com/v1alpha1").Get("spec"), `{"size":12}`)
		var existing []string
		for _, name := range []string{"Gadget default/recent", "Gadget default/wide", "ConfigMap default/saw-wide", "ConfigMap default/saw-a", "ValidatingWebhookConfiguration elsewhere"} {
			if last.Object(name).Exists() {
				existing = append(existing, name)
			}
		}
		expectEqual(t, existing, "[ConfigMap default/saw-a ValidatingWebhookConfiguration elsewhere]")
	}
}

func TestUpstreamWebhookExamples(t *testing.T) {
	needsServers(t)
	// Their manuals apply the files in a namespace that has the label "name".
	run := func(example string, files ...string) (inMemory, forReal string) {
		name, _, _ := strings.Cut(example, "-")
		namespace := tempFile(t, `{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {name: example-`+name+`}}}`)
		args := []string{"run", upstreamExample(t, example+"/hooks"), "--state=" + upstreamExample(t, example+"/templates/crd"), "--state=" + namespace}
		for _, file := range files {
			args = append(args, "--then=apply="+upstreamExample(t, example+"/"+file))
		}
		return runHookctl(t, args...).OK(t), runHookctl(t, append(args, "--real")...).OK(t)
	}
	inMemory, forReal := run("204-validating-webhook", "crontab-valid.yaml", "crontab-non-valid.yaml")
	expectAllIn(t, forReal, "crontab-valid.yaml: 0 changes\n", "crontab-non-valid.yaml: 0 changes, 1 denial\n",
		"# denied: CREATE CronTab default/crontab-non-valid, by private-repo-policy.example.com: Only images from repo.example.com are allowed\n")
	expectEqual(t, inMemory, forReal)

	inMemory, forReal = run("206-mutating-webhook", "crontab-valid.yaml")
	expectAllIn(t, forReal, "+++ CronTab default/crontab-valid (after change.crontab.resources)", "+  replicas: 333\n")
	expectEqual(t, inMemory, forReal)

	inMemory, forReal = run("210-conversion-webhook", "crontab-v1alpha1.yaml")
	expectAllIn(t, forReal, "+++ CronTab default/crontab-v1alpha1 (as stable.example.com/v1alpha2)", "+  cron: '* * * * */5'\n")
	expectEqual(t, inMemory, forReal)
}

const onConfigMaps = `rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]`

func TestWhatOnlyARealServerSaysOfAWebhook(t *testing.T) {
	needsServers(t)
	step := "--then=apply=" + tempFile(t, `
- {apiVersion: v1, kind: ConfigMap, metadata: {name: skipped}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`)
	conditional := func(expression, body string) programs.Result {
		return runHookctl(t, "run", "--real", step,
			bashHook(t, `kubernetesValidating: [{name: a.example.com, `+onConfigMaps+`, matchConditions: [{name: c, expression: "`+expression+`"}]}]`, body))
	}
	expectAllIn(t, conditional("no such thing", "").Stderr, "the API server refuses the webhooks, and the operator would exit")

	refused := conditional(`request.name == \"a\"`, `echo '{"allowed":true}' >$VALIDATING_RESPONSE_PATH
echo '{"operation":"MergePatch","apiVersion":"v1","kind":"Node","name":"missing","mergePatch":{"spec":{}}}' >$KUBERNETES_PATCH_PATH`)
	expectEqual(t, refused.Exit, "1")
	expectAllIn(t, refused.Stderr, `webhook "a.example.com" fails: `, `nodes "missing" not found`)
}

// The operator serves webhooks before it runs onStartup, and lists its bindings only after that.
func TestAWebhookKnowsThatTheOperatorIsStarting(t *testing.T) {
	needsServers(t)
	early := bashHook(t, "onStartup: 1", `printf 'apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}' | kubectl create --filename=- 2>&1 || true`)
	result := hooktest.Scenario{
		Real: true, Hooks: []string{early, programs.Hook(t, programs.Gate)},
		Then: []hooktest.Step{{Apply: gadgetYAML("v1", "a", "{}")}},
	}.Run(t)
	expectAllIn(t, result.After(0).Log(), "denied the request: the operator is still starting")
	expectEqual(t, result.After(1).Denials(), "[]")
	expectEqual(t, result.Object("Gadget default/a").Get(gadgetOwner), "admin/a")
}

func TestDevServesWebhooksAcrossRestarts(t *testing.T) {
	needsServers(t)
	denying := func(message string) string {
		return programs.ReadFile(t, bashHook(t, `kubernetesValidating: [{name: a.example.com, `+onConfigMaps+`, labelSelector: {matchLabels: {a: b}}}]`,
			`echo '{"allowed":false,"message":"`+message+`"}' >$ADMISSION_RESPONSE_PATH`))
	}
	script := programs.WriteFile(t, filepath.Join(t.TempDir(), "hook"), denying("first"))
	d := startDev(t, script)
	kubeconfig := d.await(`KUBECONFIG='(.*)'`)
	create := func() programs.Result {
		cmd := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), "create", "--filename=-", "--kubeconfig="+kubeconfig, "--cache-dir="+t.TempDir())
		cmd.Stdin = strings.NewReader(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: b}}}`)
		return programs.Finish(t, cmd)
	}
	d.await("the operator has started")
	expectAllIn(t, create().Stderr, "denied the request: first")
	d.await("# denied: CREATE ConfigMap default/a, by a.example.com: first")
	for _, address := range listeners(t, processesUnder(filepath.Dir(filepath.Dir(kubeconfig)))) {
		expectEqual(t, address, "0100007F")
	}

	programs.WriteFile(t, script, denying("the second"))
	d.await("the operator has started")
	expectAllIn(t, create().Stderr, "denied the request: the second")

	programs.WriteFile(t, script, programs.ReadFile(t, bashHook(t, "onStartup: 1", "")))
	d.await("the operator has started")
	create().OK(t)
	d.await(`\+\+\+ ConfigMap default/a`)
	if output := programs.ReadFile(t, d.output); strings.Contains(output, "WebhookConfiguration") {
		t.Error("the operator's own registration shows as a change")
	}
	programs.Must(t, d.cmd.Process.Signal(os.Interrupt))
	_ = d.cmd.Wait() // its status is that of the signal
}
