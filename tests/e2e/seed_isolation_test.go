package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// The test stands in for the timeout: the seed hangs until it is told to fail, and it is told once.
func TestNewSeedWaitsForOneTimeoutAtMost(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_SEED_TIMEOUT=1h").Start()

	op.Race(seedSync,
		func() { seeds.Add(master, "edited", kubeconfig) },
		func() {
			master.Patch(seed("edited"), `{metadata: {labels: {a: b}, annotations: {a: b}}, spec: {country: FR}}`)
		})
	remote.Await(seed("edited"), "spec.country", "FR")
	requests := 0
	for _, run := range op.Runs(seedSync) {
		requests += strings.Count(programs.ReadFile(t, filepath.Join(run, "operations.json")), syncFinalizer)
	}
	if requests != 1 {
		t.Errorf("an edit cost the Seed its finalizer: it took %d requests", requests)
	}

	asked, timeOut := make(chan struct{}, 1), make(chan struct{})
	seeds.Add(master, "hangs", seeds.Kubeconfig(seeds.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		select {
		case <-timeOut:
			w.WriteHeader(http.StatusGatewayTimeout)
		case <-r.Context().Done():
		}
	}), ""))
	t.Cleanup(op.Kill) // before the stand-in, which waits for its requests to end
	testcluster.Eventually(t, "a run to hang", func() bool { return len(asked) > 0 })
	seeds.Add(master, "healthy", kubeconfig)
	edits := 0
	edit := func() {
		edits++
		master.Patch(seed("healthy"), fmt.Sprintf(`spec: {edits: %d}`, edits))
		time.Sleep(100 * time.Millisecond)
	}
	for range 15 {
		edit()
	}
	timeOut <- struct{}{}
	testcluster.Eventually(t, "the healthy Seed's copy", func() bool {
		edit()
		return remote.Get(seed("healthy")).Exists()
	})
	op.AwaitMetric(seedGauge("failed", "hangs", "1"))
	awaitWarning(t, master, "hangs", "504")
}

func TestRefusedFinalizerIsReportedAndHoldsUpNoOtherSeed(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	seeds.Add(master, "frozen", kubeconfig)
	seeds.Add(master, "hangs", seeds.Kubeconfig(seeds.Serve(t, seeds.Hang), ""))
	seeds.Add(master, "healthy", kubeconfig)
	thaw := master.Freeze(seed("frozen"))
	master.Freeze(seed("hangs"))
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_SEED_TIMEOUT=2s").Start()

	op.AwaitMetric(seedGauge("synced", "healthy", "1"))
	awaitWarning(t, master, "frozen", "refuses to add the finalizer")
	op.AwaitMetric(seedGauge("failed", "frozen", "1"))
	remote.Expect(seed("frozen"), "kind", "")
	seeds.Add(master, "later", kubeconfig)
	op.AwaitMetric(seedGauge("synced", "later", "1"))

	thaw()
	op.AwaitMetric(seedGauge("synced", "frozen", "1"))
	op.AwaitMetric(seedGauge("failed", "frozen", "0"))
	op.AwaitLog("no answer within 2s")
	op.NextOperations(seedSync)
	// Kubermatic's webhook would take 30 s over each of these.
	if tries := slices.DeleteFunc(master.Writes(), func(w testcluster.Request) bool { return w.Name != "hangs" }); len(tries) != 1 {
		t.Errorf("the Seed of a cluster that hangs got %v", tries)
	}

	thaw = master.Freeze(seed("frozen"))
	master.Delete(seed("frozen"))
	awaitWarning(t, master, "frozen", "refuses to remove the finalizer")
	op.AwaitMetric(seedGauge("terminating", "frozen", "1"))
	thaw()
	master.AwaitGone(seed("frozen"))
	for _, name := range []string{"healthy", "later"} {
		if found := eventsOf(master, name); len(found) > 0 {
			t.Errorf("Events of %s: %v", name, found)
		}
	}
}

func TestRefusedEventCostsNoWriteAndNoGauge(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	master.RefuseCreation(events)
	master.Create(seed("broken"), `spec: {kubeconfig: {name: missing}}`)
	seeds.Add(master, "healthy", kubeconfig)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	op.AwaitMetric(seedGauge("synced", "healthy", "1"))
	op.AwaitMetric(seedGauge("failed", "broken", "1"))
	if first := master.Writes()[0]; first.Name != "healthy" {
		t.Errorf("%v came before the finalizer", first)
	}
	master.Delete(seed("healthy"))
	master.AwaitGone(seed("healthy"))
	remote.Expect(seed("healthy"), "kind", "")
	if accepted := master.List(events); len(accepted) > 0 {
		t.Errorf("the policy let %v through", accepted)
	}
}
