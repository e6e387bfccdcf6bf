// Command release-nodes removes a start-up taint from each Node once all that the Node needs is ready.
package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/nodes"
	"github.com/hookset/hookset/lib/selector"
)

const waitingReason = "StartupTaintKept"

const (
	// waitingGauge counts the Nodes that keep the start-up taint, by the requirement that does not hold.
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
		Name:     "release-nodes",
		Summary:  "Removes a start-up taint from each Node once its DaemonSets, conditions and CSI drivers are ready.",
		Settings: []hook.Setting{daemonSetsSetting, conditionsSetting, driversSetting, taintSetting, selector.Nodes, nodes.Events},
		Tunable:  []hook.Setting{selector.Nodes},
		Setup:    setup,
	})
}

// A gate is a taint, and what its removal waits for.
type gate struct {
	taint        string
	requirements []requirement
	nodes, pods  hook.Watch
	hasEvents    bool
}

func setup(settings hook.Settings) (hook.Job, error) {
	daemonSets, daemonSetsErr := hook.Parse(settings, daemonSetsSetting, listOf(parseDaemonSet))
	nodeConditions, conditionsErr := hook.Parse(settings, conditionsSetting, listOf(parseCondition))
	drivers, driversErr := hook.Parse(settings, driversSetting, listOf(parseDriver))
	taint, taintErr := hook.Parse(settings, taintSetting, parseTaint)
	share, shareErr := hook.Parse(settings, selector.Nodes, selector.Rules)
	hasEvents, eventsErr := hook.Parse(settings, nodes.Events, hook.ParseSwitch)
	if err := cmp.Or(daemonSetsErr, conditionsErr, driversErr, taintErr, shareErr, eventsErr); err != nil {
		return hook.Job{}, err
	}
	if len(daemonSets)+len(nodeConditions)+len(drivers) == 0 {
		return hook.Job{Off: "set " + daemonSetsSetting.Name + ", " + conditionsSetting.Name + " or " + driversSetting.Name}, nil
	}
	g := gate{taint: taint, requirements: slices.Concat([]requirement{ready}, nodeConditions, daemonSets, drivers), pods: podsOf(daemonSets), hasEvents: hasEvents}
	g.nodes = hook.Watch{
		Name: "nodes", APIVersion: "v1", Kind: "Node", LabelSelector: share, SkipWait: true,
		Fields: hook.Fields{nodes.TaintKeys, conditions, created},
	}
	for _, r := range g.requirements {
		g.nodes.Fields = append(g.nodes.Fields, r.appliesTo.Fields()...)
	}
	if hasEvents {
		g.nodes = g.nodes.WithLastingEvents(waitingReason, "default")
	}
	job := hook.Job{
		Queue: "release-nodes", IsolateFailures: true, Watches: []hook.Watch{g.nodes},
		Writes: []hook.Permission{g.nodes.Permit("get", "update")}, Tolerates: []string{taint}, Run: g.run,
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
		if len(lacks) == 0 {
			out.Update(node, hook.RemoveWhere(nodes.TaintKeys, "key", g.taint))
			continue
		}
		if since := node.Get(created).Time(); !since.IsZero() {
			oldest = max(oldest, in.Now().Sub(since))
		}
		if g.hasEvents {
			out.Event(node, hook.Event{Reason: waitingReason, Message: "The taint " + g.taint + " stays: " + strings.Join(lacks, "; ")})
		}
	}
	for i, r := range g.requirements {
		// One requirement may be listed with several selectors.
		if !slices.ContainsFunc(g.requirements[:i], func(earlier requirement) bool { return earlier.String() == r.String() }) {
			out.Gauge(waitingGauge, float64(waiting[r.String()]), map[string]string{"requirement": r.String()})
		}
	}
	out.Gauge(oldestGauge, oldest.Truncate(time.Second).Seconds(), nil)
	return nil
}

// checker returns a function that says what a Node lacks for a requirement, or "" if that holds.
// It reads only the snapshots that the requirements need.
func (g gate) checker(in *hook.Input, gated []hook.Object) func(requirement, hook.Object) string {
	var agents map[agent]podState
	var driversOf func(hook.Object) ([]string, bool)
	return func(r requirement, node hook.Object) string {
		switch r.kind {
		case daemonSet:
			if agents == nil {
				agents = agentsOn(gated, in.Snapshot(g.pods), in.Now())
			}
			return agents[agent{r.name, node.Name()}].lack(r)
		case csiDriver:
			if driversOf == nil {
				driversOf = nodes.CSIDrivers(in)
			}
			drivers, _ := driversOf(node)
			if !slices.ContainsFunc(drivers, func(name string) bool { return strings.EqualFold(name, r.name) }) {
				return "the Node's CSINode does not list the " + r.String()
			}
		case condition:
			if !hasCondition(node, r.name, r.status) {
				return "the Node lacks the " + r.String()
			}
		}
		return ""
	}
}

// hasCondition is for a Node or a Pod.
func hasCondition(object hook.Object, conditionType, status string) bool {
	for entry := range object.List(conditions) {
		if strings.EqualFold(entry.Get("type").Str, conditionType) {
			return entry.Get("status").Str == status
		}
	}
	return false
}
