package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	helmPage, webhooksPage = "docs/guides/helm.md", "docs/guides/install-webhooks.md"
	applyManifests         = "hookctl manifests | kubectl apply --filename -"
)

var (
	gadgetCRD   = hook.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "gadgets.example.com"}
	validating  = hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration", Name: "hookset.hookset-hooks"}
	mutating    = hook.Ref{APIVersion: validating.APIVersion, Kind: "MutatingWebhookConfiguration", Name: validating.Name}
	certificate = testcluster.Secret(testoperator.Name, "hookset-tls")
)

// An installation has gate, which admits and converts Gadgets, and the webhook template my-hook, which admits Pods.
// The test does the jobs of the Deployment's controller and of the kubelet.
type installation struct {
	*project
	hooks []string
	pod   *testoperator.Operator
	// template is the Deployment's, as the pod was started from it.
	template string
}

func newInstallation(t *testing.T, c *testcluster.Cluster) *installation {
	in := &installation{project: newProject(t, c), hooks: []string{programs.Hook(t, programs.Gate), programs.Build(t, "lib/internal/tools/scaffold/webhook")}}
	c.Create(testcluster.Namespace("shop"), `metadata: {labels: {example.com/my-hook: ""}}`)
	c.AddWorker()
	in.configure("")
	return in
}

func (in *installation) configure(settings string) {
	programs.WriteFile(in.t, filepath.Join(in.dir, "hookset.yaml"), fmt.Sprintf(
		"{hooks: [%s], image: 'example.com/hookset:7', namespace: hookset, operator: %s, settings: {NO_RESERVED_NAMES: yes, %s}}",
		strings.Join(in.hooks, ", "), testoperator.Under(in.t), settings))
}

// rollOut replaces the pod if the Deployment asks for another.
func (in *installation) rollOut() {
	in.t.Helper()
	spec := in.cluster.Get(testoperator.Deployment).Get("spec")
	if spec.Get("template").Raw == in.template {
		in.pod.MountCertificate(in.cluster, testoperator.Deployment)
		return
	}
	old := in.pod
	if old != nil && spec.Get("strategy.type").Str == "Recreate" {
		old.Kill()
		old = nil
	}
	in.awaitRights()
	in.template = spec.Get("template").Raw
	in.pod = testoperator.Pod(in.t, in.cluster, testoperator.Deployment, in.hooks...).WithElection().StartWebhooks(in.cluster, testoperator.Deployment)
	if old != nil {
		old.Signal(syscall.SIGTERM)
	}
}

func (in *installation) awaitRights() {
	testcluster.Eventually(in.t, "the roles to take effect", func() bool {
		return in.try("kubectl auth can-i get crd/gadgets.example.com --all-namespaces --as system:serviceaccount:hookset:hookset").Exit == 0
	})
}

// awaitPodVerdict waits for the answer to a Pod with a foreign image, which is "" if it is admitted.
func (in *installation) awaitPodVerdict(end string) {
	in.t.Helper()
	pod := hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "a"}
	testcluster.Eventually(in.t, fmt.Sprintf("the answer %q", end), func() bool {
		refusal := tryCreate(in.t, in.cluster, pod, "spec: {containers: [{name: web, image: web}]}", metav1.DryRunAll)
		return strings.HasSuffix(refusal, end) && (refusal == "") == (end == "")
	})
}

func (in *installation) awaitGadget(name string) {
	in.t.Helper()
	testcluster.Eventually(in.t, "a Gadget to be admitted", func() bool { return tryCreate(in.t, in.cluster, gadget("v1alpha1", name), "spec: {size: 3}") == "" })
	in.cluster.Expect(gadget("v1beta1", name), "spec", `{"width":3}`)
}

// rotate returns once the pod has had the new certificate's files.
func (in *installation) rotate(install string) {
	in.t.Helper()
	before := in.cluster.Get(certificate).Get(`data.tls\.key`).Str
	in.run("kubectl delete secret hookset-tls --namespace hookset; " + install)
	if in.cluster.Get(certificate).Get(`data.tls\.key`).Str == before {
		in.t.Errorf("%v has the same key after %q", certificate, install)
	}
	in.rollOut()
	if testoperator.Under(in.t) == testoperator.Hookset {
		testcluster.Eventually(in.t, "both servers to renew", func() bool { return strings.Count(in.pod.Log(), "serving a renewed certificate") == 2 })
	}
}

