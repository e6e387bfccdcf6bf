package e2e

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// This repeats the races and faults that other tests meet under the stock operator.
// HOOKSET_TEST_OPERATOR=hookset-operator repeats all tests.
func TestUnderHooksetOperator(t *testing.T) {
	repeatUnder(t, testoperator.Hookset,
		TestFourHooksConvergeAndThenRest, TestProviderIDIsNeverWrittenFromAStaleView, TestCSITaintInAnyOrderOfEvents,
		TestNodeThatLeavesTheSelectorIsLeftAlone, TestGuardCoversFieldSelectors, TestGuardedWritesToSubresources,
		TestFaultOperatorKilledMidBatch, TestFaultAPIServerRestarted, TestFaultTwoOperators, TestFaultAnotherWriterOfTaints,
		TestFaultNodesDeletedAndCreatedAgain, TestRefusedNodeStopsNothingElse, TestStaleDecisionsAboutChildren, TestSeedFollowsItsMaster)
}

func TestUnderTheOldestOperator(t *testing.T) {
	repeatUnder(t, testoperator.Oldest,
		TestFourHooksConvergeAndThenRest, TestProviderIDIsNeverWrittenFromAStaleView, TestRefusedNodeStopsNothingElse,
		TestStaleDecisionsAboutChildren, TestFailOpenHoldsUnderTheOperator)
}

func repeatUnder(t *testing.T, build string, tests ...func(*testing.T)) {
	t.Parallel()
	testoperator.Use(t, build)
	for _, test := range tests {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
		t.Run(name, test)
	}
}

// The stock operator starts these hooks in the order of their names, and would never get past the first.
func TestHooksetOperatorWaitsForACRDOrANamespaceInOneHookOnly(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	hooks := []string{controlPlanes, removeCSITaints, seedSync, setProviderID}
	seedNamespace := testcluster.Namespace("kubermatic")
	seeds.Prepare(c)
	c.Create(testcluster.Namespace(controlPlane.Namespace), "{}")
	op := testoperator.Shell(t, c, hooks, eventsOnly)
	// What the namespace controller would do.
	c.Delete(seedNamespace)
	c.Kubectl("", "delete", "role,rolebinding", "--all", "--namespace=kubermatic").OK(t)
	c.Kubectl(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"kubermatic"}}`, "replace", "--raw=/api/v1/namespaces/kubermatic/finalize", "--filename=-").OK(t)
	c.AwaitGone(seedNamespace)

	join(c, "first")
	op.Start()
	awaitServed(c, "first")
	op.AwaitLog("Possibly CRD is not created")
	op.AwaitLog(`in the namespace \"kubermatic\"`)
	join(c, "second")
	awaitServed(c, "second")
	expectEqual(t, len(op.Runs(controlPlanes))+len(op.Runs(seedSync)), "0")
	// The alerts must see both hooks that wait, each with its watches and its schedules.
	expectCounted(t, op, "shell_operator_hook_enable_kubernetes_bindings_errors_total", true)
	testcluster.Eventually(t, "the length of main", func() bool {
		return strings.Contains(op.Fetch("/metrics"), `shell_operator_tasks_queue_length{queue="main"} 4`+"\n")
	})

	c.DefineKind(controlPlane, testcluster.AnySchema)
	c.Create(controlPlane, "spec: {}")
	c.Create(seedNamespace, "{}")
	testoperator.Install(t, c, hooks, eventsOnly)
	c.Await(controlPlane, "status", readyStatus)
	// seed-sync skips its Synchronization, so a Seed in the first list would wait for a retry, which is off here.
	op.AwaitLog(`enabled successfully","count":3,"hook":"seed-sync"`)
	seeds.Add(c, "a", "")
	op.AwaitRuns(seedSync, 1)
}

