// Command attempts stands for a user's hook that calls Attempt in Run, as the timers guide of 894f275 did.
// It has that hook's name and fields, and so replays its recordings.
package main

import (
	"time"

	"github.com/hookset/hookset/lib/hook"
)

var leases = hook.Watch{Name: "leases", APIVersion: "v1", Kind: "ConfigMap", Fields: hook.Fields{hook.Field("data", "expires")}}

func main() {
	hook.Main(hook.Hook{Name: "expire", Summary: "Ends all leases, slowly.", Setup: func(hook.Settings) (hook.Job, error) {
		return hook.Job{Watches: []hook.Watch{leases}, Writes: []hook.Permission{leases.Permit("delete")}, Run: run}, nil
	}})
}

func run(in *hook.Input, out *hook.Output) error {
	for lease := range in.Snapshot(leases) {
		err := out.Attempt(lease, func() error {
			if !in.Offline() {
				time.Sleep(time.Second)
			}
			return nil
		})
		if err == nil {
			out.DeleteInBackground(lease.Ref())
		}
	}
	return nil
}
