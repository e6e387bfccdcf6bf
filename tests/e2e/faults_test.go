package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const fleetSize = 40

// A stormy cluster has a fleet that needs both Node hooks, and what must be true when they are done.
type stormy struct {
	*testcluster.Cluster
	t *testing.T

	foreignTaints map[string][]string
	cloudNodes    map[string]bool // which must get no ID, and have no CSINode of their own
}

func startFleet(t *testing.T) *stormy {
	c := start(t)
	programs.Must(t, fleet.Each(fleetSize, func(i int) error { return fleet.Join(t.Context(), c, i) }))
	return &stormy{c, t, map[string][]string{}, map[string]bool{}}
}

// newOperator can finish its work only through events and retries.
func (s *stormy) newOperator(settings ...string) *testoperator.Operator {
	return testoperator.Shell(s.t, s.Cluster, fleet.Hooks, append(settings, eventsOnly, quickRetry, "HOOKSET_PROVIDER_ID=static:///{name}")...)
}

// slowly makes a batch last long enough to meet another writer.
var slowly = []string{"OBJECT_PATCHER_KUBE_CLIENT_QPS=20", "OBJECT_PATCHER_KUBE_CLIENT_BURST=1"}

// A hold keeps one hook's batch at its write to a Node, with most Nodes still to come.
type hold struct {
	field    string
	reached  atomic.Bool
	released chan struct{}
}

// holdBatches returns the holds in the order in which the operator runs the two hooks.
func (s *stormy) holdBatches() []*hold {
	taints, ids := &hold{field: taintKeys, released: make(chan struct{})}, &hold{field: providerID, released: make(chan struct{})}
	s.HoldUpdates(node(fleet.Name(fleetSize/4)), func(ctx context.Context, request gjson.Result) {
		// hookset-operator may send both changes in one request.
		for _, h := range []*hold{taints, ids} {
			if ctx.Err() != nil || request.Get("object."+h.field).Raw == request.Get("oldObject."+h.field).Raw {
				continue
			}
			h.reached.Store(true)
			select {
			case <-h.released:
			case <-ctx.Done():
			}
		}
	})
	return []*hold{taints, ids}
}

// midBatch calls fault while the batch is held.
func (s *stormy) midBatch(h *hold, fault func()) {
	s.t.Helper()
	testcluster.Eventually(s.t, "a batch to reach its hold", h.reached.Load)
	fault()
	if len(s.unsettled()) == 0 {
		s.t.Error("the work was done before the fault")
	}
	close(h.released)
}

func (s *stormy) unsettled() []gjson.Result {
	return slices.DeleteFunc(s.List(node("")), func(n gjson.Result) bool { return fleet.Settled(n) || s.cloudNodes[n.Get("metadata.name").Str] })
}

func (s *stormy) expectRightState() {
	s.t.Helper()
	settled := func() bool { return len(s.unsettled()) == 0 }
	testcluster.Eventually(s.t, "every Node to settle", settled)
	// A Node that joins now is served only if neither queue is blocked, and after all that was in them.
	programs.Must(s.t, fleet.Join(s.t.Context(), s.Cluster, fleetSize))
	testcluster.Eventually(s.t, "a later Node to settle", settled)
	nodes := s.List(node(""))
	if len(nodes) != fleetSize+1 {
		s.t.Errorf("there are %d Nodes", len(nodes))
	}
	for _, n := range nodes {
		name := n.Get("metadata.name").Str
		wantID, wantTaints := "static:///"+name, append([]string{notReadyKey}, s.foreignTaints[name]...)
		if s.cloudNodes[name] {
			wantID = ""
			wantTaints = []string{csiKey, notReadyKey}
		}
		if n.Get(providerID).Str != wantID || !slices.Equal(fleet.TaintKeys(n), wantTaints) {
			s.t.Errorf("%s has %s, want %q and %v", name, n.Get("spec"), wantID, wantTaints)
		}
	}
}

func TestFaultOperatorKilledMidBatch(t *testing.T) {
	s := startFleet(t)
	op := s.newOperator()
	for _, h := range s.holdBatches() {
		op.Start()
		s.midBatch(h, op.Kill)
	}
	op.Start()
	s.expectRightState()
}

