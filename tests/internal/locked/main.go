// Command locked is a user's own hook whose Setup fails without its credential.
package main

import (
	"fmt"

	"github.com/hookset/hookset/lib/hook"
)

var key = hook.Setting{Name: "KEY", Secret: true}

func main() { hook.Main(hook.Hook{Name: "locked", Settings: []hook.Setting{key}, Setup: setup}) }

func setup(settings hook.Settings) (hook.Job, error) {
	if value := settings.Get(key); len(value) < 8 {
		return hook.Job{}, fmt.Errorf("the key %q is too short", value)
	}
	nodes := hook.Watch{Name: "nodes", APIVersion: "v1", Kind: "Node"}
	return hook.Job{Watches: []hook.Watch{nodes}, Run: func(*hook.Input, *hook.Output) error { return nil }}, nil
}
