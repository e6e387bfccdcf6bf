// Command remove-csi-taints releases Nodes for scheduling once CSI is ready on them.
package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
	"github.com/hookset/hookset/lib/nodes"
	"github.com/hookset/hookset/lib/selector"
)

// waitingGauge counts the Nodes that keep the taint because CSI is not ready on them.
const waitingGauge = "hookset_csi_nodes_waiting"

func main() {
	hook.Main(hook.Hook{
		Name:     "remove-csi-taints",
		Summary:  "Removes the csi-not-bootstrapped taint from Nodes whose CSINode shows that CSI is ready.",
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
	watch := hook.Watch{
		Name: "nodes", APIVersion: "v1", Kind: "Node", LabelSelector: share, SkipWait: true,
		Fields: hook.Fields{nodes.TaintKeys},
	}
	return hook.Job{
		Queue:      "/modules/node-manager/remove_csi_taints",
		BeforeHelm: 20,
		Watches:    []hook.Watch{nodes.CSINodes(), watch},
		Writes:     []hook.Permission{watch.Permit("get", "update")},
		Tolerates:  []string{taint},
		Run:        remover{watch, taint, required}.run,
	}, cmp.Or(taintErr, driversErr, shareErr)
}

func (r remover) run(in *hook.Input, out *hook.Output) error {
	driversOf := nodes.CSIDrivers(in)
	var waiting int
	var driverless []string
	for node := range in.Snapshot(r.nodes) {
		if !nodes.HasTaint(node, r.taint) {
			continue
		}
		registered, hasCSINode := driversOf(node)
		if !hasCSINode || !r.required.metBy(registered) {
			waiting++
			out.Waiting(node.Ref(), r.lack(hasCSINode), time.Time{})
			continue
		}
		if len(registered) == 0 {
			driverless = append(driverless, node.Name())
		}
		out.Update(node, hook.RemoveWhere(nodes.TaintKeys, "key", r.taint))
	}
	if count := len(driverless); count > 0 {
		in.Log.Warn("releasing Nodes that have no CSI driver yet; set "+driversSetting.Name+" to wait for one",
			"count", count, "first", strings.Join(driverless[:min(count, 10)], ", "))
	}
	out.Gauge(waitingGauge, float64(waiting), nil)
	return nil
}

func (r remover) lack(hasCSINode bool) string {
	switch {
	case !hasCSINode:
		return "no CSI driver has registered on the Node"
	case r.required.atLeastOne:
		return "the Node's CSINode lists no driver"
	}
	return "the Node's CSINode does not list all of " + strings.Join(r.required.names, ", ")
}
