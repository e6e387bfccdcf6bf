package e2e

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	valuesKey     = `data.values\.yaml`
	valuesLabels  = `metadata: {labels: {hookset.io/owner: ` + discoverCloud + `}}`
	valuesBlocked = `hookset_cloud_provider_values_blocked{hook="discover-cloud-provider"} `
)

func TestValuesSecretFollowsItsSourceWithNoRightToCreate(t *testing.T) {
	c := start(t)
	op := testoperator.Shell(t, c, []string{discoverCloud}, everySecond).Start()
	const account = "--as=system:serviceaccount:hookset:hookset"
	expectAllIn(t, c.Kubectl("", "create", "secret", "generic", "token", "--namespace=kube-system", account).Stderr, "forbidden")
	expectAllIn(t, c.Kubectl("", "delete", "secret", valuesSecret.Name, "--namespace=kube-system", account).Stderr, "forbidden")
	uid := c.Get(valuesSecret).Get("metadata.uid").Str
	op.AwaitRest(discoverCloud)

	c.Create(cloudSecret, cloudData)
	c.Await(valuesSecret, valuesKey, valuesOf(cloudValue))

	c.Patch(cloudSecret, `{data: {openstack: null, zones: null}, stringData: {type: aws}}`)
	changed := valuesOf(`{"type":"aws"}`)
	c.Await(valuesSecret, valuesKey, changed)

	c.Patch(valuesSecret, `{metadata: {annotations: {note: mine}}, stringData: {values.yaml: broken, extra: x}}`)
	c.Await(valuesSecret, "data", `{"values.yaml":"`+changed+`"}`)
	c.Expect(valuesSecret, "metadata.annotations.note", "mine")

	c.Delete(cloudSecret)
	c.Await(valuesSecret, "[metadata.uid,data]", list(uid))
	op.AwaitRest(discoverCloud)
	c.Create(cloudSecret, cloudData)
	c.Await(valuesSecret, valuesKey, valuesOf(cloudValue))
	op.ExpectNoErrors()

	// Only the installation can bring the Secret back, and until then nothing says that all is well.
	doctor := func() string {
		return hookctl(t, "doctor", []string{discoverCloud}, "--kubeconfig="+c.AdminKubeconfig, "--as=hookset/hookset").Stdout
	}
	c.Patch(valuesSecret, "immutable: true")
	expectAllIn(t, doctor(), "FAIL  the Secret kube-system/"+valuesSecret.Name+" is immutable")
	c.Delete(valuesSecret)
	expectAllIn(t, doctor(), "FAIL  the Secret kube-system/"+valuesSecret.Name+" does not exist")
	op.AwaitMetric(valuesBlocked + "1")
	testoperator.Install(t, c, []string{discoverCloud}, everySecond)
	c.Await(valuesSecret, valuesKey, valuesOf(cloudValue))
	op.AwaitMetric(valuesBlocked + "0")
	expectNoneIn(t, op.Log(), cloudPassword)
}

func TestValuesSecretIsCreatedAndReplacedWhereTheHookMay(t *testing.T) {
	c := start(t)
	op := testoperator.Shell(t, c, []string{discoverCloud}, eventsOnly)
	newProject(t, c).run(`kubectl --namespace kube-system create role wider --verb=create,delete --resource=secrets
kubectl --namespace kube-system create rolebinding wider --role=wider --serviceaccount=hookset:hookset
until kubectl --namespace kube-system auth can-i create secrets --as=system:serviceaccount:hookset:hookset; do sleep 0.1; done`)
	// A run on a stale snapshot may be replacing the Secret once more.
	deleteValues := func() {
		c.Kubectl("", "delete", "secret", valuesSecret.Name, "--namespace=kube-system", "--ignore-not-found", "--wait=false").OK(t)
	}
	deleteValues()
	op.Start().AwaitRuns(discoverCloud, 1)

	// Someone else takes the name after the hook has decided to create it.
	op.Race(discoverCloud,
		func() { c.Create(cloudSecret, cloudData) },
		func() { c.Create(valuesSecret, `stringData: {values.yaml: theirs}`) })
	op.AwaitMetric(valuesBlocked + "1")
	c.Delete(cloudSecret)
	op.AwaitMetric(valuesBlocked + "0")
	c.Expect(valuesSecret, valuesKey, base64Of("theirs"))

	deleteValues()
	c.Create(cloudSecret, cloudData)
	c.Await(valuesSecret, valuesKey, valuesOf(cloudValue))
	c.Patch(valuesSecret, `{immutable: true, stringData: {values.yaml: frozen}}`)
	c.Await(valuesSecret, valuesKey, valuesOf(cloudValue))

	op.Kill()
	deleteValues()
	c.Create(valuesSecret, `{type: example.com/other, `+valuesLabels+`}`)
	op.Start()
	c.Await(valuesSecret, "[type,"+valuesKey+"]", list("Opaque", valuesOf(cloudValue)))
	// The account could neither see nor delete a trial.
	if secrets := len(c.List(testcluster.Secret("kube-system", ""))); secrets > 2 {
		t.Errorf("there are %d Secrets", secrets)
	}
	op.ExpectNoErrors()
	expectNoneIn(t, op.Log(), cloudPassword)
}

func TestValuesSecretKeepsItsValuesThroughUpgrades(t *testing.T) {
	const helm = `helm upgrade --install hookset ./chart --namespace hookset --create-namespace`
	const kubectl = `hookctl manifests "$1" --operator "$2" --image i --namespace hookset | kubectl apply --filename -`
	for name, test := range map[string]struct {
		// earlier installs a release in which the hook created the Secret. If it is empty, the installation is new.
		earlier, upgrade, uninstall string
	}{
		"kubectl":   {strings.Replace(kubectl, "apply", "apply --selector '!hookset.io/owner'", 1), kubectl, manual.Commands(t, removalPage, "The operator")},
		"Helm":      {"mv chart/templates/objects.yaml .; " + helm + "; mv objects.yaml chart/templates", helm, "helm uninstall hookset --namespace hookset"},
		"Helm, new": {"", helm, "helm uninstall hookset --namespace hookset"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			p, binary := newProject(t, c), programs.Hook(t, discoverCloud)
			run := func(commands string) { p.run(commands, binary, testoperator.Under(t)) }
			run(`hookctl chart "$1" --operator "$2" --image i --out chart`)
			stored := ""
			if test.earlier != "" {
				run(test.earlier)
				stored = valuesOf(`{"type":"earlier"}`)
				c.Create(valuesSecret, `{`+valuesLabels+`, data: {values.yaml: `+stored+`}}`)
			}
			run(test.upgrade)
			c.Expect(valuesSecret, valuesKey, stored)

			c.Create(cloudSecret, cloudData)
			c.AddWorker()
			testcluster.Eventually(t, "the roles to take effect", func() bool { return p.try(`hookctl doctor "$1" --as hookset/hookset`, binary).Exit == 0 })
			op := testoperator.Pod(t, c, testoperator.Deployment, binary).Start()
			c.Await(valuesSecret, valuesKey, valuesOf(cloudValue))
			op.ExpectNoErrors()
			op.Kill()
			for _, commands := range []string{test.upgrade, test.uninstall} {
				run(commands)
				c.Expect(valuesSecret, valuesKey, valuesOf(cloudValue))
				expectNoneIn(t, c.Get(valuesSecret).Get("metadata").Raw, cloudPassword)
			}
		})
	}
}
