// Command release-nodes removes a start-up taint from each Node once all that the Node needs is ready.
package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/hooks/internal/templates"
	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/nodes"
	"github.com/hookset/hookset/lib/selector"
)

const waitingReason = "StartupTaintKept"

// release stands in the gauge for the write that removes the taint.
const release = "release"

const (
	// waitingGauge counts the Nodes that keep the start-up taint, by the requirement that does not hold.
	// A Node whose requirements all hold counts under "release" until the taint is gone.
	waitingGauge = "hookset_gate_nodes_waiting"
	// oldestGauge is the age of the oldest Node that keeps the start-up taint.
	oldestGauge = "hookset_gate_oldest_waiting_seconds"
)

var (
	// A heartbeat changes only the times of a condition, and so brings no run.
	conditions = hook.Field("status", "conditions").Each("type", "status")
	created    = hook.Field("metadata", "creationTimestamp")
)

func main() {
	hook.Main(hook.Hook{
		Name:    "release-nodes",
		Summary: "Removes a start-up taint from each Node once its DaemonSets, conditions and CSI drivers are ready.",
		Settings: []hook.Setting{
			daemonSetsSetting, conditionsSetting, driversSetting, taintSetting, selector.Nodes, nodes.Events,
			templates.ConfigMapSetting, templates.NoExecuteSetting, templates.CSITaintSetting,
		},
		Tunable: []hook.Setting{selector.Nodes, templates.NoExecuteSetting},
		Setup:   setup,
	})
}

// A gate is a taint, and what its removal waits for.
type gate struct {
	taint        string
	requirements []requirement
	nodes, pods  hook.Watch
	// templates is nil if there are none.
	templates *templates.Source
	hasEvents bool
}

func setup(settings hook.Settings) (hook.Job, error) {
	daemonSets, daemonSetsErr := hook.Parse(settings, daemonSetsSetting, listOf(parseDaemonSet))
	nodeConditions, conditionsErr := hook.Parse(settings, conditionsSetting, listOf(parseCondition))
	drivers, driversErr := hook.Parse(settings, driversSetting, listOf(parseDriver))
	taint, taintErr := hook.Parse(settings, taintSetting, parseTaint)
	share, shareErr := hook.Parse(settings, selector.Nodes, selector.Rules)
	hasEvents, eventsErr := hook.Parse(settings, nodes.Events, hook.ParseSwitch)
	source, sourceErr := templates.NewSource(settings)
	if err := cmp.Or(daemonSetsErr, conditionsErr, driversErr, taintErr, shareErr, eventsErr, sourceErr); err != nil {
		return hook.Job{}, err
	}
	if len(daemonSets)+len(nodeConditions)+len(drivers) == 0 {
		return hook.Job{Off: "set " + daemonSetsSetting.Name + ", " + conditionsSetting.Name + " or " + driversSetting.Name}, nil
	}
	g := gate{
		taint: taint, requirements: slices.Concat([]requirement{ready}, nodeConditions, daemonSets, drivers),
		pods: podsOf(daemonSets), templates: source, hasEvents: hasEvents,
	}
	g.nodes = hook.Watch{
		Name: "nodes", APIVersion: "v1", Kind: "Node", LabelSelector: share, SkipWait: true,
		Fields: hook.Fields{nodes.TaintKeys, conditions, created},
	}
	if source != nil {
		g.requirements = append(g.requirements, requirement{kind: template, name: source.Ref().Namespace + "/" + source.Ref().Name})
		g.nodes.Fields = append(templates.NodeFields(), conditions, created)
	}
	for _, r := range g.requirements {
		g.nodes.Fields = append(g.nodes.Fields, r.appliesTo.Fields()...)
	}
	if hasEvents {
		g.nodes = g.nodes.WithLastingEvents(waitingReason, "default")
	}
	job := hook.Job{
		Watches: []hook.Watch{g.nodes},
		Writes:  []hook.Permission{g.nodes.Permit("get", "update")}, Tolerates: []string{taint}, Run: g.run,
	}
	for _, r := range daemonSets {
		namespace, name, _ := strings.Cut(r.name, "/")
		job.DaemonSets = append(job.DaemonSets, hook.DaemonSet{Namespace: namespace, Name: name, NodeSelector: r.selectorText})
	}
	if len(daemonSets) > 0 {
		job.Watches = append(job.Watches, g.pods)
	}
	if len(drivers) > 0 {
		job.Watches = append(job.Watches, nodes.CSINodes())
	}
	if source != nil {
		job.Watches = append(job.Watches, source.ConfigMap)
	}
	return job, nil
}

func (g gate) run(in *hook.Input, out *hook.Output) error {
	var gated []hook.Object
	for node := range in.Snapshot(g.nodes) {
		if nodes.HasTaint(node, g.taint) {
			gated = append(gated, node)
		}
	}
	lackOf := g.checker(in, gated)
	waiting := map[string]int{}
	var oldest time.Duration
	for _, node := range gated {
		var lacks []string
		for _, r := range g.requirements {
			if !r.appliesTo.Matches(node) {
				continue
			}
			if lack := lackOf(r, node); lack != "" && !slices.Contains(lacks, lack) {
				lacks = append(lacks, lack)
				waiting[r.String()]++
			}
		}
		message := "The taint " + g.taint + " stays: " + strings.Join(lacks, "; ")
		// Only a later snapshot shows whether the write has held, so the Node still counts as waiting.
		if len(lacks) == 0 {
			out.Update(node, hook.RemoveWhere(nodes.TaintKeys, "key", g.taint))
			waiting[release]++
			message = "Every requirement holds, and the hook has asked to remove the taint " + g.taint +
				". If this Event stays, the release does not hold: a policy refuses it, or something puts the taint back"
		}
		since := node.Get(created).Time()
		if !since.IsZero() {
			oldest = max(oldest, in.Now().Sub(since))
		}
		if len(lacks) > 0 {
			out.Waiting(node.Ref(), strings.Join(lacks, "; "), since)
		}
		if g.hasEvents {
			out.Event(node, hook.Event{Reason: waitingReason, Message: message})
		}
	}
	for i, r := range g.requirements {
		// One requirement may be listed with several selectors.
		if !slices.ContainsFunc(g.requirements[:i], func(earlier requirement) bool { return earlier.String() == r.String() }) {
			out.Gauge(waitingGauge, float64(waiting[r.String()]), map[string]string{"requirement": r.String()})
		}
	}
	if waiting[release] > 0 {
		out.Gauge(waitingGauge, float64(waiting[release]), map[string]string{"requirement": release})
	}
	out.Gauge(oldestGauge, oldest.Truncate(time.Second).Seconds(), nil)
	return nil
}
