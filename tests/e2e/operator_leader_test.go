package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

var lease = hook.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: testoperator.Name, Name: testoperator.Name}

const holder = "spec.holderIdentity"

func awaitRole(t *testing.T, op *testoperator.Operator, leads string) {
	t.Helper()
	testcluster.Eventually(t, "a ready operator whose gauge is "+leads, func() bool {
		return op.Fetch("/readyz") != "" && strings.Contains(op.Fetch("/metrics"), "\nhookset_operator_leader "+leads+"\n")
	})
}

func TestHooksetOperatorStandbyTakesOverFromAKilledLeader(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	leader := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly).WithElection().Start()
	awaitRole(t, leader, "1")
	standby := testoperator.Pod(t, c, testoperator.Deployment, programs.Hook(t, setProviderID)).WithElection().Start()
	awaitRole(t, standby, "0")
	c.Create(node("before"), "{}")
	c.Await(node("before"), providerID, "static://")
	expectEqual(t, len(standby.Runs(setProviderID)), "0")

	leader.Kill()
	c.Create(node("meanwhile"), "{}")
	c.Await(node("meanwhile"), providerID, "static://")
	awaitRole(t, standby, "1")
	standby.ExpectNoErrors()
}

func TestHooksetOperatorIsNotReadyUntilTheAPIServerAnswers(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly).WithElection()
	c.Restart(func() {
		op.Start().AwaitLog("not ready: the API server has not answered")
		expectEqual(t, op.Fetch("/healthz"), "ok\n")
		expectEqual(t, op.Fetch("/readyz")+op.Fetch("/"), "")
	})
	awaitRole(t, op, "1")
}

const anothersLease = "spec: {holderIdentity: another, leaseDurationSeconds: 3600}"

func TestHooksetOperatorBecomesAStandbyWhenItLosesTheLease(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	c.Create(node("waiting"), "spec: {taints: ["+csiTaint+"]}")
	join(c, "gone")
	op := testoperator.Shell(t, c, []string{removeCSITaints}, eventsOnly).WithElection().Start()
	awaitRole(t, op, "1")
	hasGauges := func() bool { return strings.Contains(op.Fetch("/metrics/hooks"), `hook="`+removeCSITaints) }
	testcluster.Eventually(t, "the hook's gauges", hasGauges)
	c.Patch(lease, anothersLease)
	awaitRole(t, op, "0")
	op.AwaitLog("the Lease hookset/hookset is lost")
	expectAllIn(t, op.Log(), `the holder of the Lease is now \"another\"`)
	expectEqual(t, hasGauges(), "false")
	runs := len(op.Runs(removeCSITaints))
	c.Delete(node("gone"))
	join(c, "meanwhile")

	// With no leader at all, the pod is still ready. An alert must tell.
	alerts := startPrometheus(t, op)
	testcluster.Eventually(t, "the alert", func() bool { return slices.Contains(alerts(), "HookOperatorHasNoLeader") })
	expectEqual(t, len(op.Runs(removeCSITaints)), fmt.Sprint(runs))

	c.Patch(lease, `spec: {holderIdentity: ""}`)
	c.Await(node("meanwhile"), taintKeys, list(notReadyKey))
	first := programs.ReadFile(t, op.Runs(removeCSITaints)[runs]+"/context.json")
	expectEqual(t, gjson.Get(first, "0.snapshots.nodes.#.filterResult.metadata.name"), list("meanwhile", "waiting"))

	c.Patch(lease, anothersLease)
	awaitRole(t, op, "0")
	op.Signal(syscall.SIGTERM)
	expectEqual(t, op.AwaitExit(), "0")
	c.Expect(lease, holder, "another")
}

