package simulate

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Cluster is the objects of one cluster at the end of an Outcome, and the changes that have led there.
type Cluster struct {
	Objects kube.Objects
	Changes kube.ChangeSet
	// engine is nil if none has had the objects, as with a remote.
	engine Engine
}

// AsGiven returns one of the Objects without the metadata that has been made up for it.
func (c Cluster) AsGiven(o kube.Object) kube.Object {
	if c.engine == nil {
		return o
	}
	return c.engine.AsGiven(o)
}

// An Outcome is what has happened between two moments.
type Outcome struct {
	Cluster               Cluster
	Remotes               map[string]Cluster
	InitialValues, Values map[string]any
	// Metrics holds each series, written as name{label="value"}, with its last value.
	Metrics map[string]float64
	// RunAt is the earliest time for which the hooks wait at the end, or zero.
	RunAt time.Time
	// Problems are those of each hook's last run.
	Problems   []protocol.Problem
	Log        program.Log
	Operations []Requested
	// Reviews are the answers of admission webhooks that deny, warn or mutate.
	Reviews     []program.Review
	Conversions []Conversion
}

// IsEmpty reports whether nothing was printed and no object has changed.
func (o Outcome) IsEmpty() bool {
	for _, remote := range o.Remotes {
		if len(remote.Changes) > 0 {
			return false
		}
	}
	return o.Log.Size() == 0 && len(o.Reviews) == 0 && len(o.Cluster.Changes) == 0
}

// Requested is an operation that a hook has asked for.
type Requested struct {
	Hook   string
	Target kube.Key
	JSON   json.RawMessage
}

// A Conversion is an object, and what a client reads in another version.
type Conversion struct{ Given, Converted kube.Object }

// A Stage is what the hooks did at start-up, or after one step. The step's own edits are not among its changes.
type Stage struct {
	Title string
	Outcome
}

// A Result is where a Simulation ended. It holds credentials in clear; its Masker makes it fit to print.
type Result struct {
	Outcome
	// Stages are start-up, and then each step that was reached.
	Stages []Stage

	hooks   []*program.Hook
	guarded []kube.Object
	values  *Values
}

// Masker returns one that knows every credential that there was at the start or the end of any stage.
func (r *Result) Masker() *mask.Masker {
	m := mask.New(r.hooks...)
	for _, h := range r.hooks {
		m.GuardValues(slices.Collect(maps.Values(r.values.guarded[h.Name])), h.Description.PublicValues)
	}
	learnt := map[kube.Object]bool{nil: true}
	learn := func(objects ...kube.Object) {
		for _, o := range objects {
			if !learnt[o] {
				learnt[o] = true
				m.LearnObject(o, m.ForObject(o))
			}
		}
	}
	outcomes := []Outcome{r.Outcome}
	for _, stage := range r.Stages {
		outcomes = append(outcomes, stage.Outcome)
	}
	for _, outcome := range outcomes {
		for _, cluster := range append(slices.Collect(maps.Values(outcome.Remotes)), outcome.Cluster) {
			learn(cluster.Objects.Sorted()...)
			for _, change := range cluster.Changes {
				learn(change.Before)
			}
		}
		m.Learn(outcome.InitialValues, m.ForValues())
		m.Learn(outcome.Values, m.ForValues())
	}
	learn(r.guarded...)
	return m
}