// A traffic keeps creating one Gadget that must be denied, and one that must be converted.
type traffic struct {
	sync.Mutex
	rounds int
	// lost are the refusals of the second.
	lost []string
	stop func()
}

func startTraffic(t *testing.T, c *testcluster.Cluster) *traffic {
	tr := &traffic{}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	tr.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(tr.stop)
	running.Go(func() {
		for round := 0; ctx.Err() == nil; round++ {
			if tryCreate(t, c, gadget("v1beta1", "denied"), "spec: {width: 101}", metav1.DryRunAll) == "" {
				t.Error("a Gadget that is too wide has been admitted")
			}
			refusal := tryCreate(t, c, gadget("v1alpha1", fmt.Sprint("g", round)), `{metadata: {labels: {size: "3"}}, spec: {size: 3}}`)
			tr.Lock()
			tr.rounds++
			if refusal != "" {
				tr.lost = append(tr.lost, refusal)
			}
			tr.Unlock()
			time.Sleep(300 * time.Millisecond)
		}
	})
	return tr
}

// takeLost returns the refusals since its last call, once a whole round has followed this one.
func (tr *traffic) takeLost(t *testing.T) (lost []string) {
	t.Helper()
	rounds := func() int {
		tr.Lock()
		defer tr.Unlock()
		return tr.rounds
	}
	before := rounds()
	testcluster.Eventually(t, "more requests", func() bool { return rounds() >= before+2 })
	tr.Lock()
	defer tr.Unlock()
	lost, tr.lost = tr.lost, nil
	return lost
}

func expectNoFieldLost(t *testing.T, c *testcluster.Cluster) {
	t.Helper()
	stored := c.List(gadget("v1beta1", ""))
	if len(stored) <= 1 {
		t.Errorf("want more than one Gadget, got %v", stored)
	}
	for _, one := range stored {
		expectEqual(t, one.Get("spec").Raw, `{"width":3}`)
	}
}

func TestAReleaseFromInstallToUninstall(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		in := newInstallation(t, c)
		upgrade := manual.Commands(t, helmPage, "When something changes")
		in.run(manual.Commands(t, helmPage, "Install with Helm"))
		c.AwaitKind(gadget("v1", ""))
		// No operator has started yet.
		testcluster.Eventually(t, "the policy to be in force", func() bool {
			return strings.Contains(tryCreate(t, c, gadget("v1beta1", "denied"), "spec: {width: 101}", metav1.DryRunAll), "webhook")
		})
		requests := startTraffic(t, c)
		expectAllIn(t, requests.takeLost(t)[0], "conversion webhook")
		in.rollOut()
		in.awaitGadget("installed")
		in.awaitPodVerdict("from registry.example.com/")
		requests.takeLost(t)

		// The stock operator is down while its pod is replaced.
		step := func(name string, do func()) {
			t.Helper()
			old := in.pod
			do()
			in.awaitGadget(name)
			if lost := requests.takeLost(t); len(lost) > 0 && (testoperator.Under(t) == testoperator.Hookset || in.pod == old) {
				t.Errorf("%s has lost %d requests, the first with %s", name, len(lost), lost[0])
			}
		}
		step("changed-setting", func() {
			in.configure("REGISTRY: own.example.com")
			expectAllIn(t, in.try("hookctl doctor").Stdout, "FAIL  the Deployment hookset/hookset has another REGISTRY than hookset.yaml")
			in.run(upgrade)
			in.rollOut()
			in.awaitPodVerdict("from own.example.com/")
		})
		step("rotated-key", func() { in.rotate(upgrade) })
		step("disabled-hook", func() {
			in.configure("REGISTRY: own.example.com, HOOKSET_DISABLE: my-hook")
			in.run(upgrade)
			in.awaitPodVerdict("")
			c.Expect(validating, "webhooks.#.name", list("validate.gadgets.example.com"))
			in.rollOut()
			expectAllIn(t, in.try("hookctl doctor").Stdout, "FAIL  it is disabled", "\n1 problem.")
		})
		step("rollback", func() {
			in.run("helm rollback hookset --namespace hookset")
			in.rollOut()
			in.awaitPodVerdict("from own.example.com/")
		})
		step("forced-upgrade", func() {
			in.configure("REGISTRY: own.example.com")
			in.run(strings.TrimSpace(upgrade) + " --force-replace --server-side=false")
			in.rollOut()
			in.run("hookctl doctor")
		})
		requests.stop()
		expectAllIn(t, in.run("helm history hookset --namespace hookset --output json"), `"app_version":"7"`)

		in.run("helm uninstall hookset --namespace hookset")
		in.pod.Kill()
		in.awaitPodVerdict("")
		expectEqual(t, c.Get(validating).Raw, "")
		expectEqual(t, c.Get(mutating).Raw, "")
		expectAllIn(t, tryCreate(t, c, gadget("v1alpha1", "late"), "spec: {size: 3}"), "conversion webhook")
		expectNoFieldLost(t, c)
	})
}

