package check

import (
	"context"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/memory"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// examineDryRun lets the hook itself judge the objects that its settings name.
func (d Doctor) examineDryRun(ctx context.Context, all *checks, h *program.Hook) error {
	if len(h.Description.Checks) == 0 {
		return nil
	}
	if h.Description.Resync == "" { // its runs would state no problems, and so pass every check
		all.add("its checks cannot be made, since it is built on an older lib/hook", "build it again")
		return nil
	}
	launch := d.launch
	// A simulation would take another hook's setting for a misspelt one.
	launch.Settings = slices.DeleteFunc(slices.Clone(launch.Settings), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, protocol.Prefix) && !h.Declares(name)
	})
	launch.Shipped = slices.Concat(launch.Shipped, d.Installation.Names())
	sim := simulate.Simulation{Launch: launch.With(protocol.DryRun, "true"), Hooks: []*program.Hook{h}, State: kube.NewState(d.Cluster)}
	result, err := sim.Run(ctx, new(memory.Engine))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	hide := result.Masker().Text
	if err != nil {
		all.add("a dry run fails: "+hide(err.Error()), "mend that cause; doctor needs a user who may list what the hook watches")
		return nil
	}
	var found checks
	for _, wanted := range h.Description.Checks {
		const maxShown = 10 // a whole fleet may have the same problem
		shown := 0
		for _, problem := range result.Problems {
			if problem.Reason == wanted.Reason && shown < maxShown {
				shown++
				found.add(hide(problem.Object+": "+problem.Message), wanted.Fix)
			}
		}
		if !found.hasFailed() {
			found.add(wanted.Passed, "")
		}
	}
	*all = append(*all, found...)
	return nil
}
