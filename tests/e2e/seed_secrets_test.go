package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const copyLabels = "labels: {" + managedBy + "}"

func TestASeedGetsOnlyItsOwnKeys(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	shared, home := testcluster.Secret(seeds.Namespace, "shared"), master.Kubeconfig("self", "system:masters")
	// The Seeds a, b and c are on one cluster, which c reaches at another address.
	own := fmt.Sprintf(`"a":%q,"b":%q,"c":%q`, base64Of(kubeconfig), base64Of(remote.Kubeconfig("b", "system:masters")),
		base64Of(seeds.Intercept(t, kubeconfig, func(*http.Request) {})))
	master.Kubectl(`{"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/basic-auth",
  "metadata": {"namespace": "kubermatic", "name": "shared", "annotations": {"note": "x", "kapp.k14s.io/original": "`+base64Of(home)+`"}},
  "data": {`+own+`, "home": "`+base64Of(home)+`", "password": "eA=="}}`, "apply", "--filename=-").OK(t)
	for _, key := range []string{"a", "b", "c", "home"} {
		master.Create(seed(key), `spec: {kubeconfig: {name: shared, fieldPath: `+key+`}}`)
	}
	// An earlier release has copied the Secret whole.
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	whole := master.Get(shared)
	remote.Create(shared, `{metadata: {`+copyLabels+`, annotations: `+whole.Get("metadata.annotations").Raw+`}, data: `+whole.Get("data").Raw+`}`)

	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	want := `[{` + own + `},{"note":"x"}]`
	for _, name := range []string{"a", "b", "c", "home"} {
		op.AwaitMetric(seedGauge("synced", name, "1"))
	}
	remote.Await(shared, "[data,metadata.annotations]", want)
	expectRest(t, op, master, remote)

	// A seed cannot get a credential by claiming to be its Seed.
	remote.Create(seed("home"), `{metadata: {`+copyLabels+`}, spec: {kubeconfig: {name: shared, fieldPath: home}}}`)
	remote.Delete(shared)
	remote.Await(shared, "[data,metadata.annotations]", want)

	master.Delete(seed("b"))
	remote.Await(shared, "data.@keys", list("a", "c"))
	master.Expect(shared, "data", whole.Get("data").Raw)
	op.ExpectNoErrors()
}

func TestTheCopyOfARenamedSecretIsDeleted(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	secret := seeds.Secret
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	remote.Create(secret("renamed-long-ago"), "metadata: {"+copyLabels+"}")
	remote.Create(secret("foreign"), "{}")
	seeds.Add(master, "a", kubeconfig)
	master.Create(seed("b"), "spec: {kubeconfig: {name: "+secret("a").Name+"}}")
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	remote.AwaitGone(secret("renamed-long-ago"))
	op.AwaitMetric(seedGauge("synced", "b", "1"))

	master.Create(secret("new"), "data: {kubeconfig: "+base64Of(kubeconfig)+"}")
	rename := "spec: {kubeconfig: {name: " + secret("new").Name + "}}"
	uid := remote.Get(secret("a")).Get("metadata.uid").Str
	master.Patch(seed("a"), rename)
	remote.Await(seed("a"), "spec.kubeconfig.name", secret("new").Name)

	// The old copy stays for as long as the copy of b names it.
	thaw := remote.Freeze(seed("b"))
	master.Patch(seed("b"), rename)
	awaitWarning(t, master, "b", "cannot update Seed b")
	op.NextOperations(seedSync)
	remote.Expect(secret("a"), "metadata.uid", uid)
	thaw()
	remote.AwaitGone(secret("a"))
	remote.Expect(secret("new"), "data.kubeconfig", base64Of(kubeconfig))
	remote.Expect(secret("foreign"), "kind", "Secret")
	master.Expect(secret("a"), "kind", "Secret")
	expectRest(t, op, master, remote)
}

// The manual of earlier releases gave no right to list Secrets.
func TestARenamedSecretIsFoundWithoutAList(t *testing.T) {
	master, remote, _ := startMasterAndSeed(t)
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	newProject(t, remote).run(`
kubectl create clusterrole secrets --verb=get,create,update,delete --resource=secrets
kubectl create clusterrole copies --verb=list,create,update,delete --resource=seeds,kubermaticconfigurations
for role in secrets copies; do kubectl create rolebinding $role --clusterrole=$role --user=seed-sync --namespace=kubermatic; done`)
	kubeconfig := remote.Kubeconfig("seed-sync")
	seeds.Add(master, "a", kubeconfig)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	op.AwaitMetric(seedGauge("synced", "a", "1"))

	master.Create(seeds.Secret("new"), "data: {kubeconfig: "+base64Of(kubeconfig)+"}")
	master.Patch(seed("a"), "spec: {kubeconfig: {name: "+seeds.Secret("new").Name+"}}")
	remote.AwaitGone(seeds.Secret("a"))
	remote.Expect(seeds.Secret("new"), "kind", "Secret")
	op.AwaitMetric(seedGauge("synced", "a", "1"))
}

func TestASeedGetsNoRoundedNumber(t *testing.T) {
	t.Parallel()
	for _, name := range bothOperators {
		t.Run(name, func(t *testing.T) {
			testoperator.Use(t, name)
			master, remote, kubeconfig := startMasterAndSeed(t)
			master.Create(testcluster.Secret(seeds.Namespace, "shared"), "data: {kubeconfig: "+base64Of(kubeconfig)+"}")
			for _, name := range []string{"large", "small"} {
				master.Create(seed(name), "spec: {kubeconfig: {name: shared}, serial: 1}")
			}
			op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
			remote.Await(seed("large"), "spec.serial", "1")
			master.Patch(seed("large"), "spec: {serial: "+largeInteger+"}")
			master.Patch(seed("small"), "spec: {serial: 2}")
			remote.Await(seed("small"), "spec.serial", "2")
			if name == testoperator.Hookset {
				remote.Await(seed("large"), "spec.serial", largeInteger)
				return
			}
			op.AwaitMetric(seedGauge("failed", "large", "1"))
			op.AwaitLog("spec of Seed kubermatic/large holds an integer past 2^53")
			remote.Expect(seed("large"), "spec.serial", "1")
		})
	}
}