func TestHooksetOperatorLosesNoRequestToAppliedManifests(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	in := newInstallation(t, c)
	first := in.run("hookctl manifests")
	in.run(`kubectl apply --filename "$1"`, tempFile(t, first))
	c.AwaitKind(gadget("v1", ""))
	in.rollOut()
	in.awaitGadget("installed")
	for _, object := range []string{"crd/gadgets.example.com", "validatingwebhookconfiguration/" + validating.Name, "mutatingwebhookconfiguration/" + mutating.Name} {
		const ask = `for verb in create update patch delete; do kubectl auth can-i $verb "$1" --all-namespaces --as system:serviceaccount:hookset:hookset || true; done`
		expectEqual(t, in.run(ask, object), "no\nno\nno\nno\n")
	}
	requests := startTraffic(t, c)
	expectEqual(t, in.run("hookctl manifests"), first)
	in.rotate(applyManifests)

	// The step for a key that has leaked leaves only the new certificate trusted.
	in.run(strings.NewReplacer("NAME", testoperator.Name, "NS", testoperator.Name).Replace(manual.Commands(t, webhooksPage, "Rotating the certificate")) + applyManifests)
	served := c.Get(certificate).Get(`data.tls\.crt`).Str
	c.Expect(validating, "webhooks.0.clientConfig.caBundle", served)
	c.Expect(gadgetCRD, "spec.conversion.webhook.clientConfig.caBundle", served)
	expectEqual(t, requests.takeLost(t), "[]")

	// A hook that is disabled behind the manifests' back leaves no webhook that refuses.
	in.run("kubectl set env deployment/hookset --namespace hookset HOOKSET_DISABLE=my-hook")
	in.rollOut()
	in.awaitPodVerdict("")
	expectEqual(t, requests.takeLost(t), "[]")
	requests.stop()

	// The old pod stays ready for the conversion, which a disabled hook keeps.
	in.configure("HOOKSET_DISABLE: 'gate,my-hook'")
	in.run(applyManifests)
	c.Expect(validating, "webhooks", "")
	c.Expect(mutating, "webhooks", "")
	checks := len(c.Requests())
	testcluster.Eventually(t, "the pod to check twice", func() bool {
		return strings.Count(fmt.Sprint(c.Requests()[checks:]), "get customresourcedefinitions") >= 4
	})
	if !in.pod.IsReady() {
		t.Errorf("the old pod is not ready; its log:\n%s", in.pod.Log())
	}
	in.rollOut()
	in.awaitGadget("disabled")
	expectNoFieldLost(t, c)
	c.Create(gadget("v1alpha1", "wide"), "spec: {size: 101}")
	c.Expect(gadget("v1", "wide"), "spec.shape.width", "101")
}