func TestHooksetOperatorWaitsForASlowWebhookInOneHookOnly(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	join(c, "slow")
	join(c, "other")
	var held atomic.Int32
	released := make(chan struct{})
	c.HoldUpdates(node("slow"), func(ctx context.Context, request gjson.Result) {
		if request.Get("object."+taintKeys).Raw != request.Get("oldObject."+taintKeys).Raw {
			held.Add(1)
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
	})
	op := testoperator.Shell(t, c, []string{removeCSITaints, setProviderID}, eventsOnly, quickRetry, "OBJECT_PATCHER_KUBE_CLIENT_TIMEOUT=5m").Start()
	testcluster.Eventually(t, "the write to be held", func() bool { return held.Load() > 0 })
	c.Await(node("slow"), providerID, "static://")
	awaitServed(c, "other")
	c.Create(node("later"), "{}")
	c.Await(node("later"), providerID, "static://")
	c.Expect(node("slow"), taintKeys, list(csiKey, notReadyKey))
	expectEqual(t, len(op.Runs(removeCSITaints)), "1")

	close(released)
	awaitServed(c, "slow")
}

func TestHooksetOperatorKeepsTheOrderOfHooksThatMayNotFail(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	order, allow := tempFile(t, ""), t.TempDir()+"/allow"
	const watch = "kubernetes: [{apiVersion: v1, kind: Node, allowFailure: %t}]"
	note := func(name string) string { return "echo " + name + " >>" + order }
	op := testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{
		"1-free":    bashHook(t, fmt.Sprintf(watch, true), note("free")),
		"2-first":   bashHook(t, fmt.Sprintf(watch, false), "until [[ -e "+allow+" ]]; do sleep 0.1; done; "+note("first")),
		"3-second":  bashHook(t, fmt.Sprintf(watch, false), note("second")),
		"4-prepare": bashHook(t, "onStartup: 1", "sleep 1; "+note("prepare")),
	}).Start()
	await := func(want string) {
		testcluster.Eventually(t, "the runs "+want, func() bool { return strings.Join(strings.Fields(programs.ReadFile(t, order)), " ") == want })
	}
	await("prepare free")
	programs.WriteFile(t, allow, "")
	await("prepare free first second")
	op.ExpectNoErrors()
}

func TestHooksetOperatorInTheTools(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	c.AddWorker()
	args := append(hookPaths(t, programs.NodeManagerHooks), "--state="+programs.Root("cmd/hookctl/demo.yaml"))
	forReal := runHookctl(t, append([]string{"run", "--real", "--operator=" + testoperator.Hookset}, args...)...)
	expectEqual(t, forReal.OK(t), runHookctl(t, append([]string{"run"}, args...)...).OK(t))

	p := newProject(t, c)
	p.run(`hookctl chart "$1" --operator hookset-operator --image i --out chart; helm lint --strict chart
helm install hooks ./chart --namespace hooks --create-namespace --set settings.HOOKSET_PARALLEL_WRITES=3`, programs.Hook(t, setProviderID))
	deployment := deploymentRef("hooks", "hooks")
	const update = "spec.strategy.[type,rollingUpdate.maxSurge,rollingUpdate.maxUnavailable]"
	c.Expect(deployment, update, `["RollingUpdate",1,0]`)
	c.Expect(deployment, containers+".0.[command,startupProbe.httpGet.path,livenessProbe.httpGet.path,readinessProbe.httpGet.path]", `[["/hookset-operator","start"],"/healthz","/healthz","/readyz"]`)
	expectEqual(t, variable(c.Get(deployment), "HOOKSET_LEASE")+variable(c.Get(deployment), "HOOKSET_PARALLEL_WRITES"), "hooks3")
	expectAllIn(t, p.try("helm upgrade hooks ./chart --namespace hooks --set settings.HOOKSET_LEADER_ELECT=false").Stderr, "HOOKSET_LEADER_ELECT is fixed")

	// doctor finds out which operator is installed.
	doctor := func() programs.Result {
		return p.try(`hookctl doctor "$1" --as hooks/hooks`, programs.Hook(t, setProviderID))
	}
	testcluster.Eventually(t, "the roles to take effect", func() bool { return doctor().Exit == 0 })
	expectAllIn(t, doctor().Stdout, "ok    may get, update leases.coordination.k8s.io hooks in hooks", "ok    may create, patch events in default")
	p.run("kubectl delete rolebinding hooks:hooks --namespace hooks")
	testcluster.Eventually(t, "doctor to miss the Lease", func() bool { return strings.Contains(doctor().Stdout, "FAIL  may not get, update leases") })

	p.run("helm upgrade hooks ./chart --namespace hooks --set hostNetwork=true")
	c.Expect(deployment, update, `["RollingUpdate",0,1]`)
	p.run("hookctl chart --operator shell-operator --out chart; helm upgrade hooks ./chart --namespace hooks --reset-values")
	c.Expect(deployment, "spec.[strategy.type,template.spec.containers.0.command]", `["Recreate"]`)
}
