package e2e

import (
	"slices"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func TestSeedFollowsItsMaster(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	master.Create(seeds.Secret("a"), `{type: example.com/kubeconfig, metadata: {annotations: {note: x}}, data: {admin.conf: `+base64Of(kubeconfig)+`, extra: eA==}}`)
	master.Create(seed("a"), `
metadata:
  labels: {region: eu}
  finalizers: [example.com/source]
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "1"}]
spec: {country: DE, port: 30000000, kubeconfig: {name: a-kubeconfig, namespace: kubermatic, fieldPath: admin.conf}}`)
	master.Patch(seed("a"), `status: {conditions: {ClusterInitialized: {status: "False"}}}`, "status")
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	if op.NextOperations(seedSync) != "" || len(remote.Requests()) > 0 {
		t.Error("a Seed that is not initialized was touched")
	}

	op.Race(seedSync,
		func() {
			master.Patch(seed("a"), `status: {conditions: {ClusterInitialized: {status: "True"}}}`, "status")
		},
		func() {
			if requests := remote.Requests(); len(requests) > 0 {
				t.Errorf("before the finalizer was there: %v", requests)
			}
		})
	remote.Await(configuration, "[metadata.labels,metadata.finalizers,spec]", `[{`+managedBy+`,"tier":"gold"},{"old":1,"ui":{"replicas":2}}]`)
	master.Expect(seed("a"), finalizers, list("example.com/source", syncFinalizer))
	remote.Expect(seed("a"), "[spec,metadata.finalizers,metadata.ownerReferences,status]", master.Get(seed("a")).Get("[spec]").Raw)
	remote.Expect(seeds.Secret("a"), "[type,data,metadata.annotations]", `["example.com/kubeconfig",{"admin.conf":"`+base64Of(kubeconfig)+`"},{"note":"x"}]`)

	master.Patch(seed("a"), `{metadata: {labels: {region: null}}, spec: {country: FR, port: null}}`)
	master.Patch(seeds.Secret("a"), `{metadata: {annotations: null}, data: {extra: null}}`)
	master.Patch(configuration, `spec: {old: null}`)
	converged := func() {
		remote.Await(seed("a"), "[metadata.labels,spec.country,spec.port]", `[{`+managedBy+`},"FR"]`)
		remote.Await(seeds.Secret("a"), "[metadata.annotations,data.@keys]", `[["admin.conf"]]`)
		remote.Await(configuration, "spec", `{"ui":{"replicas":2}}`)
	}
	converged()

	remote.Delete(seeds.Secret("a"))
	remote.Patch(seed("a"), `{metadata: {labels: {drift: x}, finalizers: [`+cleanupFinalizer+`]}, spec: {country: US}}`)
	remote.Patch(seed("a"), `status: {phase: Healthy}`, "status")
	remote.Patch(configuration, `{metadata: {finalizers: [`+cleanupFinalizer+`, example.com/keep]}, spec: {drift: x}}`)
	converged()
	remote.Expect(configuration, finalizers, list("example.com/keep"))
	remote.Expect(seed("a"), "[metadata.finalizers,status.phase]", `[`+list(cleanupFinalizer)+`,"Healthy"]`)
	master.Expect(configuration, finalizers, list(cleanupFinalizer))

	expectRest(t, op, master, remote)
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	op.ExpectNoErrors()
}

// kubermatic/kubermatic#13392 lost an installation to this.
func TestSharedClusterIsNeverWritten(t *testing.T) {
	master := start(t)
	seeds.Prepare(master)
	master.Create(configuration, `{metadata: {finalizers: [`+cleanupFinalizer+`]}, spec: {}}`)
	seeds.Add(master, "self", master.Kubeconfig("self", "system:masters"))
	configurationBefore, secretBefore := master.Get(configuration).Raw, master.Get(seeds.Secret("self")).Raw
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	op.AwaitMetric(seedGauge("synced", "self", "1"))
	master.Expect(seed("self"), "[metadata.labels,metadata.finalizers]", "["+list(syncFinalizer)+"]")

	master.Delete(seed("self"))
	master.AwaitGone(seed("self"))
	op.NextOperations(seedSync)
	master.Expect(configuration, "@this", configurationBefore)
	master.Expect(seeds.Secret("self"), "@this", secretBefore)
	op.ExpectNoErrors()
}

func TestSeedDeletionEndsFromEveryState(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	hold := func(ref hook.Ref, finalizer string) { remote.Patch(ref, `metadata: {finalizers: [`+finalizer+`]}`) }
	for name, halfFinish := range map[string]func(hook.Ref){
		"nothing-done":   func(hook.Ref) {},
		"seed-copy-gone": func(copied hook.Ref) { remote.Delete(copied) },
		"all-gone": func(copied hook.Ref) {
			remote.Delete(copied)
			remote.Delete(configuration)
		},
		"stray-finalizer": func(hook.Ref) {
			hold(configuration, cleanupFinalizer)
		},
		"configuration-stuck": func(copied hook.Ref) {
			remote.Delete(copied)
			hold(configuration, cleanupFinalizer)
			remote.Delete(configuration)
		},
	} {
		seeds.Add(master, name, kubeconfig)
		op.AwaitMetric(seedGauge("synced", name, "1"))
		op.Kill()
		master.Delete(seed(name))
		halfFinish(seed(name))
		op.Start()
		master.AwaitGone(seed(name))
		remote.Expect(seed(name), "kind", "")
		remote.Expect(configuration, "kind", "")
		remote.Expect(seeds.Secret(name), "kind", "Secret")
	}

	// The seed's own operator still holds the copy, and needs the configuration meanwhile.
	seeds.Add(master, "held", kubeconfig)
	remote.Await(configuration, "kind", configuration.Kind)
	hold(seed("held"), cleanupFinalizer)
	master.Delete(seed("held"))
	op.AwaitMetric(seedGauge("terminating", "held", "1"))
	remote.Expect(seed("held"), "metadata.deletionGracePeriodSeconds", "0")
	remote.Expect(configuration, "kind", configuration.Kind)
	master.Patch(configuration, `metadata: {finalizers: null}`)
	master.Delete(configuration)
	hold(seed("held"), "")
	master.AwaitGone(seed("held"))
	remote.Expect(configuration, "kind", "")

	// With its Secret gone the seed is out of reach, and only the annotation ends the wait.
	seeds.Add(master, "lost", kubeconfig)
	remote.Await(seed("lost"), "kind", "Seed")
	master.Delete(seeds.Secret("lost"))
	master.Delete(seed("lost"))
	awaitWarning(t, master, "lost", "hookset.io/orphan")
	master.Patch(seed("lost"), `metadata: {annotations: {hookset.io/orphan: "true"}}`)
	master.AwaitGone(seed("lost"))
	remote.Expect(seed("lost"), "kind", "Seed")
}

func TestTwoSeedsShareOneConfiguration(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	names := []string{"a", "b", "c"}
	for _, name := range names {
		seeds.Add(master, name, kubeconfig)
	}
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	for _, name := range names {
		op.AwaitMetric(seedGauge("synced", name, "1"))
	}
	uid := remote.Get(configuration).Get("metadata.uid").Str
	master.Delete(seed("a"))
	master.AwaitGone(seed("a"))
	remote.Expect(configuration, "metadata.uid", uid)

	op.Kill()
	master.Delete(seed("b"))
	master.Delete(seed("c"))
	op.Start()
	master.AwaitGone(seed("b"))
	master.AwaitGone(seed("c"))
	remote.Expect(configuration, "kind", "")
	if failures := master.List(events); len(failures) > 0 {
		t.Errorf("Seeds that raced on one cluster failed: %v", failures)
	}
}

func TestSeedDryRunAndSeveralConfigurations(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	second := configuration
	second.Name = "second"
	master.Create(second, "spec: {}")
	seeds.Add(master, "a", kubeconfig)
	dry := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_DRY_RUN=true").Start()
	dry.AwaitLog("create Seed a")
	dry.NextOperations(seedSync)
	if writes := slices.Concat(master.Writes(), remote.Writes()); len(writes) > 0 {
		t.Errorf("a dry run wrote %v", writes)
	}
	dry.Kill()

	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	op.AwaitMetric(seedGauge("synced", "a", "1"))
	op.AwaitLog("several KubermaticConfigurations")
	remote.Expect(seed("a"), "kind", "Seed")
	remote.Expect(configuration, "kind", "")
	master.Delete(seed("a"))
	master.AwaitGone(seed("a"))
}
