package hookctl

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/memory"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

func (c *cli) demoCommand() *cobra.Command {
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
			return c.out.Print(c.catalog.DemoState)
		}
		return c.withHooks(cmd.Context(), program.Finder{NamesOnly: true}, c.catalog.Hooks, func(hooks []*program.Hook) error {
			for _, h := range hooks {
				if err := c.demonstrate(cmd.Context(), h); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmd
}

func (c *cli) demonstrate(ctx context.Context, h *program.Hook) error {
	settings := c.catalog.DemoSettings[h.Name]
	sim := simulate.Simulation{Launch: program.Launch{Hermetic: true, Settings: settings}, Hooks: []*program.Hook{h}}
	if _, err := sim.Load(ctx, simulate.Files{State: []string{kube.Stdin}}, strings.NewReader(c.catalog.DemoState), nil); err != nil {
		return err
	}
	if err := h.CheckDescribed(); err != nil {
		return err
	}
	heading := fmt.Sprintf("# %s\n# %s\n", h.Description.Name, h.Description.Summary)
	for _, setting := range settings {
		heading += "# --set " + setting + "\n"
	}
	if err := c.out.Print(heading + "\n"); err != nil {
		return err
	}
	return report.View{Printer: c.out, Format: report.AsDiff, Quiet: true}.Show(sim.Run(ctx, new(memory.Engine)))
}
