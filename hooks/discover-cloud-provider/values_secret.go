package main

import (
	"time"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

// The API server refuses a larger Secret.
const maxSecretSize = 1 << 20

// blockedGauge is 1 while the values Secret cannot be written.
const blockedGauge = "hookset_cloud_provider_values_blocked"

// valuesSecret holds the values where the operator has none.
type valuesSecret names.Object

func (v valuesSecret) watch() hook.Watch {
	watch := watchSecret("values_secret", names.Object(v))
	watch.Exact = hook.Fields{data}
	return watch.Installed()
}

// keep makes the Secret hold values, or empties it if values is nil.
func (v valuesSecret) keep(in *hook.Input, out *hook.Output, values []byte) {
	secret := []hook.Change{
		hook.Set(hook.Field("apiVersion"), "v1"),
		hook.Set(hook.Field("kind"), "Secret"),
		hook.Set(hook.Field("metadata", "name"), v.Name),
	}
	if values != nil {
		secret = append(secret, hook.Set(hook.Field("stringData", "values.yaml"), string(values)))
	}
	ref, blocked := hook.Ref{APIVersion: "v1", Kind: "Secret", Namespace: v.Namespace, Name: v.Name}, 0.0
	switch {
	case len(values) > maxSecretSize:
		blocked = 1
		in.Log.Warn("cannot write the values Secret: the values exceed the 1 MiB that a Secret can hold", "secret", v.Namespace+"/"+v.Name)
		out.Waiting(ref, "the values exceed the 1 MiB that a Secret can hold", time.Time{})
	case values != nil || v.holdsOwnData(in):
		if kept := hook.Keep(out, hook.Document(secret...)); kept.Reason != "Reconciled" && kept.Reason != "Progressing" {
			blocked = 1
			out.Waiting(ref, kept.Message, time.Time{})
		}
	}
	out.Gauge(blockedGauge, blocked, nil)
}

func (v valuesSecret) holdsOwnData(in *hook.Input) bool {
	for secret := range in.Snapshot(v.watch()) {
		isOwn := secret.Get(hook.Field("metadata", "labels")).Map()["hookset.io/owner"].Str == name
		if isOwn && len(secret.Get(data).Map()) > 0 {
			return true
		}
	}
	return false
}