func TestHooksetOperatorThatWasFrozenActsOnNothingOld(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	c.Create(configMap("wanted"), "{}")
	dir := t.TempDir()
	op := testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{
		"decides": bashHook(t, `schedule: [{crontab: "* * * * * *", queue: a}]`, `touch `+dir+`/decided; until [[ -e `+dir+`/frozen ]]; do sleep 0.1; done
echo '`+onObject("DeleteInBackground", "cm", "wanted", "")+`' >"$KUBERNETES_PATCH_PATH"`),
		"hangs": bashHook(t, `schedule: [{crontab: "* * * * * *", queue: b}]`, hanging(dir+"/child")),
		"ticks": bashHook(t, `schedule: [{crontab: "* * * * * *", queue: c}]`, "if [[ -e "+dir+"/resumed ]]; then touch "+dir+"/ran; fi"),
	}).With("HOOKSET_LEADER_ELECT=true", "SHELL_OPERATOR_NAMESPACE=default").Start()
	awaitEnd := awaitChild(t, dir+"/child")
	testcluster.Eventually(t, "the hook to decide", func() bool { return exists(dir + "/decided") })

	op.Signal(syscall.SIGSTOP)
	time.Sleep(11 * time.Second) // a standby waits even longer
	programs.WriteFile(t, dir+"/frozen", "")
	c.Patch(inDefault(lease.APIVersion, lease.Kind, lease.Name), anothersLease)
	programs.WriteFile(t, dir+"/resumed", "")
	time.Sleep(time.Second / 2) // for the hook to end
	op.Signal(syscall.SIGCONT)
	op.AwaitLog("the Lease default/hookset is lost")
	c.Expect(configMap("wanted"), "kind", "ConfigMap")
	expectEqual(t, exists(dir+"/ran"), "false")
	awaitEnd()
	awaitRole(t, op, "0")
}

func TestHooksetOperatorFinishesAWriteBeforeItGivesUpTheLease(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	c.Create(node("a"), "{}")
	var isHeld atomic.Bool
	released := make(chan struct{})
	c.HoldUpdates(node("a"), func(ctx context.Context, _ gjson.Result) {
		isHeld.Store(true)
		select {
		case <-released:
		case <-ctx.Done():
		}
	})
	port := testoperator.ReservePort(t)
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly, "OBJECT_PATCHER_KUBE_CLIENT_TIMEOUT=5m", "HOOKSET_PPROF_PORT="+port).WithElection().Start()
	testcluster.Eventually(t, "the write to be held", isHeld.Load)
	expectEqual(t, op.Fetch("/debug/pprof/"), "")
	expectAllIn(t, testoperator.Fetch("127.0.0.1:"+port, "/debug/pprof/"), "goroutine")

	op.Signal(syscall.SIGTERM)
	testcluster.Eventually(t, "the operator not to be ready", func() bool { return op.Fetch("/readyz") == "" })
	renewed := c.Get(lease).Get("spec.renewTime").Str
	testcluster.Eventually(t, "the Lease to be renewed", func() bool { return c.Get(lease).Get("spec.renewTime").Str != renewed })
	expectEqual(t, op.Fetch("/healthz"), "ok\n")
	close(released)
	expectEqual(t, op.AwaitExit(), "0")
	c.Expect(node("a"), providerID, "static://")
	c.Expect(lease, holder, "")
}

func TestHooksetOperatorAnswersWebhooksAsAStandbyAndWhileItEnds(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	reached, allow := t.TempDir()+"/reached", t.TempDir()+"/allow"
	script := bashHook(t, `onStartup: 1, kubernetesValidating: [{name: wait.example.com, timeoutSeconds: 30, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}],
  matchConditions: [{name: mine, expression: "request.name.startsWith(\"try-\")"}]}]`,
		`if grep -q onStartup "$BINDING_CONTEXT_PATH"; then exit; fi
if grep -q try-slow "$BINDING_CONTEXT_PATH"; then touch `+reached+`; until [[ -e `+allow+` ]]; do sleep 0.1; done; fi
echo '{"operation":"CreateOrUpdate","object":{"apiVersion":"example.com/v1","kind":"Lot","metadata":{"namespace":"default","name":"'$(grep -o 'try-[a-z]*' "$BINDING_CONTEXT_PATH" | head -n 1)'"},"spec":{"a":`+largeInteger+`}}}' >"$KUBERNETES_PATCH_PATH"
echo '{"allowed": false, "message": "answered"}' >"$VALIDATING_RESPONSE_PATH"`)
	c.DefineKind(lot(""), testcluster.AnySchema)
	c.Apply(runHookctl(t, "manifests", script, "--allow=get,create,update:lots.example.com", "--kubeconfig="+c.AdminKubeconfig, "--operator="+testoperator.Hookset, "--image=i", "--namespace="+testoperator.Name).OK(t))
	testcluster.Eventually(t, "the roles to take effect", func() bool {
		return !strings.Contains(runHookctl(t, "doctor", script, "--kubeconfig="+c.AdminKubeconfig, "--as=hookset/hookset").Stdout, "may not")
	})
	op := testoperator.Pod(t, c, testoperator.Deployment, script).WithElection().StartWebhooks(c, testoperator.Deployment)
	awaitRole(t, op, "1")
	c.Patch(lease, anothersLease)
	awaitRole(t, op, "0")
	testcluster.Eventually(t, "an answer", func() bool {
		return strings.HasSuffix(tryCreate(t, c, configMap("try-quick"), "{}", metav1.DryRunAll), "answered")
	})

	answer := make(chan string, 1)
	go func() { answer <- tryCreate(t, c, configMap("try-slow"), "{}") }()
	testcluster.Eventually(t, "the request to arrive", func() bool { return exists(reached) })
	op.Signal(syscall.SIGTERM)
	time.Sleep(11 * time.Second) // longer than an operator with no request in flight stays
	expectAllIn(t, tryCreate(t, c, configMap("try-quick"), "{}"), "answered")
	programs.WriteFile(t, allow, "")
	expectAllIn(t, <-answer, "answered")
	expectEqual(t, op.AwaitExit(), "0")
	c.Expect(lot("try-slow"), "spec.a", largeInteger)
}

