package e2e

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// olderStatus is that of the contract v1beta1.
const olderStatus = `{"externalManagedControlPlane":true,"initialized":true,"ready":true}`

// controlPlaneSchema has the fields of the contract v1beta1, and more.
func controlPlaneSchema(more string) string {
	return `{type: object, properties: {spec: {type: object}, status: {type: object, properties: {
    initialized: {type: boolean}, ready: {type: boolean}, externalManagedControlPlane: {type: boolean}, ` + more + `}}}}`
}

func TestControlPlaneStatusIsRepairedAndPruningCausesNoLoop(t *testing.T) {
	c := start(t)
	c.DefineKind(controlPlane, controlPlaneSchema("version: {type: string}"))
	c.Create(testcluster.Namespace(controlPlane.Namespace), "{}")
	c.Create(controlPlane, "spec: {}")
	op := testoperator.Shell(t, c, []string{controlPlanes}, eventsOnly, "HOOKSET_CONTROL_PLANE_CONTRACT=v1beta2").Start()
	c.Await(controlPlane, "status", olderStatus)
	op.AwaitRuns(controlPlanes, 2)

	c.Patch(controlPlane, `status: {ready: false, initialized: null, version: v1.34.3}`, "status")
	c.Await(controlPlane, "status", strings.TrimSuffix(olderStatus, "}")+`,"version":"v1.34.3"}`)

	// The CRD prunes the v1beta2 field, so the hook has a patch to hold in every run.
	op.Race(controlPlanes,
		func() { c.Patch(controlPlane, `status: {ready: false}`, "status") },
		func() { c.Patch(controlPlane, `status: {version: v1.34.4}`, "status") })
	op.AwaitLog(lostRace)
	c.Await(controlPlane, "status", strings.TrimSuffix(olderStatus, "}")+`,"version":"v1.34.4"}`)

	op.Race(controlPlanes,
		func() { c.Patch(controlPlane, `status: {ready: false}`, "status") },
		func() { c.Delete(controlPlane) })
	// One run at the start, and at most one for each of the eight changes to the object.
	if runs := len(op.Runs(controlPlanes)); runs > 9 {
		t.Errorf("%d runs: the hook loops", runs)
	}
	op.ExpectNoErrors(lostRace)
}

func TestBothContractsAreServedAsFarAsTheCRDKeepsTheirFields(t *testing.T) {
	c := start(t)
	crd := hook.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "deckhousecontrolplanes.infrastructure.cluster.x-k8s.io"}
	c.DefineKind(controlPlane, controlPlaneSchema(""))
	c.Create(testcluster.Namespace(controlPlane.Namespace), "{}")
	c.Create(controlPlane, "spec: {}")
	c.AddWorker()
	op := testoperator.Shell(t, c, []string{controlPlanes}, eventsOnly, "HOOKSET_RETRY=* * * * * *").Start()
	doctor := func() string {
		return hookctl(t, "doctor", []string{controlPlanes}, "--kubeconfig="+c.AdminKubeconfig).Stdout
	}
	problems := func(reason, count string) {
		op.AwaitMetric(`hookset_control_plane_crd_problems{hook="cluster-api-control-plane",reason="` + reason + `"} ` + count)
	}
	c.Await(controlPlane, "status", olderStatus)
	problems("unlabelled", "1")
	expectAllIn(t, doctor(), "FAIL  CustomResourceDefinition "+crd.Name+": the CRD has the label of neither contract")

	c.Patch(crd, "metadata: {labels: {cluster.x-k8s.io/v1beta1: v1alpha1}}")
	problems("unlabelled", "0")
	problems("pruned", "0")
	expectAllIn(t, doctor(), "0 problems")
	expectNoMoreRequests(t, c, op, controlPlanes)
	op.AwaitMetric(`hookset_pending_operations{hook="cluster-api-control-plane"} 0`)

	c.Patch(crd, "metadata: {labels: {cluster.x-k8s.io/v1beta2: v1alpha1}}")
	problems("pruned", "1")
	expectAllIn(t, doctor(), "lacks the field status.initialization.controlPlaneInitialized")

	const newerField = "status.initialization.controlPlaneInitialized"
	c.RedefineKind(controlPlane, controlPlaneSchema("initialization: {type: object, properties: {controlPlaneInitialized: {type: boolean}}}"))
	c.Await(controlPlane, newerField, "true")
	op.AwaitRest(controlPlanes)
	problems("pruned", "0")

	// The API server is the judge of which schemas keep the field. An open watch keeps its old schema, so the operator starts anew.
	for _, test := range []struct{ initialization, stored string }{
		{"{type: object, properties: {other: {type: boolean}}}", ""},
		{"{type: object, additionalProperties: {type: boolean}}", "true"},
		{"{type: object}", ""},
		{testcluster.AnySchema, "true"},
	} {
		op.Kill()
		c.RedefineKind(controlPlane, controlPlaneSchema("initialization: "+test.initialization))
		testcluster.Eventually(t, "the schema to take effect", func() bool {
			c.Patch(controlPlane, "status: {initialization: {controlPlaneInitialized: true}}", "status")
			return c.Get(controlPlane).Get(newerField).Raw == test.stored
		})
		c.Patch(controlPlane, "status: null", "status")
		op.Start()
		c.Await(controlPlane, "status.ready", "true")
		c.Expect(controlPlane, newerField, test.stored)
		op.AwaitRest(controlPlanes)
	}
}
