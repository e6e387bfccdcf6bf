package hookctl

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/engine"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/live"
)

func doctorCommand(catalog Catalog) *cobra.Command {
	var launch engine.Launch
	var as string
	cmd := &cobra.Command{
		Use:   "doctor HOOK...",
		Short: "Check that a cluster serves what hooks watch, and allows what they do",
		Long:  "Check a live cluster's kinds and permissions, without writing to it. The exit status is 1 if any is missing.\n\n" + hookHelp,
		Example: `  hookctl doctor set-provider-id remove-csi-taints --as hookset/hookset
  hookctl doctor discover-cloud-provider --operator addon-operator --as system:serviceaccount:addons:addon-operator`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	options, isAddon := addClusterFlags(cmd), addOperatorFlag(cmd)
	cmd.Flags().StringVar(&as, "as", "", "check the permissions of this `USER`, or of a ServiceAccount given as NAMESPACE/NAME")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		launch.Addon = isAddon()
		doctor := install.Doctor{CRDs: catalog.CRDs}
		if doctor.Cluster, err = live.Connect(*options); err != nil {
			return err
		}
		if options.As = as; strings.Count(as, "/") == 1 && !strings.Contains(as, ":") {
			options.As = "system:serviceaccount:" + strings.Replace(as, "/", ":", 1)
		}
		if doctor.Account, err = live.Connect(*options); err != nil {
			return err
		}
		return withHooks(cmd.Context(), engine.Finder{}, args, func(programs []engine.Program) error {
			descriptions, _, err := describe(cmd.Context(), launch, programs)
			if err != nil {
				return err
			}
			text, problems := "Permissions are those of "+cmp.Or(options.As, "your own user; --as names another")+".\n", 0
			for _, description := range descriptions {
				checks, err := doctor.Examine(cmd.Context(), description)
				if err != nil {
					return err
				}
				text += "\n" + description.Name + "\n"
				for _, check := range checks {
					if check.Remedy == "" {
						text += "  ok    " + check.Text + "\n"
					} else {
						text, problems = text+"  FAIL  "+check.Text+"\n        fix: "+check.Remedy+"\n", problems+1
					}
				}
			}
			if err := printText(text + "\n" + count(problems, "problem") + ".\n"); err != nil || problems == 0 {
				return err
			}
			return errReported
		})
	}
	return cmd
}
