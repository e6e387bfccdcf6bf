package main

import (
	"encoding/base64"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

const (
	valuesKey = "values.yaml"
	// The API server refuses a larger Secret.
	maxSecretSize = 1 << 20
)

var (
	owner     = hook.Field("metadata", "labels", "hookset.io/owner")
	immutable = hook.Field("immutable")
	deletion  = hook.Field("metadata", "deletionTimestamp")
)

// valuesSecret holds the values where the operator has none.
type valuesSecret struct {
	name  names.Object
	watch hook.Watch
}

func newValuesSecret(name names.Object) valuesSecret {
	return valuesSecret{name, watchSecret("values_secret", name, data, owner, immutable, deletion)}
}

// keep makes the Secret hold values, or deletes it if values is nil.
func (v valuesSecret) keep(in *hook.Input, out *hook.Output, values []byte) error {
	secret, exists, err := only(in, v.watch)
	if err != nil {
		return err
	}
	ours := exists && secret.Text(owner) == hookName
	encoded := base64.StdEncoding.EncodeToString(values)
	content := hook.Set(data, map[string]string{valuesKey: encoded})
	var obstacle string
	switch {
	case exists && secret.Get(deletion).Exists():
		// Its removal brings the next run.
	case values == nil:
		if ours {
			out.DeleteInBackground(secret.Ref())
		}
	case exists && !ours:
		obstacle = "it exists without the label hookset.io/owner=" + hookName
	case len(values) > maxSecretSize:
		obstacle = "the values exceed the 1 MiB that a Secret can hold"
	case !exists:
		out.CreateIfNotExists(hook.Document(
			hook.Set(hook.Field("apiVersion"), "v1"),
			hook.Set(hook.Field("kind"), "Secret"),
			hook.Set(hook.Field("metadata", "namespace"), v.name.Namespace),
			hook.Set(hook.Field("metadata", "name"), v.name.Name),
			hook.Set(owner, hookName),
			hook.Set(hook.Field("type"), "Opaque"),
			content,
		))
	case holdsOnly(secret, encoded):
	case secret.Get(immutable).Bool():
		out.DeleteInBackground(secret.Ref()) // the next run creates it anew
	default:
		out.Update(secret, content)
	}
	blocked := 0.0
	if obstacle != "" {
		blocked = 1
		in.Log.Warn("cannot write the values Secret: "+obstacle, "secret", v.name.Namespace+"/"+v.name.Name)
	}
	out.Gauge("hookset_cloud_provider_values_blocked", blocked, nil)
	return nil
}

func holdsOnly(secret hook.Object, encoded string) bool {
	entries := secret.Get(data).Map()
	return len(entries) == 1 && entries[valuesKey].Str == encoded
}
