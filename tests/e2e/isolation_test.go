package e2e

import (
	"regexp"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func pending(hook, count string) string {
	return `hookset_pending_operations{hook="` + hook + `"} ` + count
}

func join(c *testcluster.Cluster, name string) {
	uid := c.Create(node(name), `spec: {taints: [`+csiTaint+`]}`)
	c.Create(csiNode(name), ownedCSINode(name, uid))
}

func awaitServed(c *testcluster.Cluster, name string) {
	c.Await(node(name), "[spec.providerID,spec.taints.#.key]", `["static://",`+list(notReadyKey)+`]`)
}

func awaitWorkOfFour(c *testcluster.Cluster) {
	c.Await(node("metal"), "[spec.providerID,spec.taints.#.key]", `["static://",`+list("dedicated", notReadyKey)+`]`)
	c.Await(controlPlane, "status", readyStatus)
}

// expectCounted checks a metric of the manual's alerts.
func expectCounted(t *testing.T, op *testoperator.Operator, metric string, want bool) {
	t.Helper()
	page := op.Fetch("/metrics")
	expectAllIn(t, page, metric+"{")
	if counted := regexp.MustCompile(`(?m)^` + metric + `\{.*\} [1-9]`).MatchString(page); counted != want {
		t.Errorf("%s is above zero: %v", metric, counted)
	}
}

func TestRefusedNodeStopsNothingElse(t *testing.T) {
	c := start(t)
	populate(c)
	join(c, "frozen")
	thaw := c.Freeze(node("frozen"))
	op := testoperator.Shell(t, c, programs.NodeManagerHooks, eventsOnly, testoperator.DefaultRetry).Start()
	awaitWorkOfFour(c)
	c.Await(valuesSecret, `data.values\.yaml`, valuesOf(cloudValue))

	// Every run of both Node hooks fails, and the gauges still follow the cluster.
	join(c, "later")
	c.Create(node("waiting"), `spec: {taints: [`+csiTaint+`]}`)
	awaitServed(c, "later")
	op.AwaitMetric(`hookset_csi_nodes_waiting{hook="remove-csi-taints"} 2`)
	op.AwaitMetric(pending(removeCSITaints, "1"))
	op.AwaitMetric(pending(setProviderID, "1"))
	op.AwaitMetric(pending(discoverCloud, "0"))
	op.AwaitMetric(pending(controlPlanes, "0"))
	expectCounted(t, op, "shell_operator_hook_run_allowed_errors_total", true)
	expectCounted(t, op, "shell_operator_hook_run_errors_total", false) // such a run would have held its queue

	thaw()
	awaitServed(c, "frozen")
	op.AwaitMetric(pending(removeCSITaints, "0"))
	op.AwaitMetric(pending(setProviderID, "0"))
}

func TestRefusedNodeDoesNotStopAHelmRelease(t *testing.T) {
	c := start(t)
	populate(c)
	join(c, "frozen")
	thaw := c.Freeze(node("frozen"))
	op := testoperator.Addon(t, c, programs.NodeManagerHooks, eventsOnly, quickRetry).Start()
	c.Await(testoperator.Rendered, "data.provider", base64Of(cloudValue))
	awaitWorkOfFour(c)

	join(c, "later")
	awaitServed(c, "later")
	c.Delete(cloudSecret)
	c.Await(testoperator.Rendered, "data.provider", base64Of(`"none"`))
	gauge := regexp.MustCompile(`(?m)^hookset_pending_operations\{hook=".*remove-csi-taints.*\} 1$`)
	testcluster.Eventually(t, "the gauge of pending operations", func() bool { return gauge.MatchString(op.Fetch("/metrics/hooks")) })
	expectCounted(t, op, "addon_operator_module_hook_allowed_errors_total", true)
	expectCounted(t, op, "addon_operator_module_hook_errors_total", false)
	op.AwaitOwnMetric("addon_operator_tasks_queue_length")

	thaw()
	awaitServed(c, "frozen")
}

func TestValuesNamespaceMayBeMissingOrTerminating(t *testing.T) {
	c := start(t)
	populate(c)
	namespace, target := testcluster.Namespace("flux"), testcluster.Secret("flux", "values")
	hooks := []string{discoverCloud, removeCSITaints, setProviderID}
	settings := []string{eventsOnly, quickRetry, "HOOKSET_CLOUD_PROVIDER_VALUES_SECRET=flux/values"}
	c.Create(namespace, "{}")
	op := testoperator.Shell(t, c, hooks, settings...)
	serve := func(name string) {
		join(c, name)
		op.Start()
		awaitServed(c, name)
		c.Expect(target, "kind", "")
	}

	c.Delete(namespace)
	c.Delete(target) // as the namespace controller would
	serve("while-terminating")
	op.AwaitLog("secrets is forbidden")
	op.Kill()

	// What the namespace controller would do.
	c.Kubectl("", "delete", "role,rolebinding", "--all", "--namespace=flux").OK(t)
	c.Kubectl(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"flux"}}`, "replace", "--raw=/api/v1/namespaces/flux/finalize", "--filename=-").OK(t)
	c.AwaitGone(namespace)
	serve("while-missing")

	c.Create(namespace, "{}")
	testoperator.Install(t, c, hooks, settings...)
	c.Await(target, `data.values\.yaml`, valuesOf(cloudValue))
}
