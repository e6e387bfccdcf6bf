package hookctl

import (
	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/check"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (c *cli) lintCommand() *cobra.Command {
	var launch program.Launch
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint HOOK...",
		Short: "Check hooks' configs with the operator's validator, and for known traps",
		Long:  "Check hooks' configs. An error stops or stalls the operator, and gives exit status 1.\n\n" + hookHelp,
		Example: `  hookctl lint ./hooks
  hookctl lint ./my-hook.sh --operator addon-operator --strict`,
		Args: needsHooks,
	}
	c.addLaunchFlags(cmd, &launch)
	operator := addOperatorFlag(cmd, &launch, "whose rules apply", protocol.AddonOperator)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withHooks(cmd.Context(), program.Finder{}, args, func(hooks []*program.Hook) error {
			operator.applyDefault(hooks)
			if err := launch.Describe(cmd.Context(), hooks...); err != nil {
				return err
			}
			if _, err := launch.CheckSettings(hooks); err != nil {
				return err
			}
			return c.finish(check.Lint(cmd.Context(), launch, hooks, strict))
		})
	}
	return cmd
}
