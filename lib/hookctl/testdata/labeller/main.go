// Command labeller labels each Node, fails for one named bad, and adds the argument of each of its calls to the file $CALLS.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/hookset/hookset/lib/hook"
)

func main() {
	if calls, err := os.OpenFile(os.Getenv("CALLS"), os.O_APPEND|os.O_WRONLY, 0); err == nil {
		fmt.Fprintln(calls, os.Args[1:])
	}
	value := hook.Setting{Name: "LABEL_VALUE", Default: "yes", Help: "the label's value"}
	events := hook.Setting{Name: "HOOKSET_EVENTS", Help: "is not used"}
	seen := hook.Field("metadata", "labels", "seen")
	nodes := hook.Watch{Name: "nodes", APIVersion: "v1", Kind: "Node", Fields: hook.Fields{seen}}
	hook.Main(hook.Hook{Name: "labeller", Summary: "Labels Nodes.", Settings: []hook.Setting{value, events}, Setup: func(settings hook.Settings) (hook.Job, error) {
		return hook.Job{
			Watches: []hook.Watch{nodes}, Writes: []hook.Permission{nodes.Permit("get", "update")},
			Run: func(in *hook.Input, out *hook.Output) error {
				for node := range in.Snapshot(nodes) {
					if node.Name() == "bad" {
						return errors.New("a bad Node")
					}
					if node.Text(seen) != settings.Get(value) || node.Name() == "always" {
						out.Update(node, hook.Set(seen, settings.Get(value)))
					}
				}
				return nil
			},
		}, nil
	}})
}