func TestHooksetOperatorIsNotReadyWithoutItsWebhooks(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	in := newInstallation(t, c)
	in.run(applyManifests)
	c.AwaitKind(gadget("v1", ""))
	in.run(`kubectl patch validatingwebhookconfiguration hookset.hookset-hooks --type json --patch '[{op: remove, path: /webhooks/0/rules/0/operations/0}]'`)
	in.awaitRights()
	op := testoperator.Pod(t, c, testoperator.Deployment, in.hooks...).WithWebhooks(c, testoperator.Deployment).Start()
	for _, test := range []struct{ fault, log, doctor string }{
		{"true", "has other rules or selectors in the cluster", "has other rules or selectors than its hook asks for"},
		{"kubectl delete mutatingwebhookconfiguration hookset.hookset-hooks", "lacks the webhook mutate.", "hookset.hookset-hooks does not exist"},
		{`kubectl patch crd gadgets.example.com --type merge --patch '{"spec":{"conversion":null}}'`, "does not call this operator's conversion", "does not call the operator's conversion"},
		{
			`kubectl patch validatingwebhookconfiguration hookset.hookset-hooks --type json --patch '[{op: remove, path: /webhooks/1/clientConfig/caBundle}]'`,
			"caBundle does not trust the certificate of hookset-admit", "does not trust the certificate in the Secret",
		},
	} {
		in.run(test.fault)
		op.AwaitLog(test.log)
		expectEqual(t, op.Fetch("/readyz")+op.Fetch("/healthz"), "ok\n")
		expectAllIn(t, in.try("hookctl doctor").Stdout, test.doctor)
		in.run(applyManifests)
		testcluster.Eventually(t, "the operator to be ready", op.IsReady)
	}
}

// The stock operator overwrites what is declared with what it would register.
func TestDeclaredWebhooksAreWhatTheOperatorRegisters(t *testing.T) {
	c := start(t)
	p := newProject(t, c)
	script := programs.WriteFile(t, filepath.Join(p.dir, "script"), `#!/bin/sh
cat <<END
configVersion: v1
kubernetesValidating:
- name: every.key.example.com
  rules: [{apiGroups: [""], apiVersions: ["*"], operations: ["*"], resources: [configmaps], scope: Namespaced}]
  timeoutSeconds: 3
  sideEffects: NoneOnDryRun
  labelSelector: {matchLabels: {a: "100"}}
  namespace: {labelSelector: {matchExpressions: [{key: b, operator: In, values: [c]}]}}
  matchConditions: [{name: d, expression: "request.namespace != '$SHELL_OPERATOR_NAMESPACE' && request.name == '{{ 100% }}'"}]
kubernetesMutating:
- {name: few.keys.example.com, rules: [{apiGroups: [a.example.com], apiVersions: [v1], operations: [CREATE], resources: [bs]}]}
END`)
	hooks := []string{programs.Hook(t, programs.Gate), script}
	programs.WriteFile(t, filepath.Join(p.dir, "hookset.yaml"), "{hooks: ["+strings.Join(hooks, ", ")+"], image: i}")
	for _, test := range []struct{ namespace, install, remove string }{
		{"kube-system", "hookctl chart; helm install hookset charts/hookset -n kube-system --set settings.HOOKSET_DRY_RUN=On", "helm uninstall hookset -n kube-system; kubectl delete crd --all"},
		{"a", "helm install hookset charts/hookset -n a --create-namespace", "helm uninstall hookset -n a"},
		{"b", "hookctl manifests -n b | kubectl apply --filename -", "true"},
	} {
		p.run(test.install)
		stored := func() string {
			return p.run(`kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations,crds --output json | jq '.items[] | .spec.conversion // (.webhooks | sort_by(.name))'`)
		}
		declared, deployment := stored(), deploymentRef(test.namespace, "hookset")
		expectAllIn(t, declared, "request.namespace != '"+test.namespace+"'", "validate.gadgets.example.com", `"strategy": "Webhook"`)
		p.run(`kubectl patch crd gadgets.example.com --type merge --patch '{"spec":{"conversion":null}}'
for kind in validating mutating; do kubectl patch ${kind}webhookconfiguration $1.hookset-hooks --type merge --patch '{"webhooks":null}'; done`, test.namespace)
		testcluster.Eventually(t, "the roles to take effect", func() bool {
			return !strings.Contains(p.try(`hookctl doctor --as $1/hookset`, test.namespace).Stdout, "may not")
		})
		testoperator.Pod(t, c, deployment, hooks...).WithProgram(filepath.Join(os.Getenv(testcluster.OperatorsEnv), testoperator.Stock)).StartWebhooks(c, deployment).Kill()
		expectEqual(t, stored(), declared)
		p.run(test.remove)
	}

	// Only hookset-operator still follows this variable.
	p.run("hookctl manifests -n c --set VALIDATING_WEBHOOK_FAILURE_POLICY=Ignore --operator hookset-operator | kubectl apply --filename -")
	configuration := hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration", Name: "c.hookset-hooks"}
	c.Expect(configuration, `webhooks.#(name=="every.key.example.com").failurePolicy`, "Ignore")
	testoperator.Use(t, testoperator.Hookset)
	deployment := deploymentRef("c", "hookset")
	op := testoperator.Pod(t, c, deployment, hooks...).WithWebhooks(c, deployment).Start()
	testcluster.Eventually(t, "the operator to find its webhooks as it wants them", func() bool { return op.Fetch("/readyz") != "" })
}

