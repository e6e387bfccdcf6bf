package hookctl

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/engine"
)

func lintCommand() *cobra.Command {
	var launch engine.Launch
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint HOOK...",
		Short: "Check hooks' configs with the operator's validator, and for known traps",
		Long:  "Check hooks' configs. An error stops or stalls the operator, and gives exit status 1.\n\n" + hookHelp,
		Example: `  hookctl lint hooks/*
  hookctl lint ./my-hook.sh --operator addon-operator --strict`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	isAddon := addOperatorFlag(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		launch.Addon = isAddon()
		return withHooks(cmd.Context(), engine.Finder{}, args, func(programs []engine.Program) error {
			var text strings.Builder
			failed := false
			for _, program := range programs {
				findings := launch.Lint(cmd.Context(), program)
				if len(findings) == 0 {
					text.WriteString(program.Name + ": ok\n")
				}
				for _, finding := range findings {
					severity := "warning"
					if finding.IsError {
						severity = "error"
					}
					text.WriteString(program.Name + ": " + severity + ": " + finding.Text + "\n")
					failed = failed || finding.IsError || strict
				}
			}
			if err := printText(text.String()); err != nil || !failed {
				return err
			}
			return errReported
		})
	}
	return cmd
}
