package e2e

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	seedSync = "seed-sync"

	finalizers       = "metadata.finalizers"
	syncFinalizer    = "kubermatic.k8c.io/cleanup-seed-sync"
	cleanupFinalizer = "kubermatic.k8c.io/cleanup"
	managedBy        = `"app.kubernetes.io/managed-by":"kkp-seed-sync-controller"`
)

var (
	seed, configuration = seeds.Seed, seeds.Configuration

	events = hook.Ref{APIVersion: "v1", Kind: "Event", Namespace: seeds.Namespace}
)

// startMasterAndSeed returns two clusters with the CRDs, and a kubeconfig for the second.
func startMasterAndSeed(t *testing.T) (master, remote *testcluster.Cluster, kubeconfig string) {
	t.Helper()
	master = start(t)
	remote = testcluster.Borrow(t)
	seeds.Prepare(master)
	seeds.DefineKinds(remote)
	master.Create(configuration, `{metadata: {labels: {tier: gold}, finalizers: [`+cleanupFinalizer+`]}, spec: {ui: {replicas: 2}, old: 1}}`)
	return master, remote, remote.Kubeconfig("master", "system:masters")
}

// seedGauge is the line of hookset_seed_synced, _failed or _terminating for a Seed.
func seedGauge(gauge, name, value string) string {
	return `hookset_seed_` + gauge + `{hook="seed-sync",seed="` + name + `"} ` + value
}

// expectRest checks that two further runs write nothing to the clusters, and claim no change.
func expectRest(t *testing.T, op *testoperator.Operator, clusters ...*testcluster.Cluster) {
	t.Helper()
	activity := func() (count int) {
		op.NextOperations(seedSync)
		for _, c := range clusters {
			count += len(c.Writes())
		}
		return count + strings.Count(op.Log(), "changed the seed")
	}
	before := activity()
	if later := activity() - before; later > 0 {
		t.Errorf("%d writes or claims of a change after convergence", later)
	}
}

// awaitWarning waits for a Seed's failure Event to name a cause, and checks that it is the only Event.
func awaitWarning(t *testing.T, master *testcluster.Cluster, name, cause string) {
	t.Helper()
	awaitEvent(t, master, name, "ReconcilingFailed", cause)
}

func awaitEvent(t *testing.T, master *testcluster.Cluster, name, reason, text string) {
	t.Helper()
	var found []string
	defer func() {
		if len(found) != 1 || !strings.HasPrefix(found[0], `["Warning","`+reason+`"`) || !strings.Contains(found[0], text) {
			t.Errorf("Events of %s: %v", name, found)
		}
	}()
	testcluster.Eventually(t, "an Event on "+name+" that says "+text, func() bool {
		found = eventsOf(master, name)
		return strings.Contains(strings.Join(found, ""), text)
	})
}

// eventsOf returns the hook's Events, and not those in which the operator tells of a refused write.
func eventsOf(master *testcluster.Cluster, name string) (found []string) {
	uid := master.Get(seed(name)).Get("metadata.uid").Str
	for _, event := range master.List(events) {
		if event.Get("involvedObject.uid").Str == uid && event.Get("source.component").Str != testoperator.Hookset {
			found = append(found, event.Get("[type,reason,message]").Raw)
		}
	}
	return found
}
