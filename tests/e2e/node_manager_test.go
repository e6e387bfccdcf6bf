package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const readyStatus = `{"externalManagedControlPlane":true,"initialization":{"controlPlaneInitialized":true},"initialized":true,"ready":true}`

// lostRace is the API server's refusal of a patch from an old snapshot. Any run of cluster-api-control-plane may
// have one, even from before its own last patch, so every test in which that hook writes must allow for it.
const lostRace = `Operation cannot be fulfilled on deckhousecontrolplanes.infrastructure.cluster.x-k8s.io \"main\": the object has been modified`

func TestFourHooksConvergeAndThenRest(t *testing.T) {
	c := start(t)
	populate(c)
	op := testoperator.Shell(t, c, programs.NodeManagerHooks, everySecond, quickRetry).Start()

	c.Await(node("metal"), providerID, "static://")
	c.Await(node("metal"), "spec.taints",
		`[{"effect":"NoExecute","key":"dedicated","value":"db"},{"effect":"NoSchedule","key":"`+notReadyKey+`"}]`)
	c.Await(controlPlane, "status", readyStatus)
	c.Await(valuesSecret, `data.values\.yaml`, valuesOf(cloudValue))
	op.AwaitMetric(`hookset_csi_nodes_waiting{hook="remove-csi-taints"} 1`)

	op.AwaitOwnMetric("shell_operator_tasks_queue_length") // in the manual's alerts

	expectNoMoreRequests(t, c, op, programs.NodeManagerHooks...)
	c.Expect(node("ephemeral"), providerID, "")
	c.Expect(node("ephemeral"), taintKeys, list(csiKey, notReadyKey))
	c.Expect(node("joining"), providerID, "")
	c.Expect(node("cloud"), providerID, "openstack:///42")
	op.ExpectNoErrors(lostRace)
	expectNoneIn(t, op.Log(), cloudPassword)
}

func TestDryRunWritesNothing(t *testing.T) {
	c := start(t)
	populate(c)
	op := testoperator.Shell(t, c, programs.NodeManagerHooks, everySecond, "HOOKSET_DRY_RUN=true").Start()
	for _, name := range programs.NodeManagerHooks {
		op.NextOperations(name)
	}
	if writes := c.Writes(); len(writes) > 0 {
		t.Errorf("a dry run wrote %v", writes)
	}
	for _, object := range []string{"Node metal", controlPlane.String(), valuesSecret.String()} {
		if !strings.Contains(op.Log(), object) {
			t.Errorf("the log does not name %s", object)
		}
	}
	expectNoneIn(t, op.Log(), cloudPassword)
}

func TestDisabledHookNeedsNoCRD(t *testing.T) {
	c := start(t)
	c.Create(node("metal"), "{}")
	op := testoperator.Shell(t, c, []string{controlPlanes, setProviderID}, "HOOKSET_DISABLE="+controlPlanes).Start()
	c.Await(node("metal"), providerID, "static://")
	op.ExpectNoErrors()
}

func TestNodesOfMachineManagersGetNoProviderID(t *testing.T) {
	c := start(t)
	marked := map[string]string{
		"cloud-static": `metadata: {labels: {node.deckhouse.io/type: CloudStatic}}`,
		"cluster-api":  `spec: {taints: [{key: node.cluster.x-k8s.io/uninitialized, effect: NoSchedule}]}`,
		"karpenter":    `spec: {taints: [{key: karpenter.sh/unregistered, effect: NoExecute}]}`,
		"metal3":       `metadata: {labels: {metal3.io/uuid: "1"}}`,
		"openshift":    `metadata: {annotations: {machine.openshift.io/machine: a/b}}`,
	}
	for name, mark := range marked {
		c.Create(node(name), mark)
	}
	c.Create(node("plain"), "{}")
	op := testoperator.Shell(t, c, []string{setProviderID}, everySecond).Start()
	c.Await(node("plain"), providerID, "static://")
	op.AwaitRest(setProviderID)
	op.Race(setProviderID,
		func() { c.Create(node("marked-later"), "{}") },
		func() { c.Patch(node("marked-later"), `metadata: {annotations: {cluster.x-k8s.io/machine: m}}`) })
	op.AwaitRest(setProviderID)
	c.Expect(node("marked-later"), providerID, "")
	for name := range marked {
		c.Expect(node(name), providerID, "")
	}

	op.Kill()
	op.With("HOOKSET_PROVIDER_ID_SELECTOR=metal3.io/uuid").Start()
	c.Await(node("metal3"), providerID, "static://")
	op.ExpectNoErrors()
}

func TestCSITaintStaysUntilTheKubeletListsADriver(t *testing.T) {
	c := start(t)
	uid := c.Create(node("a"), `spec: {taints: [`+csiTaint+`]}`)
	c.Create(csiNode("a"), `{metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: "`+uid+`"}]}, spec: {drivers: null}}`)
	op := testoperator.Shell(t, c, []string{removeCSITaints}, eventsOnly).Start()
	op.AwaitMetric(`hookset_csi_nodes_waiting{hook="remove-csi-taints"} 1`)
	c.Expect(node("a"), taintKeys, list(csiKey, notReadyKey))
	c.Patch(csiNode("a"), ownedCSINode("a", uid))
	c.Await(node("a"), taintKeys, list(notReadyKey))
	op.ExpectNoErrors()
}