// The stored chart is 894f275's. Without HOOKSET_DECLARED_WEBHOOKS, today's operator registers as that release's has,
// but under the stock operator's name.
func TestHooksetOperatorUpgradesAReleaseWhoseCRDCameFromCRDs(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	in := newInstallation(t, c)
	in.hooks = in.hooks[:1]
	in.run(`rm hookset.yaml; mkdir charts; cp -r "$1" charts/hookset; helm install hookset charts/hookset --namespace hookset --create-namespace`,
		programs.Root("tests/e2e/testdata/format-1-894f275-chart"))
	c.AwaitKind(gadget("v1", ""))
	in.rollOut()
	in.awaitGadget("before")
	in.run(`kubectl get crd/gadgets.example.com --show-managed-fields --output json | sed s/shell-operator/hookset-operator/ | kubectl replace --filename -`)
	expectAllIn(t, c.Get(validating).Get("metadata.managedFields.#.manager").Raw+c.Get(gadgetCRD).Get("metadata.managedFields.#.manager").Raw, bothOperators...)
	key := c.Get(certificate).Get("data").Raw
	requests := startTraffic(t, c)

	in.run(`hookctl chart "$@" --out charts/hookset`, in.hooks[0], programs.Hook(t, "approve-kubelet-csrs"))
	expectAllIn(t, in.try("helm upgrade hookset charts/hookset --namespace hookset").Stderr, "invalid ownership metadata")
	in.run(manual.Commands(t, "docs/changelog.md", "A Helm release with webhooks or CRDs"))
	in.rollOut()
	in.awaitGadget("after")
	c.Expect(certificate, "data", key)
	deployment := c.Get(testoperator.Deployment)
	expectEqual(t, []string{variable(deployment, "HOOKSET_CSR_IP_RANGES"), variable(deployment, "HOOKSET_CSR_EXCLUDED_IPS")}, "[10.0.0.0/24 10.0.0.1]")
	expectEqual(t, deployment.Get(containers+".0.[image,command.0]"), list("example.com/hookset:1", "/hookset-operator"))

	// Later upgrades can change and remove what the operator had registered.
	const upgrade = "helm upgrade hookset charts/hookset --namespace hookset"
	in.rotate(upgrade)
	requests.stop()
	in.run("hookctl chart --out charts/hookset --set HOOKSET_DISABLE=gate; " + upgrade)
	c.Expect(validating, "webhooks", "")
	in.rollOut()
	in.awaitGadget("disabled")
	in.run("helm uninstall hookset --namespace hookset")
	expectNoFieldLost(t, c)
}

func TestChartStopsOrOpensTheWebhooksOfOneHook(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		in := newInstallation(t, c)
		in.run("hookctl chart; helm install hookset charts/hookset --namespace hookset --create-namespace")
		in.rollOut()
		in.awaitPodVerdict("must have an image from registry.example.com/")
		for setting, policies := range map[string]string{"HOOKSET_DRY_RUN": `["Fail","Ignore"]`, "HOOKSET_DISABLE": ""} {
			in.run("helm upgrade hookset charts/hookset --namespace hookset --reset-values --set settings." + setting + "=my-hook")
			in.rollOut()
			in.awaitPodVerdict("")
			if policies != "" {
				c.Expect(validating, "webhooks.#.failurePolicy", policies)
			}
			testcluster.Eventually(t, "gate to go on denying", func() bool {
				return strings.Contains(tryCreate(t, c, gadget("v1beta1", "wide"), "spec: {width: 101}", metav1.DryRunAll), "too wide")
			})
		}
	})
}
