package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func TestAnotherInstallationLosesNothing(t *testing.T) {
	master, other, kubeconfig := startMasterAndSeed(t)
	other.Create(testcluster.Namespace(seeds.Namespace), "{}")
	other.Create(configuration, `{metadata: {finalizers: [`+cleanupFinalizer+`]}, spec: {theirs: true}}`)
	other.Create(seed("namesake"), `spec: {theirs: true}`)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()

	const handOver = "kubectl --namespace kubermatic label --overwrite kubermaticconfiguration kubermatic app.kubernetes.io/managed-by=kkp-seed-sync-controller"
	for _, name := range []string{"namesake", "mistake"} {
		seeds.Add(master, name, kubeconfig)
		awaitWarning(t, master, name, handOver)
		op.AwaitMetric(seedGauge("failed", name, "1"))
		master.Delete(seed(name))
		master.AwaitGone(seed(name))
	}
	if writes := other.Writes(); len(writes) > 0 {
		t.Errorf("the other installation got %v", writes)
	}

	seeds.Add(master, "meant", kubeconfig)
	awaitWarning(t, master, "meant", handOver)
	commands := manual.Commands(t, "docs/reference/hooks/seed-sync.md", "Another installation's cluster")
	expectEqual(t, commands, handOver+"\n")
	newProject(t, other).run(commands)
	op.AwaitMetric(seedGauge("synced", "meant", "1"))
	other.Expect(configuration, "spec", master.Get(configuration).Get("spec").Raw)
	op.ExpectNoErrors()
}

func TestOnlyAnUnlabelledConfigurationWithTheSameSpecIsTakenOver(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	renamed := configuration
	renamed.Name = "theirs"
	remote.Create(renamed, "spec: {theirs: true}")
	seeds.Add(master, "a", kubeconfig)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	awaitWarning(t, master, "a", "with another name and spec")
	if writes := remote.Writes(); len(writes) > 0 {
		t.Errorf("the other installation got %v", writes)
	}

	// As Kubermatic's seed-init controller leaves it. A refused Seed stops the hook before the configuration.
	allow := remote.RefuseCreation(seed(""))
	uid := remote.Create(configuration, "spec: "+master.Get(configuration).Get("spec").Raw)
	remote.Delete(renamed)
	awaitWarning(t, master, "a", "cannot create Seed a on the seed")
	remote.Expect(configuration, "metadata.labels", "")
	allow()
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	remote.Expect(configuration, "metadata.[uid,labels]", `["`+uid+`",{`+managedBy+`,"tier":"gold"}]`)
}

func TestObjectThatChangesJustBeforeItsDeletionSurvives(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	deleting, proceed := make(chan struct{}, 1), make(chan struct{})
	seeds.Add(master, "a", seeds.Intercept(t, kubeconfig, func(r *http.Request) {
		if r.Method == http.MethodDelete {
			deleting <- struct{}{}
			select {
			case <-proceed:
			case <-t.Context().Done():
			}
		}
	}))
	beforeDeletion := func(change func()) {
		testcluster.Eventually(t, "a deletion", func() bool { return len(deleting) > 0 })
		<-deleting
		change()
		proceed <- struct{}{}
	}
	secret := seeds.Secret("a")
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	remote.Create(secret, `immutable: true`)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_SEED_TIMEOUT=1m").Start()

	var successor string
	beforeDeletion(func() {
		remote.Delete(secret)
		successor = remote.Create(secret, "{}")
	})
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	remote.Expect(secret, "metadata.uid", successor)

	master.Delete(seed("a"))
	beforeDeletion(func() { remote.Patch(seed("a"), `metadata: {labels: null}`) })
	master.AwaitGone(seed("a"))
	remote.Expect(seed("a"), "kind", "Seed")
}

func TestSeedWithAnotherVersionOfTheCRD(t *testing.T) {
	schema := func(more string) string {
		return `{type: object, properties: {status: ` + testcluster.AnySchema + `, spec: {type: object, properties: {
			country: {type: string}, kubeconfig: ` + testcluster.AnySchema + `, ` + more + `}}}}`
	}
	master, remote := start(t), testcluster.Borrow(t)
	seeds.Prepare(master)
	remote.DefineKind(seed(""), schema(""))
	remote.DefineKind(configuration, testcluster.AnySchema)
	master.Create(configuration, `spec: {a: 1}`)
	seeds.Add(master, "a", remote.Kubeconfig("master", "system:masters"))
	master.Patch(seed("a"), `spec: {newerField: planted-value}`)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()

	awaitWarning(t, master, "a", "does not store spec.newerField of Seed a")
	op.AwaitMetric(seedGauge("failed", "a", "1"))
	op.AwaitMetric(seedGauge("synced", "a", "0"))
	remote.Expect(configuration, "spec.a", "1")
	expectRest(t, op)
	master.Patch(seed("a"), `spec: {country: FR}`)
	remote.Await(seed("a"), "spec.country", "FR")
	expectNoneIn(t, op.Log()+fmt.Sprint(master.List(events)), "planted-value")

	remote.RedefineKind(seed(""), schema(`newerField: {type: string}, newest: {type: string, default: usual}`))
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	remote.Expect(seed("a"), "[spec.newerField,spec.newest]", list("planted-value", "usual"))
	expectRest(t, op, master, remote)

	// A new version of the copy is checked again, and that is still no change.
	claims := strings.Count(op.Log(), "changed the seed")
	remote.Patch(seed("a"), `status: {phase: Healthy}`, "status")
	expectRest(t, op, master, remote)
	if later := strings.Count(op.Log(), "changed the seed") - claims; later > 0 {
		t.Errorf("%d claims of a change, for a default", later)
	}
	remote.Patch(seed("a"), `spec: {newest: drift}`)
	remote.Await(seed("a"), "spec.newest", "usual")
	op.ExpectNoErrors()
}

