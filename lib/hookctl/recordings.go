package hookctl

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/replay"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

func (c *cli) recordingsCommand() *cobra.Command {
	var fetch replay.Fetch
	cmd := &cobra.Command{
		Use:   "recordings",
		Short: "Fetch the recordings of an installation",
		Long: "Copy the recordings from each pod of an installation that has HOOKSET_RECORD_DIR into a folder.\n" +
			"It needs the right to exec in those pods, and neither a shell in the image nor an open port.",
		Example: `  hookctl recordings
  hookctl recordings --namespace hookset --name hookset --out /tmp/incident`,
		Args: cobra.NoArgs,
	}
	options := addClusterFlags(cmd)
	cmd.Flags().StringVarP(&fetch.Namespace, "namespace", "n", "", "look only in this `NAMESPACE` (default: all)")
	cmd.Flags().StringVar(&fetch.Name, "name", "", "the installation's `NAME`, if a namespace has several")
	cmd.Flags().StringVar(&fetch.Dir, "out", "recordings", "the `DIR` that gets a folder for each hook")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if fetch.Cluster, err = kube.Connect(*options); err != nil {
			return err
		}
		names, err := fetch.Run(cmd.Context())
		if len(names) == 0 && err == nil {
			return c.out.Print("The pods have no recordings yet.\n")
		}
		byHook := map[string][]string{}
		for _, name := range names {
			hook, file, _ := strings.Cut(name, "/")
			byHook[hook] = append(byHook[hook], file)
		}
		var text strings.Builder
		for _, hook := range slices.Sorted(maps.Keys(byHook)) {
			text.WriteString(path.Join(fetch.Dir, hook) + ": " + report.Count(len(byHook[hook]), "recording") + ", from " + byHook[hook][0] + " on\n")
		}
		return cmp.Or(c.out.Print(text.String()), err)
	}
	return cmd
}
