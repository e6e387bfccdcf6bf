package hook

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// A reconcileMemory is what the Reconcile of one binding keeps from one run to the next.
type reconcileMemory struct {
	NextResync time.Time `json:"nextResync"`
	LastResync time.Time `json:"lastResync,omitzero"`
	// PutOffSince is when a later lane has first had to wait for the writes of an earlier one.
	PutOffSince time.Time       `json:"putOffSince,omitzero"`
	Objects     []*objectMemory `json:"objects"`
}

// An objectMemory says when an object needs its next call.
type objectMemory struct {
	objectReport
	// Digest covers all that the last call has depended on. Reads are that, beside the object and its children.
	Digest uint64 `json:"digest"`
	Reads  []read `json:"reads,omitempty"`
	// Due is the earliest time that the call has asked for, or the end of its back-off.
	Due time.Time `json:"due,omitzero"`
	// SeenBy is when the snapshots must show the call's writes.
	SeenBy time.Time `json:"seenBy,omitzero"`
	// Failures counts the calls in a row that have failed, or whose attempt has, while the object has had OwnDigest.
	Failures  int    `json:"failures,omitempty"`
	OwnDigest uint64 `json:"ownDigest,omitempty"`
	MayBeSlow bool   `json:"mayBeSlow,omitempty"`

	// These are set with IsQueued.
	QueuedAt  time.Time `json:"queuedAt,omitzero"`
	IsRoutine bool      `json:"isRoutine,omitempty"`
}

// An objectReport is what an object adds to the outputs of each run. Recordings hold it, so its keys must never change.
type objectReport struct {
	// Object is the namespace and the name, with a slash between.
	Object   string             `json:"object"`
	Gauges   []storedGauge      `json:"gauges,omitempty"`
	Events   []lastingEvent     `json:"events,omitempty"`
	Problems []protocol.Problem `json:"problems,omitempty"`
	RunAt    time.Time          `json:"runAt,omitzero"`
	// Writes counts those that the last call has asked for.
	Writes int    `json:"writes,omitempty"`
	Error  string `json:"error,omitempty"`
	// IsUndecided is set if the last call has failed, or none is remembered.
	IsUndecided bool `json:"isUndecided,omitempty"`
	// IsQueued is set while the object waits for a call.
	IsQueued bool `json:"isQueued,omitempty"`
}

type storedGauge struct {
	Name   string            `json:"name"`
	Value  float64           `json:"value"`
	Labels map[string]string `json:"labels,omitempty"`
}

type lastingEvent struct {
	About   read   `json:"about"`
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
}

func (m *objectReport) addReports(out *Output) {
	m.Problems = out.problems
	for _, g := range out.gauges {
		m.Gauges = append(m.Gauges, storedGauge{g.name, g.value, g.labels})
	}
	for _, ledger := range out.ledgers {
		reported, _ := ledger.(lastingLedger)
		for _, binding := range slices.Sorted(maps.Keys(reported)) {
			for _, event := range reported[binding] {
				about := read{Binding: binding, Namespace: event.object.Namespace(), Name: event.object.Name()}
				m.Events = append(m.Events, lastingEvent{about, event.Warning, event.Message})
			}
		}
	}
}

// load makes the items. A file that is lost or damaged counts as empty.
func (r *reconciler) load() {
	isLost := false
	if r.out.canContinue() {
		r.path = fmt.Sprintf("%s-%016x", r.out.waits.path, backoff.Sum(0, r.objects.watch.Name))
		text, _ := readText(r.path)
		isLost = json.Unmarshal([]byte(text), &r.memory) != nil
	}
	if isLost {
		r.memory = reconcileMemory{}
	}
	r.loadRecorded()
	remembered := make(map[string]*objectMemory, len(r.memory.Objects))
	for _, m := range r.memory.Objects {
		if m != nil {
			remembered[m.Object] = m
		}
	}
	r.memory.Objects = nil
	r.items = make([]workItem, 0, len(r.objects.rows))
	isListed := make(map[string]bool, len(r.objects.rows))
	for _, row := range r.objects.rows {
		object := Object{r.objects, row}
		ref := object.Ref()
		name := ref.Namespace + "/" + ref.Name
		if isListed[name] {
			continue
		}
		isListed[name] = true
		m := remembered[name]
		if m == nil {
			m = &objectMemory{objectReport: objectReport{Object: name, IsUndecided: r.in.replay == nil}}
		}
		r.memory.Objects = append(r.memory.Objects, m)
		r.items = append(r.items, workItem{objectMemory: m, object: object, isPaused: object.isPaused()})
	}
	r.seed = r.digestOfProgram()
	r.snapshotDigests = map[string]uint64{}
	if isLost {
		r.save() // a run that cannot note how far it has come must call all objects
	}
}

func (r *reconciler) save() {
	if r.path == "" {
		return
	}
	content, err := json.Marshal(r.memory)
	if err == nil {
		err = writeFile(r.path, content)
	}
	if err != nil {
		r.in.Log.Warn("each run will call all objects, since the calls cannot be noted", "error", err.Error())
		_ = os.Remove(r.path) // an old memory would skip what has changed and changed back
		r.path = ""
	}
}