func TestHooksetOperatorElectsNoLeaderIfAWebhookReadsSnapshots(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	gate := programs.Hook(t, programs.Gate)
	manifests := runHookctl(t, "manifests", gate, "--kubeconfig="+c.AdminKubeconfig, "--operator="+testoperator.Hookset, "--crds", "--image=gate", "--namespace=hookset")
	expectAllIn(t, manifests.Stderr, "there is no leader election")
	c.Apply(manifests.OK(t))
	c.AwaitKind(gadget("v1", ""))
	c.Expect(testoperator.Deployment, "spec.strategy.type", "Recreate")
	testcluster.Eventually(t, "the roles to take effect", func() bool {
		return !strings.Contains(runHookctl(t, "doctor", gate, "--kubeconfig="+c.AdminKubeconfig, "--as=hookset/hookset").Stdout, "may not")
	})
	op := testoperator.Pod(t, c, testoperator.Deployment, gate).WithElection().StartWebhooks(c, testoperator.Deployment)
	testcluster.Eventually(t, "a Gadget to be admitted", func() bool { return tryCreate(t, c, gadget("v1beta1", "a"), "spec: {size: 3}") == "" })
	c.Await(gadget("v1", "a"), "metadata.labels.size", c.Get(gadget("v1", "a")).Get("spec.shape.width").Raw)

	// The webhooks answer for a while after the hooks have stopped, and still need current snapshots.
	op.Signal(syscall.SIGTERM)
	op.AwaitLog(`"msg":"stopping"`)
	for _, name := range []string{"first", "second"} {
		c.Create(configMap(name), `metadata: {labels: {reserved: ""}}`)
		testcluster.Eventually(t, "the name to be reserved", func() bool {
			return strings.HasSuffix(tryCreate(t, c, gadget("v1", name), "spec: {}", metav1.DryRunAll), "the name is reserved")
		})
	}
	op.Kill()

	expectEqual(t, op.With("HOOKSET_LEADER_ELECT=true").Start().AwaitExit(), "1")
	op.AwaitLog("--leader-elect cannot be used with gate: its webhook reads snapshots")
}

func TestHooksetOperatorWithOnlyWebhooksNeedsNoLease(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	in := newInstallation(t, c)
	webhook := in.hooks[1]
	in.run(`hookctl manifests "$1" | kubectl apply --filename -`, webhook)
	c.Expect(testoperator.Deployment, "spec.strategy.rollingUpdate.maxUnavailable", "0")
	op := testoperator.Pod(t, c, testoperator.Deployment, webhook).WithElection().StartWebhooks(c, testoperator.Deployment)
	in.awaitPodVerdict("from registry.example.com/")
	c.Restart(func() {
		time.Sleep(13 * time.Second) // longer than a leader goes on without renewing
		if !op.IsReady() {
			t.Errorf("the pod is not ready while the API server is down; its log:\n%s", op.Log())
		}
	})
	in.awaitPodVerdict("from registry.example.com/")
	expectEqual(t, in.run("kubectl get leases,roles --namespace hookset --output 'jsonpath={.items[*].kind} {.items[*].rules[*].resourceNames}'"), `Role ["hookset-status"]`)
}