func TestProviderIDIsNeverWrittenFromAStaleView(t *testing.T) {
	c := start(t)
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly).Start()
	op.AwaitRuns(setProviderID, 1)
	race := func(name string, between func()) {
		op.Race(setProviderID, func() { c.Create(node(name), "{}") }, between)
	}

	race("gets-id", func() { c.Patch(node("gets-id"), `spec: {providerID: "aws:///i-1"}`) })
	c.Expect(node("gets-id"), providerID, "aws:///i-1")

	race("deleted", func() { c.Delete(node("deleted")) })
	c.Expect(node("deleted"), "kind", "")

	race("relabelled", func() {
		c.Patch(node("relabelled"), `metadata: {labels: {node.deckhouse.io/type: CloudEphemeral}}`)
	})
	c.Expect(node("relabelled"), providerID, "")

	race("replaced", func() {
		c.Delete(node("replaced"))
		c.Create(node("replaced"), `spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, effect: NoSchedule}]}`)
	})
	c.Expect(node("replaced"), providerID, "")
	for _, write := range c.Writes() {
		// hookset-operator tries its cached copy first, and the server must refuse that as out of date.
		isStaleCopy := testoperator.Under(t) == testoperator.Hookset && (write.Code == http.StatusConflict || write.Code == http.StatusNotFound)
		if !isStaleCopy {
			t.Errorf("a stale decision led to %v", write)
		}
	}

	// The stale write is dropped for its uid alone, and the new Node's own run sets the ID.
	race("twin", func() {
		c.Delete(node("twin"))
		c.Create(node("twin"), "{}")
	})
	c.Await(node("twin"), providerID, "static://")
	op.ExpectNoErrors()
}

func TestCSITaintInAnyOrderOfEvents(t *testing.T) {
	c := start(t)
	op := testoperator.Shell(t, c, []string{removeCSITaints}, eventsOnly).Start()
	op.AwaitRuns(removeCSITaints, 1)
	tainted := `spec: {taints: [` + csiTaint + `]}`

	c.Create(csiNode("late"), `spec: {drivers: []}`)
	op.AwaitRuns(removeCSITaints, 2)
	c.Create(node("late"), tainted)
	c.Await(node("late"), taintKeys, list(notReadyKey))
	op.AwaitLog("HOOKSET_CSI_DRIVERS")

	c.Patch(node("late"), `spec: {taints: [{key: first, effect: NoSchedule}, `+csiTaint+`, {key: `+csiKey+`, effect: NoExecute}]}`)
	c.Await(node("late"), taintKeys, list("first"))

	uid := c.Create(node("early"), tainted)
	op.AwaitMetric(`hookset_csi_nodes_waiting{hook="remove-csi-taints"} 1`)
	op.Race(removeCSITaints,
		func() { c.Create(csiNode("early"), ownedCSINode("early", uid)) },
		func() {
			c.Patch(node("early"), `spec: {taints: [{key: foreign, value: x, effect: NoSchedule}, `+csiTaint+`]}`)
		})
	c.Await(node("early"), "spec.taints", `[{"effect":"NoSchedule","key":"foreign","value":"x"}]`)
	op.AwaitMetric(`hookset_csi_nodes_waiting{hook="remove-csi-taints"} 0`)

	// The replacement looks the same but for its uid, and the CSINode still belongs to the old Node.
	op.Race(removeCSITaints,
		func() {
			c.Patch(node("early"), `spec: {taints: [`+csiTaint+`, {key: `+notReadyKey+`, effect: NoSchedule}]}`)
		},
		func() {
			c.Delete(node("early"))
			c.Create(node("early"), tainted)
		})
	op.AwaitMetric(`hookset_csi_nodes_waiting{hook="remove-csi-taints"} 1`)
	c.Expect(node("early"), taintKeys, list(csiKey, notReadyKey))
	op.ExpectNoErrors()
}

func TestAddonOperatorRendersTheValue(t *testing.T) {
	c := start(t)
	populate(c)
	op := testoperator.Addon(t, c, []string{discoverCloud, removeCSITaints}, eventsOnly).Start()
	c.Await(testoperator.Rendered, "data.provider", base64Of(cloudValue))
	c.Await(node("metal"), taintKeys, list("dedicated", notReadyKey))

	c.Patch(cloudSecret, `{data: {openstack: null, zones: null}, stringData: {type: aws}}`)
	c.Await(testoperator.Rendered, "data.provider", base64Of(`{"type":"aws"}`))

	c.Delete(cloudSecret)
	c.Await(testoperator.Rendered, "data.provider", base64Of(`"none"`))

	c.Create(cloudSecret, "{}")
	c.Await(testoperator.Rendered, "data.provider", base64Of(`{}`))

	c.Expect(valuesSecret, "data", "")
	op.ExpectNoErrors()
	if strings.Contains(op.Log(), "get batch hook config") {
		t.Error("addon-operator took a hook for a batch hook")
	}
	expectNoneIn(t, op.Log(), cloudPassword)
}
