package hookctl

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/rights"
)

// describeAny fills in the hooks and settings of an Installation, from programs in any language.
func describeAny(ctx context.Context, in *install.Installation, launch program.Launch, programs []program.Program, allowed permissions) (err error) {
	onLibrary, scripts := program.SplitScripts(programs)
	if in.Scripts, err = describeScripts(ctx, launch, scripts, allowed); err != nil {
		return err
	}
	in.Hooks, in.Settings, err = describe(ctx, launch, onLibrary, len(scripts) == 0)
	return err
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
		if config.HasWebhooks() {
			return nil, fmt.Errorf("%s has webhook bindings, whose Service, certificates and permissions hookctl does not know", p.Name)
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
