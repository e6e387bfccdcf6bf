package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func inDefault(apiVersion, kind, name string) hook.Ref {
	return hook.Ref{APIVersion: apiVersion, Kind: kind, Namespace: "default", Name: name}
}

func bundle(name string) hook.Ref    { return inDefault("example.com/v1", "Bundle", name) }
func configMap(name string) hook.Ref { return inDefault("v1", "ConfigMap", name) }

func bundleOperator(t *testing.T, c *testcluster.Cluster, settings ...string) *testoperator.Operator {
	return testoperator.Shell(t, c, []string{programs.Bundle}, settings...)
}

// tenant names a cluster-scoped Bundle.
func tenant(name string) hook.Ref {
	return hook.Ref{APIVersion: "example.com/v1", Kind: "Bundle", Name: name}
}

// startTenants runs the bundle hook on cluster-scoped Bundles, with the right to grant any role.
func startTenants(t *testing.T) (*testcluster.Cluster, *testoperator.Operator) {
	c := start(t)
	c.DefineClusterKind(tenant(""), testcluster.AnySchema)
	c.Kubectl("", "create", "clusterrolebinding", "tenants", "--clusterrole=cluster-admin", "--serviceaccount="+testoperator.Name+":"+testoperator.Name).OK(t)
	return c, bundleOperator(t, c, everySecond).Start()
}

func eventReasons(c *testcluster.Cluster, name string) (reasons []string) {
	for _, event := range c.List(inDefault("v1", "Event", "")) {
		if event.Get("involvedObject.name").Str == name {
			reasons = append(reasons, event.Get("reason").Str)
		}
	}
	return slices.Sorted(slices.Values(reasons))
}

// The server fills in, respells or drops something in each of these children.
func TestUsualKindsOfChildrenComeToRest(t *testing.T) {
	c := start(t)
	c.DefineKind(bundle(""), testcluster.AnySchema)
	recordings := t.TempDir()
	op := bundleOperator(t, c, everySecond, "HOOKSET_RECORD_DIR="+recordings).Start()
	c.Create(bundle("all"), programs.ReadFile(t, filepath.Join("testdata", "children.yaml")))
	c.Await(bundle("all"), "status.conditions.0.message", "Deployment default/all waits for its controller")
	expectNoMoreRequests(t, c, op, programs.Bundle)

	c.Patch(bundle("all"), "spec: {password: "+cloudPassword+"}")
	secret := testcluster.Secret("default", "all")
	c.Await(secret, "data.password", base64Of(cloudPassword))
	c.Patch(secret, "stringData: {password: wrong, theirs: "+specSecret+"}")
	c.Await(secret, "data.[password,theirs]", list(base64Of(cloudPassword), base64Of(specSecret)))

	c.Patch(bundle("all"), "spec: {children: []}")
	c.AwaitGone(deploymentRef("default", "all"))
	c.AwaitGone(configMap("all"))
	op.NextOperations(programs.Bundle)
	op.Kill()
	expectNoneIn(t, op.Log()+c.Get(bundle("all")).Get("status").Raw+fmt.Sprint(c.List(inDefault("v1", "Event", ""))), cloudPassword, specSecret)
	expectCleanReplays(t, recordings, programs.Bundle)
}

func TestStaleDecisionsAboutChildren(t *testing.T) {
	c := start(t)
	c.DefineKind(bundle(""), testcluster.AnySchema)
	op := bundleOperator(t, c, everySecond).Start()
	child := configMap("a")
	want := func(children string) {
		c.Await(bundle("a"), "status.conditions.0.status", "True")
		c.Patch(bundle("a"), "spec: {children: ["+children+"]}")
	}
	replace := func() {
		c.Delete(child)
		c.Create(child, "data: {key: theirs}")
	}
	const ours = `{apiVersion: v1, kind: ConfigMap, data: {key: ours}}`
	c.Create(bundle("a"), "spec: {}")
	c.Await(bundle("a"), "status.conditions.0.status", "True")
	op.NextOperations(programs.Bundle)

	expectTheirsStays := func() {
		c.Await(bundle("a"), "status.conditions.0.reason", "NameTaken")
		c.Expect(child, "[data.key,metadata.ownerReferences]", `["theirs"]`)
		c.Delete(child)
		c.Await(bundle("a"), "status.conditions.0.status", "True")
		op.NextOperations(programs.Bundle)
	}
	op.Race(programs.Bundle, func() { want(ours) }, func() { c.Create(child, "data: {key: theirs}") })
	expectTheirsStays()
	op.Race(programs.Bundle, func() { c.Patch(child, "data: {key: wrong}") }, replace)
	expectTheirsStays()

	op.Race(programs.Bundle, func() { want("") }, replace)
	if testoperator.Under(t) == testoperator.Hookset {
		c.Expect(child, "data.key", "theirs")
		return
	}
	// This is the cost of the stock operator's delete, which has no precondition.
	c.AwaitGone(child)
}

func TestTwoReplicasNeedNoLeader(t *testing.T) {
	c := start(t)
	c.DefineKind(bundle(""), testcluster.AnySchema)
	replicas := []*testoperator.Operator{bundleOperator(t, c, everySecond).Start(), bundleOperator(t, c, everySecond).Start()}
	for _, op := range replicas {
		op.NextOperations(programs.Bundle)
	}
	names := []string{"a", "b", "c", "d", "e"}
	spec := func(value int) string {
		return fmt.Sprintf(`spec: {hold: true, children: [{apiVersion: v1, kind: ConfigMap, data: {key: "%d"}}]}`, value)
	}
	for _, name := range names {
		c.Create(bundle(name), "metadata: {finalizers: [example.com/theirs]}\n"+spec(1))
	}
	for generation := 1; generation <= 3; generation++ {
		for _, name := range names {
			c.Patch(bundle(name), spec(generation))
		}
		for _, name := range names {
			c.Await(bundle(name), readyCondition, fmt.Sprintf(`["True","Reconciled",%d]`, generation))
			c.Await(configMap(name), "data.key", fmt.Sprint(generation))
		}
	}
	for _, op := range slices.Concat(replicas, replicas) {
		op.NextOperations(programs.Bundle)
	}
	for _, op := range replicas {
		expectNoMoreRequests(t, c, op, programs.Bundle)
	}
	c.Expect(bundle("a"), "[metadata.finalizers,status.conditions.#]", `[["example.com/theirs","example.com/bundle"],1]`)
	expectEqual(t, eventReasons(c, "a"), "[Progressing Reconciled]")

	c.Delete(bundle("a"))
	c.Await(bundle("a"), "status.conditions.0.reason", "Deleting")
	c.Patch(bundle("a"), "spec: {hold: false}")
	c.Await(bundle("a"), "metadata.finalizers", list("example.com/theirs"))
}
