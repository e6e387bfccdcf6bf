package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

var (
	gateway = hook.Ref{APIVersion: "example.com/v1", Kind: "Gateway", Namespace: "default", Name: "a"}
	mouse   = hook.Ref{APIVersion: "example.com/v1", Kind: "Mouse", Namespace: "default", Name: "a"}
)

func TestNodeThatLeavesTheSelectorIsLeftAlone(t *testing.T) {
	c := start(t)
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly, "HOOKSET_NODE_SELECTOR=pool=metal,!spot").Start()
	op.AwaitRuns(setProviderID, 1)
	const metal = `metadata: {labels: {pool: metal}}`
	for name, labels := range map[string]string{"moved": `{pool: aws}`, "unlabelled": `null`, "spot": `{spot: ""}`} {
		op.Race(setProviderID, func() { c.Create(node(name), metal) }, func() { c.Patch(node(name), `metadata: {labels: `+labels+`}`) })
		c.Expect(node(name), providerID, "")
	}
	c.Create(node("stays"), metal)
	c.Await(node("stays"), providerID, "static://")
	op.ExpectNoErrors()
}

func TestPausedControlPlaneIsLeftAlone(t *testing.T) {
	c := start(t)
	populate(c)
	pause := func(value string) {
		c.Patch(controlPlane, `metadata: {annotations: {cluster.x-k8s.io/paused: `+value+`}}`)
	}
	pause(`""`)
	op := testoperator.Shell(t, c, []string{controlPlanes}, eventsOnly).Start()
	op.AwaitMetric(pending(controlPlanes, "0"))

	op.Race(controlPlanes, func() { pause("null") }, func() { pause(`"true"`) })
	c.Expect(controlPlane, "status", "")

	pause("null")
	c.Await(controlPlane, "status", readyStatus)
}

func startSample(t *testing.T) (*testcluster.Cluster, *testoperator.Operator) {
	t.Helper()
	c := start(t)
	c.DefineKind(gateway, testcluster.AnySchema)
	c.DefineKind(mouse, testcluster.AnySchema)
	op := testoperator.Shell(t, c, []string{programs.Sample}, eventsOnly).Start()
	op.AwaitRuns(programs.Sample, 1)
	return c, op
}

func TestGuardCoversFieldSelectors(t *testing.T) {
	c, op := startSample(t)
	const mark = "metadata.labels.marked"
	job := func(name string) hook.Ref {
		return hook.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: "default", Name: name}
	}
	const jobSpec = `spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}`

	op.Race(programs.Sample, func() { c.Create(node("cordoned"), "{}") }, func() { c.Patch(node("cordoned"), `spec: {unschedulable: true}`) })
	c.Expect(node("cordoned"), mark, "")
	op.Race(programs.Sample, func() { c.Create(job("done"), jobSpec) }, func() { c.Patch(job("done"), `status: {succeeded: 1}`, "status") })
	c.Expect(job("done"), mark, "")

	c.Create(node("open"), "{}")
	c.Create(job("new"), jobSpec)
	c.Await(node("open"), mark, "yes")
	c.Await(job("new"), mark, "yes")
	op.ExpectNoErrors()
}

func TestGuardedWritesToSubresources(t *testing.T) {
	c, op := startSample(t)
	// The generated RBAC must have the right plural of each.
	for _, ref := range []hook.Ref{gateway, mouse} {
		c.Create(ref, "spec: {count: 9007199254740991}")
		c.Await(ref, "[status.ready,spec.count]", "[true,9007199254740991]")
	}

	_, key, err := ed25519.GenerateKey(rand.Reader)
	programs.Must(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	programs.Must(t, err)
	spec := `spec: {signerName: example.com/a, usages: [client auth], request: ` +
		base64Of(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))) + `}`
	request := func(name string) hook.Ref {
		return hook.Ref{APIVersion: "certificates.k8s.io/v1", Kind: "CertificateSigningRequest", Name: name}
	}
	const verdicts = "status.conditions.#.type"
	op.Race(programs.Sample,
		func() { c.Create(request("denied"), spec) },
		func() {
			c.Patch(request("denied"), `status: {conditions: [{type: Denied, status: "True"}]}`, "approval")
		})
	c.Expect(request("denied"), verdicts, list("Denied"))
	c.Create(request("approved"), spec)
	c.Await(request("approved"), verdicts, list("Approved"))
	op.ExpectNoErrors()
}