// The account has the Role that the manual gives, and nothing else.
func TestSecretIsReplacedByAnAccountWithOneRole(t *testing.T) {
	master, remote, _ := startMasterAndSeed(t)
	secret, kubeconfig := seeds.Secret("a"), remote.Kubeconfig("seed-sync")
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	remote.Kubectl(manual.Object(t, "docs/reference/hooks/seed-sync.md", "Role").Raw, "apply", "--filename=-").OK(t)
	remote.Kubectl("", "create", "rolebinding", "seed-sync", "--role=seed-sync", "--user=seed-sync", "--namespace="+seeds.Namespace).OK(t)
	first := remote.Create(secret, `{immutable: true, metadata: {annotations: {example.com/local: x}}, data: {kubeconfig: `+base64Of(kubeconfig)+`}}`)
	seeds.Add(master, "a", kubeconfig)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_SEED_LOCAL_METADATA=example.com/").Start()
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	remote.Expect(secret, "metadata.[uid,labels]", `["`+first+`",{`+managedBy+`}]`)

	allow := remote.RefuseCreation(secret)
	rotated := base64Of(remote.Kubeconfig("seed-sync"))
	master.Patch(secret, `data: {kubeconfig: `+rotated+`}`)
	awaitWarning(t, master, "a", "cannot replace Secret a-kubeconfig")
	remote.Expect(secret, "metadata.uid", first)
	allow()
	remote.Await(secret, "[data.kubeconfig,immutable,metadata.annotations]", `["`+rotated+`",{"example.com/local":"x"}]`)

	// One of another type, which is not yet labelled, and which a finalizer holds for a while.
	op.Kill()
	remote.Delete(secret)
	remote.Create(secret, `{type: example.com/other, metadata: {finalizers: [example.com/hold]}}`)
	op.Start()
	awaitWarning(t, master, "a", "Secret a-kubeconfig is being deleted on the seed")
	op.AwaitMetric(seedGauge("synced", "a", "0"))
	remote.Expect(secret, "metadata.labels", `{`+managedBy+`}`)
	remote.Patch(secret, `metadata: {finalizers: null}`)
	remote.Await(secret, "[type,data.kubeconfig]", list("Opaque", rotated))
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	expectRest(t, op, master, remote)

	master.Delete(seed("a"))
	master.AwaitGone(seed("a"))
	remote.Expect(seed("a"), "kind", "")
	remote.Expect(configuration, "kind", "")
}

func TestMissingNamespaceIsNamedToAnAccountThatCannotSeeIt(t *testing.T) {
	master, remote, _ := startMasterAndSeed(t)
	remote.Kubectl("", "create", "clusterrole", "copies", "--verb=*", "--resource=secrets,seeds,kubermaticconfigurations").OK(t)
	remote.Kubectl("", "create", "clusterrolebinding", "copies", "--clusterrole=copies", "--user=copies").OK(t)
	seeds.Add(master, "a", remote.Kubeconfig("copies"))
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	awaitWarning(t, master, "a", "the namespace kubermatic does not exist there")
	remote.Create(testcluster.Namespace(seeds.Namespace), "{}")
	op.AwaitMetric(seedGauge("synced", "a", "1"))
}

func TestLocalMetadataStaysWhereItIs(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	seeds.Add(master, "a", kubeconfig)
	copied := []hook.Ref{seeds.Secret("a"), seed("a"), configuration}
	for _, ref := range copied {
		master.Patch(ref, `metadata: {labels: {argocd.argoproj.io/instance: master, tier: gold}, annotations: {fluxcd.io/id: master}}`)
	}
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_SEED_LOCAL_METADATA=argocd.argoproj.io/, fluxcd.io").Start()
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	for _, ref := range copied {
		remote.Expect(ref, "metadata.[labels,annotations]", `[{`+managedBy+`,"tier":"gold"}]`)
		remote.Patch(ref, `metadata: {annotations: {argocd.argoproj.io/sync-options: Prune=false, drift: x}}`)
		remote.Await(ref, "metadata.annotations", `{"argocd.argoproj.io/sync-options":"Prune=false"}`)
	}
	expectRest(t, op, master, remote)
}

func TestRecordedRunWithAJSONKubeconfigReplaysTheSame(t *testing.T) {
	master, remote, _ := startMasterAndSeed(t)
	// Texts in the kubeconfig are also parts of the Seed's name, the finalizer and the gauges' group.
	named := strings.ReplaceAll(remote.Kubeconfig("master", "system:masters"), ": hookset\n", ": europe\n")
	kubeconfig, err := yaml.YAMLToJSON([]byte(named + "extensions: [{name: seed-sync, extension: {note: cleanup}}]\n"))
	programs.Must(t, err)
	seeds.Add(master, "europe-west", string(kubeconfig))
	dir := t.TempDir()
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_RECORD_DIR="+dir).Start()
	op.AwaitMetric(seedGauge("synced", "europe-west", "1"))
	op.Kill()

	newest := t.TempDir()
	for _, outcome := range []string{"changed", "idle"} {
		files, err := filepath.Glob(filepath.Join(dir, seedSync, "*-"+outcome+".json"))
		programs.Must(t, err)
		recording := programs.ReadFile(t, slices.Max(files))
		programs.WriteFile(t, filepath.Join(newest, outcome+".json"), recording)
		expectNoneIn(t, recording, gjson.GetBytes(kubeconfig, "users.0.user.client-key-data").Str[100:160])
	}
	hooktest.Replay(t, programs.Hook(t, seedSync), newest)
}
