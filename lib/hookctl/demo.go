package hookctl

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

func demoCommand(catalog Catalog) *cobra.Command {
	var printState bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run every shipped hook on an example cluster, and show what each changes",
		Example: `  hookctl demo
  hookctl demo --print-state > cluster.yaml   # to edit, and give to hookctl run`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&printState, "print-state", false, "print the example cluster instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if printState {
			return report.Print(catalog.DemoState)
		}
		return withHooks(cmd.Context(), program.Finder{NamesOnly: true}, catalog.Hooks, func(programs []program.Program) error {
			for _, p := range programs {
				if err := demonstrate(cmd.Context(), p, catalog.DemoState, catalog.DemoSettings[p.Name]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmd
}

func demonstrate(ctx context.Context, p program.Program, state string, settings []string) error {
	sim := simulate.Simulation{Launch: program.Launch{Hermetic: true, Settings: settings}, Hooks: []program.Program{p}}
	description, err := sim.Describe(ctx, p)
	if err != nil {
		return err
	}
	if _, err := sim.Load(ctx, simulate.Files{State: []string{statefile.Stdin}}, strings.NewReader(state), nil); err != nil {
		return err
	}
	heading := fmt.Sprintf("# %s\n# %s\n", description.Name, description.Summary)
	for _, setting := range settings {
		heading += "# --set " + setting + "\n"
	}
	if err := report.Print(heading + "\n"); err != nil {
		return err
	}
	return report.View{Format: report.AsDiff, Quiet: true}.Show(sim.Run(ctx))
}
