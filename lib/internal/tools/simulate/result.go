package simulate

import (
	"maps"
	"slices"

	operatorhook "github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Result is where a Simulation ended. It holds credentials in clear; its Masker makes it fit to print.
type Result struct {
	Cluster *memcluster.Cluster
	Remotes map[string]*memcluster.Cluster
	Log     program.Log

	hooks   []program.Hook
	values  *values
	metrics map[string]map[string]float64 // by group, then series
}

// Values returns the values at the start and at the end.
func (r *Result) Values() (initial, final map[string]any) { return r.values.initial, r.values.current }

// Metrics returns each series, written as name{label="value"}, with its last value.
func (r *Result) Metrics() map[string]float64 {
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

// Masker returns one that knows every credential that there was at the start or is now.
func (r *Result) Masker() *mask.Masker {
	m := mask.New(program.Descriptions(r.hooks...)...)
	for _, cluster := range append(slices.Collect(maps.Values(r.Remotes)), r.Cluster) {
		objects := cluster.Objects()
		for _, change := range cluster.Changes() {
			if change.Before != nil {
				objects = append(objects, change.Before)
			}
		}
		for _, o := range objects {
			m.LearnObject(o, m.ForObject(o))
		}
	}
	for _, h := range r.hooks {
		var public [][]string
		if h.Description != nil {
			public = h.Description.PublicValues
		}
		m.GuardValues(slices.Collect(maps.Values(r.values.guarded[h.Name])), public)
	}
	m.Learn(r.values.initial, m.ForValues())
	m.Learn(r.values.current, m.ForValues())
	return m
}
