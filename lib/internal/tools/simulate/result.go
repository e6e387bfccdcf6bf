package simulate

import (
	"encoding/json"
	"maps"
	"slices"

	operatorhook "github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

// An Outcome is what has happened between two moments.
type Outcome struct {
	Cluster               *memcluster.Cluster
	Remotes               map[string]*memcluster.Cluster
	InitialValues, Values map[string]any
	// Metrics holds each series, written as name{label="value"}, with its last value.
	Metrics    map[string]float64
	Log        program.Log
	Operations []Requested
	// Reviews are the answers of admission webhooks that deny, warn or mutate.
	Reviews     []webhook.Review
	Conversions []Conversion
}

// IsEmpty reports whether nothing was printed and no object has changed.
func (o Outcome) IsEmpty() bool {
	for _, remote := range o.Remotes {
		if len(remote.Changes()) > 0 {
			return false
		}
	}
	return o.Log.Size() == 0 && len(o.Reviews) == 0 && len(o.Cluster.Changes()) == 0
}

// Requested is an operation that a hook has asked for.
type Requested struct {
	Hook  string
	Entry operation.Entry
	JSON  json.RawMessage
}

// A Result is where a Simulation ended. It holds credentials in clear; its Masker makes it fit to print.
type Result struct {
	Outcome
	// Stages are start-up, and then each step that was reached.
	Stages []Stage

	hooks []program.Hook
	// others are objects that hooks may have seen, and that no cluster here need have.
	others  []memcluster.Object
	values  *values
	metrics map[string]map[string]float64 // by group, then series
}

func (r *Result) currentMetrics() map[string]float64 {
	all := map[string]float64{}
	for _, group := range r.metrics {
		maps.Copy(all, group)
	}
	return all
}

// noteMetrics replaces each group that a run names, as the operator does.
func (r *Result) noteMetrics(metrics []operatorhook.MetricOperation) {
	for _, metric := range metrics {
		r.metrics[metric.Group] = map[string]float64{}
	}
	for _, metric := range metrics {
		if metric.Value != nil {
			r.metrics[metric.Group][program.Series(metric.Name, metric.Labels)] = *metric.Value
		}
	}
}

// Masker returns one that knows every credential that there was at the start or the end of any stage.
func (r *Result) Masker() *mask.Masker {
	m := mask.New(program.Descriptions(r.hooks...)...)
	for _, h := range r.hooks {
		var public [][]string
		if h.Description != nil {
			public = h.Description.PublicValues
		}
		m.GuardValues(slices.Collect(maps.Values(r.values.guarded[h.Name])), public)
	}
	learnt := map[memcluster.Object]bool{nil: true}
	learn := func(objects ...memcluster.Object) {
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
			learn(cluster.Objects()...)
			for _, change := range cluster.Changes() {
				learn(change.Before)
			}
		}
		m.Learn(outcome.InitialValues, m.ForValues())
		m.Learn(outcome.Values, m.ForValues())
	}
	learn(r.others...)
	return m
}
