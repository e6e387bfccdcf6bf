// Command my-hook copies each Node's zone to another label.
package main

import (
	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

var (
	labelSetting = hook.Setting{Name: "ZONE_LABEL", Default: "example.com/zone", Help: "the label to keep"}

	zone = hook.Field("metadata", "labels", "topology.kubernetes.io/zone")
)

func main() {
	hook.Main(hook.Hook{
		Name:     "my-hook",
		Summary:  "Copies each Node's zone to another label.",
		Settings: []hook.Setting{labelSetting},
		Tunable:  []hook.Setting{labelSetting},
		Setup:    setup,
	})
}

func setup(settings hook.Settings) (hook.Job, error) {
	key, err := hook.Parse(settings, labelSetting, names.Key)
	label := hook.Field("metadata", "labels", key)
	nodes := hook.Watch{Name: "nodes", APIVersion: "v1", Kind: "Node", Fields: hook.Fields{zone, label}}
	return hook.Job{
		Watches: []hook.Watch{nodes},
		Writes:  []hook.Permission{nodes.Permit("get", "update")},
		Run: func(in *hook.Input, out *hook.Output) error {
			hook.Reconcile(in, out, nodes, func(node hook.Object, out *hook.Output) error {
				if want := node.Text(zone); want != "" && node.Text(label) != want {
					out.Update(node, hook.Set(label, want))
				}
				return nil
			})
			return nil
		},
	}, err
}
