// Command remove-csi-taints releases Nodes for scheduling once CSI is ready on them.
package main

import (
	"cmp"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
	"github.com/hookset/hookset/lib/selector"
)

var (
	taints  = hook.Field("spec", "taints").Each("key")
	owners  = hook.Field("metadata", "ownerReferences").Each("kind", "uid")
	drivers = hook.Field("spec", "drivers").Each("name")

	csiNodes = hook.Watch{
		Name: "csinodes", APIVersion: "storage.k8s.io/v1", Kind: "CSINode", SkipWait: true, SkipUID: true,
		Fields: hook.Fields{owners, drivers},
	}
)

func main() {
	hook.Main(hook.Hook{
		Name:     "remove-csi-taints",
		Summary:  "Removes the csi-not-bootstrapped taint from Nodes that have a CSINode.",
		Settings: []hook.Setting{taintSetting, driversSetting, selector.Nodes},
		Tunable:  []hook.Setting{driversSetting, selector.Nodes},
		Setup:    setup,
	})
}

type remover struct {
	nodes    hook.Watch
	taint    string
	required driverRule
}

func setup(settings hook.Settings) (hook.Job, error) {
	taint, taintErr := hook.Parse(settings, taintSetting, names.Key)
	required, driversErr := hook.Parse(settings, driversSetting, parseDriverRule)
	share, shareErr := hook.Parse(settings, selector.Nodes, selector.Rules)
	nodes := hook.Watch{
		Name: "nodes", APIVersion: "v1", Kind: "Node", LabelSelector: share, SkipWait: true,
		Fields: hook.Fields{taints},
	}
	return hook.Job{
		Queue:           "/modules/node-manager/remove_csi_taints",
		IsolateFailures: true,
		BeforeHelm:      20,
		Watches:         []hook.Watch{csiNodes, nodes},
		Writes:          []hook.Permission{nodes.Permit("get", "update")},
		Tolerates:       []string{taint},
		Run:             remover{nodes, taint, required}.run,
	}, cmp.Or(taintErr, driversErr, shareErr)
}

func (r remover) run(in *hook.Input, out *hook.Output) error {
	csiNodeByName := map[string]hook.Object{}
	for csiNode := range in.Snapshot(csiNodes) {
		csiNodeByName[csiNode.Name()] = csiNode
	}
	var waiting int
	var driverless []string
	for node := range in.Snapshot(r.nodes) {
		if !r.tainted(node) {
			continue
		}
		csiNode, found := csiNodeByName[node.Name()]
		if !found || ownedByEarlierNode(csiNode, node) {
			waiting++
			continue
		}
		registered := driverNames(csiNode)
		if !r.required.metBy(registered) {
			waiting++
			continue
		}
		if len(registered) == 0 {
			driverless = append(driverless, node.Name())
		}
		out.Update(node, hook.RemoveWhere(taints, "key", r.taint))
	}
	if count := len(driverless); count > 0 {
		in.Log.Warn("releasing Nodes that have no CSI driver yet; set "+driversSetting.Name+" to wait for one",
			"count", count, "first", strings.Join(driverless[:min(count, 10)], ", "))
	}
	out.Gauge("hookset_csi_nodes_waiting", float64(waiting), nil)
	return nil
}

func (r remover) tainted(node hook.Object) bool {
	for taint := range node.List(taints) {
		if taint.Get("key").Str == r.taint {
			return true
		}
	}
	return false
}

// ownedByEarlierNode spots a CSINode that outlived a Node of the same name.
func ownedByEarlierNode(csiNode, node hook.Object) bool {
	for owner := range csiNode.List(owners) {
		if owner.Get("kind").Str == "Node" && owner.Get("uid").Str != node.UID() {
			return true
		}
	}
	return false
}

func driverNames(csiNode hook.Object) (registered []string) {
	for driver := range csiNode.List(drivers) {
		registered = append(registered, driver.Get("name").Str)
	}
	return registered
}
