package hookctl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/rights"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

// describeAny fills in the hooks and settings of an Installation, from programs in any language.
func describeAny(ctx context.Context, in *install.Installation, launch program.Launch, programs []program.Program, allowed permissions) (err error) {
	onLibrary, scripts := program.SplitScripts(programs)
	if in.Scripts, err = describeScripts(ctx, launch, scripts, allowed); err != nil {
		return err
	}
	in.Hooks, in.Settings, err = describe(ctx, launch, onLibrary, len(scripts) == 0)
	if err != nil || !in.HasWebhooks() {
		return err
	}
	return checkWebhooks(ctx, launch, programs, in.Namespace)
}

// isGiven reports whether the user has chosen a setting, with --set or in the environment.
func isGiven(launch program.Launch, name string) bool {
	return os.Getenv(name) != "" || slices.ContainsFunc(launch.Settings, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
}

// withEvents turns Events on if one of the hooks can write them, unless the user has said otherwise.
func withEvents(launch program.Launch, descriptions []hook.Description) program.Launch {
	isDeclared := slices.ContainsFunc(descriptions, func(d hook.Description) bool { return install.Declares(d, protocol.Events) })
	if isDeclared && !isGiven(launch, protocol.Events) {
		launch.Settings = append(slices.Clip(launch.Settings), protocol.Events+"=true")
	}
	return launch
}

// describeToInstall is describeAny with the settings that manifests and charts turn on.
func describeToInstall(ctx context.Context, in *install.Installation, launch program.Launch, programs []program.Program, allowed permissions) error {
	onLibrary, _ := program.SplitScripts(programs)
	descriptions, err := launch.DescribeAll(ctx, onLibrary)
	if err != nil {
		return err
	}
	return describeAny(ctx, in, withEvents(launch, descriptions), programs, allowed)
}

// checkWebhooks refuses those that could not work together, and warns of any that can lock the cluster.
func checkWebhooks(ctx context.Context, launch program.Launch, programs []program.Program, namespace string) error {
	launch.Settings = append(slices.Clip(launch.Settings), protocol.Namespace+"="+namespace)
	var registry webhook.Registry
	for _, p := range programs {
		config, err := launch.Config(ctx, p)
		if err == nil && launch.Addon && config.HasWebhooks() {
			err = errors.New("addon-operator never calls its webhook bindings")
		}
		if err := cmp.Or(err, registry.Add(p.Name, config)); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
		for _, a := range webhook.Admissions(config) {
			if lock := a.Lock(namespace); lock != "" {
				report.Note(p.Name + ": warning: " + lock + "; " + webhook.LockRemedy)
			}
		}
	}
	return nil
}

// describe also returns the settings to install. They include those in the environment, which
// plan sees too: what is installed must be what was planned.
func describe(ctx context.Context, launch program.Launch, programs []program.Program, noScripts bool) ([]hook.Description, map[string]string, error) {
	descriptions, err := launch.DescribeAll(ctx, programs)
	if err != nil {
		return nil, nil, err
	}
	if err := launch.CheckInstallSettings(descriptions, noScripts); err != nil {
		return nil, nil, err
	}
	for _, description := range descriptions {
		if description.Off != "" {
			report.Note(description.Name + " is off, and gets no permissions; to turn it on, " + description.Off + ".")
		}
	}
	settings := map[string]string{}
	for _, setting := range launch.Settings {
		name, value, _ := strings.Cut(setting, "=")
		settings[name] = value
	}
	for _, description := range descriptions {
		for _, declared := range description.Settings {
			value := os.Getenv(declared.Name)
			if _, given := settings[declared.Name]; !given && value != "" && declared.Name != protocol.Operator {
				settings[declared.Name] = value
				fmt.Fprintf(os.Stderr, "Taking %s=%s from the environment.\n", declared.Name, value)
			}
		}
	}
	return descriptions, settings, nil
}

// describeScripts takes each script's watches from its config, and gives all of them the allowed writes.
func describeScripts(ctx context.Context, launch program.Launch, scripts []program.Program, allowed permissions) (descriptions []hook.Description, _ error) {
	if len(scripts) == 0 && len(allowed) > 0 {
		return nil, rights.ErrNoScript
	}
	for _, p := range scripts {
		config, err := launch.Config(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		description, err := rights.DescribeScript(p.Name, config, allowed)
		if err != nil {
			return nil, err
		}
		descriptions = append(descriptions, description)
	}
	if len(scripts) > 0 && len(allowed) == 0 {
		report.Note("A script cannot say what it writes, so only its watches are covered. Add each write and each call of kubectl with --allow VERBS:RESOURCE.")
	}
	return descriptions, nil
}
