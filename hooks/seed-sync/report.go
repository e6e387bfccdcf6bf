package main

import (
	"strings"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

const (
	// syncedGauge is 1 for each seed whose copies were right after the last run.
	syncedGauge = "hookset_seed_synced"
	// failedGauge is 1 for each seed for which the last run failed, or whose finalizer the master refuses.
	failedGauge = "hookset_seed_failed"
	// terminatingGauge is 1 for each seed whose deleted Seed waits for its cleanup.
	terminatingGauge = "hookset_seed_terminating"
	// configurationsGauge counts the master's KubermaticConfigurations. None is copied unless there is exactly one.
	configurationsGauge = "hookset_seed_configurations"
)

const severalConfigurations = "the namespace has several KubermaticConfigurations, so none is copied"

// report turns visits into logs, gauges, Events and waits.
func report(in *hook.Input, out *hook.Output, m *master, visits []*visit) {
	out.Gauge(configurationsGauge, float64(len(m.configurations)), nil)
	if count := len(m.configurations); count > 1 {
		in.Log.Warn(severalConfigurations, "count", count)
	}
	changed := "changed the seed"
	if in.DryRun() {
		changed = "dry run: would change the seed"
	}
	for _, v := range visits {
		name := v.seed.source.GetName()
		for _, change := range v.changes {
			in.Log.Info(changed, "seed", name, "change", change.String())
		}
		failure := v.failure()
		if failure != "" {
			in.Log.Warn("cannot reconcile a Seed: "+failure, "seed", name)
			out.Event(v.seed.watched, hook.Event{Warning: true, Reason: "ReconcilingFailed", Message: failure})
			out.Waiting(v.seed.watched.Ref(), failure, time.Time{})
		}
		if len(m.configurations) > 1 {
			out.Waiting(v.seed.watched.Ref(), severalConfigurations, time.Time{})
		}
		gauge := func(metric string, on bool) {
			value := 0.0
			if on {
				value = 1
			}
			out.Gauge(metric, value, map[string]string{"seed": name})
		}
		gauge(syncedGauge, v.synced)
		gauge(failedGauge, failure != "")
		gauge(terminatingGauge, v.seed.terminating && (!v.release || failure != ""))
	}
}

// failure is "" if nothing is wrong with the Seed.
func (v *visit) failure() string {
	var parts []string
	if refusal := v.refusal(); refusal != "" {
		parts = append(parts, refusal)
	}
	if v.err != nil {
		parts = append(parts, v.err.Error())
	}
	if v.err != nil && v.seed.terminating {
		parts = append(parts, "if the cluster is gone for good, annotate this Seed "+orphanAnnotation+"=true")
	}
	return strings.Join(parts, "; ")
}
