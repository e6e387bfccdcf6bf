package hookctl

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/engine"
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
			return printText(catalog.DemoState)
		}
		return withHooks(cmd.Context(), engine.Finder{NamesOnly: true}, catalog.Hooks, func(programs []engine.Program) error {
			for _, program := range programs {
				sim := engine.Simulation{Launch: engine.Launch{Hermetic: true}, Hooks: []engine.Program{program}}
				description, err := sim.Describe(cmd.Context(), program)
				if err == nil {
					err = sim.Load(engine.Files{State: []string{"-"}}, strings.NewReader(catalog.DemoState), nil)
				}
				if err == nil {
					err = printText(fmt.Sprintf("# %s\n# %s\n\n", description.Name, description.Summary))
				}
				if err == nil {
					err = view{format: &choice{value: "diff"}, quiet: true}.show(sim.Run(cmd.Context()))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmd
}
