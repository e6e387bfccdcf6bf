package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// FromSecrets has, by a variable's name, the entry of a Secret in the operator's namespace that holds its value.
type FromSecrets map[string]corev1.SecretKeySelector

// Env returns the variables for a container.
func (f FromSecrets) Env() []corev1.EnvVar {
	env := []corev1.EnvVar{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: new(f[name])}})
	}
	return env
}

// listSettings describes the hooks while they are disabled. A hook then lists its settings whatever their values are.
func listSettings(ctx context.Context, launch program.Launch, hooks []*program.Hook) error {
	return launch.With(protocol.Only, NoHook).Describe(ctx, hooks...)
}

func secretSettings(ctx context.Context, launch program.Launch, hooks []*program.Hook) ([]string, error) {
	err := listSettings(ctx, launch, hooks)
	return program.SecretSettings(hooks...), err
}

// WithPlaceholders gives a value to each credential that has none here, and that an operator gets by other means.
func WithPlaceholders(ctx context.Context, launch program.Launch, hooks []*program.Hook) (program.Launch, error) {
	names, err := secretSettings(ctx, launch, hooks)
	return withPlaceholders(launch, names), err
}

func withPlaceholders(launch program.Launch, names []string) program.Launch {
	for _, name := range names {
		if launch.Value(name) == "" {
			launch = launch.With(name, program.Placeholder)
		}
	}
	return launch
}

// Credentials say how an installation gets the hooks' Secret settings.
type Credentials struct {
	FromSecrets FromSecrets
	// Advice says what can still give a credential that no Secret gives. Without it, the hooks see that one empty.
	Advice string
	Note   func(string)
}

// A Describer asks hooks about themselves, and returns the Launch that it has used.
type Describer func(context.Context, program.Launch, []*program.Hook) (program.Launch, error)

// Describe refuses a credential that would be written out. It asks the hooks again only if they have one, or may fail for lack of one.
func (c Credentials) Describe(ctx context.Context, launch program.Launch, hooks []*program.Hook, describe Describer) (program.Launch, error) {
	described, err := describe(ctx, launch, hooks)
	if err == nil && len(c.FromSecrets) == 0 && len(program.SecretSettings(hooks...)) == 0 {
		return described, nil
	}
	if launch, err = c.prepare(ctx, launch, hooks); err != nil {
		return launch, err
	}
	return describe(ctx, launch, hooks)
}

func (c Credentials) prepare(ctx context.Context, launch program.Launch, hooks []*program.Hook) (program.Launch, error) {
	secret, err := secretSettings(ctx, launch, hooks)
	if err != nil {
		return launch, err
	}
	supplied := slices.Sorted(maps.Keys(c.FromSecrets))
	for _, name := range supplied {
		isDeclared := slices.ContainsFunc(hooks, func(h *program.Hook) bool { return h.Declares(name) })
		if isDeclared && !slices.Contains(secret, name) {
			return launch, fmt.Errorf("%s is not marked Secret, so permissions may depend on it, and recordings hold it; give it with --set", name)
		}
	}
	for _, name := range secret {
		remedy := cmp.Or(c.Advice, "name its Secret in "+FileName+", or with --set-from-secret "+name+"=SECRET/KEY")
		switch {
		case isSet(launch, name):
			return launch, fmt.Errorf("%s is a credential, and is never written out; %s", name, remedy)
		case slices.Contains(supplied, name):
			continue
		case c.Advice == "":
			launch = launch.With(name, "")
		default:
			supplied = append(supplied, name)
		}
		c.Note("The operator gets no " + name + ", which is a credential; " + remedy + ".")
	}
	return withPlaceholders(launch, supplied), nil
}
