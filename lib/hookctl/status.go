package hookctl

import (
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/check"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

func (c *cli) statusCommand() *cobra.Command {
	var namespace string
	var allowedWait time.Duration
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the installed hooks are doing, and what is wrong",
		Long: "Find the installations in a live cluster, and show their pods, each hook's mode and last run, the writes that are refused,\n" +
			"and the objects that wait. It only reads from the API server.\n" +
			"The exit status is 1 if something is wrong, and otherwise 3 if the hooks' runs could not be seen.",
		Example: `  hookctl status
  hookctl status --namespace hookset --allow-wait 10m -o json`,
		Args: cobra.NoArgs,
	}
	options := addClusterFlags(cmd)
	format := addChoice(cmd, "output", "o", "a summary, or every object", "text", report.AsJSON)
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "look only in this `NAMESPACE` (default: all)")
	cmd.Flags().DurationVar(&allowedWait, "allow-wait", 0, "count an object that waits as a problem only after this long")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := kube.Connect(*options)
		if err != nil {
			return err
		}
		status, err := check.ReadStatus(cmd.Context(), cluster, namespace, allowedWait)
		if err != nil {
			return err
		}
		text := status.Text()
		if format.value == report.AsJSON {
			encoded, err := json.MarshalIndent(status, "", "  ")
			if err != nil {
				return err
			}
			text = string(encoded) + "\n"
		}
		if err := c.finish(text, status.HasProblems()); err != nil || !status.IsIncomplete() {
			return err
		}
		return errIncomplete
	}
	return cmd
}