func TestFaultAPIServerRestarted(t *testing.T) {
	s := startFleet(t)
	holds := s.holdBatches()
	close(holds[1].released)
	op := s.newOperator().Start()
	s.midBatch(holds[0], func() { s.Restart(func() { op.AwaitLog("connection refused") }) })
	s.expectRightState()
}

func TestFaultTwoOperators(t *testing.T) {
	s := startFleet(t)
	first, second := s.newOperator(slowly...), s.newOperator(slowly...)
	first.Start()
	second.Start()
	s.expectRightState()
	first.AwaitRuns(setProviderID, 1)
	second.AwaitRuns(setProviderID, 1)
}

// The manual warns of this: a guard compares values, and cannot see that they have been others meanwhile.
func TestStalledReplicaRedoesAChangeThatWasUndone(t *testing.T) {
	c := start(t)
	stalled := testoperator.Shell(t, c, []string{removeCSITaints}, eventsOnly).Start()
	stalled.AwaitRuns(removeCSITaints, 1)
	tainted := `spec: {taints: [` + csiTaint + `, {key: ` + notReadyKey + `, effect: NoSchedule}]}`
	stalled.Race(removeCSITaints, func() { join(c, "a") }, func() {
		c.Patch(node("a"), "spec: {taints: null}") // as the other replica would
		c.Delete(csiNode("a"))
		c.Patch(node("a"), tainted)
	})
	c.Expect(node("a"), taintKeys, list(notReadyKey))
}

func TestFaultAnotherWriterOfTaints(t *testing.T) {
	s := startFleet(t)
	s.newOperator(slowly...).Start()
	// While the hooks work, each pass gives every Node a new taint and takes away an old one.
	// It checks on the way that all of its earlier ones are still there.
	for pass := 0; pass < 3 || len(s.unsettled()) > fleetSize/2; pass++ {
		if pass == 200 {
			t.Fatal("the hooks make no progress beside another writer")
		}
		for i := range fleetSize {
			s.rotateTaints(fleet.Name(i), fmt.Sprint("example.com/pass-", pass))
		}
		time.Sleep(time.Second)
	}
	s.expectRightState()
}

func (s *stormy) rotateTaints(name, added string) {
	mine := s.foreignTaints[name]
	programs.Must(s.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		n, err := s.Resource(node("")).Get(s.t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		taints, _, _ := unstructured.NestedSlice(n.Object, "spec", "taints")
		has := func(key string) func(any) bool {
			return func(taint any) bool { return taint.(map[string]any)["key"] == key }
		}
		for _, key := range mine {
			if !slices.ContainsFunc(taints, has(key)) {
				return fmt.Errorf("%s has lost %s", name, key)
			}
		}
		if len(mine) == 2 {
			taints = slices.DeleteFunc(taints, has(mine[0]))
		}
		n.Object["spec"].(map[string]any)["taints"] = append(taints, map[string]any{"key": added, "effect": "NoSchedule"})
		_, err = s.Resource(node("")).Update(s.t.Context(), n, metav1.UpdateOptions{})
		return err
	}))
	s.foreignTaints[name] = append(mine[max(0, len(mine)-1):], added)
}

func TestFaultNodesDeletedAndCreatedAgain(t *testing.T) {
	s := startFleet(t)
	holds := s.holdBatches()
	s.newOperator().Start()
	// In each hook's batch, replace Nodes that it has decided on and not yet reached.
	for batch, h := range holds {
		s.midBatch(h, func() {
			for i := fleetSize - 1 - batch; i >= fleetSize/2; i -= 2 {
				s.replaceNode(i)
			}
		})
	}
	s.expectRightState()
}

func (s *stormy) replaceNode(i int) {
	name := fleet.Name(i)
	s.Delete(node(name))
	s.cloudNodes[name] = i%4 < 2
	if s.cloudNodes[name] {
		s.Create(node(name), `{metadata: {labels: {node.deckhouse.io/type: CloudEphemeral}}, spec: {taints: [`+csiTaint+`]}}`)
	} else {
		s.Delete(csiNode(name))
		programs.Must(s.t, fleet.Join(s.t.Context(), s.Cluster, i))
	}
}
