package install

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// tallied is a line that hook.Tally has logged.
var tallied = regexp.MustCompile(`(?s)^(.*) object="(.*)" reason="(.*)"$`)

// examineDryRun lets the hook itself judge the objects that its settings name.
func (d Doctor) examineDryRun(ctx context.Context, all *checks, description hook.Description) error {
	if len(description.Checks) == 0 {
		return nil
	}
	at := slices.IndexFunc(d.Installation.Hooks, func(other hook.Description) bool { return other.Name == description.Name })
	sim := simulate.Simulation{Launch: d.Launch, Hooks: d.Programs[at : at+1], Cluster: memcluster.New(d.Cluster)}
	// A simulation would take another hook's setting for a misspelt one.
	sim.Settings = slices.DeleteFunc(slices.Clone(sim.Settings), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, protocol.Prefix) && !Declares(description, name)
	})
	sim.Settings = append(sim.Settings, protocol.DryRun+"=true")
	result, err := sim.Run(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	hide := result.Masker().Text
	if err != nil {
		all.add("a dry run fails: "+hide(err.Error()), "mend that cause; doctor needs a user who may list what the hook watches")
		return nil
	}
	var found checks
	for _, wanted := range description.Checks {
		for line := range result.Log.Warnings(hide) {
			if parts := tallied.FindStringSubmatch(line.Text); parts != nil && parts[3] == wanted.Reason {
				found.add(parts[2]+": "+parts[1], wanted.Fix)
			}
		}
		if !found.hasFailed() {
			found.add(wanted.Passed, "")
		}
	}
	*all = append(*all, found...)
	return nil
}

// Declares reports whether a hook has a setting.
func Declares(description hook.Description, name string) bool {
	return slices.ContainsFunc(description.Settings, func(setting hook.Setting) bool { return setting.Name == name })
}
