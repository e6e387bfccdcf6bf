package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// isGiven reports whether the user has chosen a setting, with --set, in a Config or in the environment.
func isGiven(launch program.Launch, name string) bool {
	return os.Getenv(name) != "" || isSet(launch, name)
}

func isSet(launch program.Launch, name string) bool {
	return slices.ContainsFunc(launch.Settings, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
}

// Describe asks hooks about themselves as a new installation runs them: with Events on, if one of them can write
// Events and the user has not said otherwise. It returns the Launch with that setting.
func Describe(ctx context.Context, launch program.Launch, hooks []*program.Hook) (program.Launch, error) {
	withEvents := launch
	if !isGiven(launch, protocol.Events) {
		withEvents = launch.With(protocol.Events, "true")
	}
	err := withEvents.DescribeStrictly(ctx, hooks...)
	if slices.ContainsFunc(hooks, func(h *program.Hook) bool { return h.Declares(protocol.Events) }) {
		return withEvents, err
	}
	return launch, err
}

// Load fills in the Hooks, which have been described, and the Settings. Scripts get the allowed writes.
func (in *Installation) Load(ctx context.Context, launch program.Launch, hooks []*program.Hook, allowed []protocol.Permission, note func(string)) (err error) {
	in.HooksetOperator = launch.HooksetOperator
	var described, scripts []*program.Hook
	for _, h := range hooks {
		if h.Described {
			described = append(described, h)
			continue
		}
		if err := launch.Configure(ctx, h); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		scripts = append(scripts, h)
	}
	in.Hooks = slices.Concat(described, scripts)
	if err := program.DescribeScripts(hooks, allowed); err != nil {
		return err
	}
	if len(scripts) > 0 && len(allowed) == 0 {
		note("A script cannot say what it writes, so only its watches are covered. Add each write and each call of kubectl with --allow VERBS:RESOURCE.")
	}
	if in.Settings, err = settingsOf(launch, hooks, note); err != nil {
		return err
	}
	for name := range in.FromSecrets {
		delete(in.Settings, name)
	}
	in.launch = launch.With(protocol.Namespace, in.Namespace).With(protocol.Only, strings.Join(in.Names(), ","))
	if err := in.loadDisabled(ctx); err != nil {
		return err
	}
	if in.OwnCRDs, err = program.DeclaredCRDs(slices.Concat(in.Hooks, in.disabled)...); err != nil || !in.HasWebhooks() {
		return err
	}
	err = in.checkWebhooks(ctx, note)
	if err == nil && in.HooksetOperator && !in.rollsOut() {
		note("A webhook reads snapshots, which a standby lacks. So there is no leader election, and webhooks do not answer during an upgrade.")
	}
	return err
}

// loadDisabled describes such a hook anew, since it goes on converting once HOOKSET_ONLY lists it. It also asks
// the hook what it would be if it were enabled. A failure at that may be why the hook is disabled, and is passed over.
func (in *Installation) loadDisabled(ctx context.Context) error {
	enabling, listed := in.launch.With(protocol.Disable, ""), in.launch.Value(protocol.Disable)
	for _, h := range in.Hooks {
		if !h.Described || !protocol.ListsHook(listed, h.Description.Name, h.Path) {
			continue
		}
		if err := in.launch.DescribeStrictly(ctx, h); err != nil {
			return err
		}
		if enabled := new(*h); enabling.DescribeStrictly(ctx, enabled) == nil && enabling.Configure(ctx, enabled) == nil {
			in.disabled = append(in.disabled, enabled)
		}
	}
	return nil
}

// Reconfigured returns a copy whose hooks have the bindings that they ask for in its Namespace, with or without a dry run.
func (in Installation) Reconfigured(ctx context.Context, dryRun bool) (Installation, error) {
	launch := in.launch.With(protocol.Namespace, in.Namespace).With(protocol.DryRun, strconv.FormatBool(dryRun))
	in.Hooks = slices.Clone(in.Hooks)
	for i, h := range in.Hooks {
		in.Hooks[i] = new(*h)
		if err := launch.Configure(ctx, in.Hooks[i]); err != nil {
			return in, fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return in, nil
}

// settingsOf includes the settings in the environment, which plan sees too: what is installed must be what was planned.
// It leaves out credentials.
func settingsOf(launch program.Launch, hooks []*program.Hook, note func(string)) (map[string]string, error) {
	if _, err := launch.CheckInstallSettings(hooks); err != nil {
		return nil, err
	}
	for _, h := range hooks {
		if h.Description.Off != "" {
			note(h.Description.Name + " is off, and gets no permissions; to turn it on, " + h.Description.Off + ".")
		}
	}
	settings, secret := map[string]string{}, program.SecretSettings(hooks...)
	for _, setting := range launch.Settings {
		name, value, _ := strings.Cut(setting, "=")
		settings[name] = value
	}
	for _, h := range hooks {
		for _, declared := range h.Description.Settings {
			value := os.Getenv(declared.Name)
			if _, given := settings[declared.Name]; !given && value != "" && declared.Name != protocol.Operator && !slices.Contains(secret, declared.Name) {
				settings[declared.Name] = value
				note("Taking " + declared.Name + "=" + value + " from the environment.")
			}
		}
	}
	for _, name := range secret {
		delete(settings, name)
	}
	return settings, nil
}

// checkWebhooks refuses those that could not work together, and warns of any that can lock the cluster.
func (in Installation) checkWebhooks(ctx context.Context, note func(string)) error {
	var registry program.WebhookRegistry
	for _, h := range in.Hooks {
		err := in.launch.Configure(ctx, h)
		if in.launch.Addon && program.HasWebhooks(h) {
			err = program.ErrAddonWebhooks
		}
		if err := cmp.Or(err, registry.Add(h)); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		for _, a := range h.Config.Admissions() {
			if a.BlocksOwnPod() && !in.Registers {
				return fmt.Errorf("%s: webhook %q would refuse the pod that is to answer it; %s", h.Name, a.Name, program.LockRemedy)
			}
			if lock := a.Lock(in.Namespace); lock != "" {
				note(h.Name + ": warning: " + lock + "; " + program.LockRemedy)
			}
		}
	}
	return nil
}

// Names returns what the hooks on lib/hook call themselves.
func (in Installation) Names() (names []string) {
	for _, h := range in.Hooks {
		if h.Described {
			names = append(names, h.Description.Name)
		}
	}
	return names
}
