package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

// report turns outcomes into logs, gauges and writes on the master.
func report(in *hook.Input, out *hook.Output, m *master, outcomes []outcome) {
	out.Gauge("hookset_seed_configurations", float64(len(m.configurations)), nil)
	if count := len(m.configurations); count > 1 {
		in.Log.Warn("the namespace has several KubermaticConfigurations, so none is copied", "count", count)
	}
	changed := "changed the seed"
	if in.DryRun() {
		changed = "dry run: would change the seed"
	}
	for i, s := range m.seeds {
		result, name := outcomes[i], s.source.GetName()
		for _, change := range result.changes {
			in.Log.Info(changed, "seed", name, "change", change.String())
		}
		switch {
		case result.hold:
			out.Update(s.watched, hook.Set(finalizers, append(s.finalizers, syncFinalizer)))
		case result.release:
			out.Update(s.watched, hook.Set(finalizers, without(s.finalizers, syncFinalizer)))
		}
		if result.err != nil {
			message := result.err.Error()
			if s.terminating {
				message += "; if the cluster is gone for good, annotate this Seed " + orphanAnnotation + "=true"
			}
			in.Log.Warn("cannot reconcile a Seed: "+message, "seed", name)
			out.CreateOrUpdate(failureEvent(s.watched, message, in.Now()))
		}
		gauge := func(metric string, on bool) {
			value := 0.0
			if on {
				value = 1
			}
			out.Gauge(metric, value, map[string]string{"seed": name})
		}
		gauge("hookset_seed_synced", result.synced)
		gauge("hookset_seed_failed", result.err != nil)
		gauge("hookset_seed_terminating", s.terminating && !result.release)
	}
}

type event struct {
	APIVersion     string          `json:"apiVersion"`
	Kind           string          `json:"kind"`
	Metadata       objectReference `json:"metadata"`
	InvolvedObject objectReference `json:"involvedObject"`
	Type           string          `json:"type"`
	Reason         string          `json:"reason"`
	Message        string          `json:"message"`
	Source         eventSource     `json:"source"`
	FirstTimestamp string          `json:"firstTimestamp"`
	LastTimestamp  string          `json:"lastTimestamp"`
	Count          int             `json:"count"`
}

type objectReference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid,omitempty"`
}

type eventSource struct {
	Component string `json:"component"`
}

// failureEvent has one name for each Seed, so a repeat replaces it.
func failureEvent(seed hook.Object, message string, now time.Time) event {
	const longestPrefix = 200 // leaves room for the suffix in a name's 253 characters
	ref, timestamp := seed.Ref(), now.UTC().Format(time.RFC3339)
	digest := sha256.Sum256([]byte(ref.Name))
	name := fmt.Sprintf("%s.seed-sync-%x", strings.TrimRight(ref.Name[:min(len(ref.Name), longestPrefix)], ".-"), digest[:4])
	return event{
		APIVersion: "v1", Kind: "Event", Metadata: objectReference{Namespace: ref.Namespace, Name: name},
		InvolvedObject: objectReference{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, seed.UID()},
		Type:           "Warning", Reason: "ReconcilingFailed", Message: message, Source: eventSource{"seed-sync"},
		FirstTimestamp: timestamp, LastTimestamp: timestamp, Count: 1,
	}
}
