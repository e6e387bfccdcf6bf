package hookctl

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/chart"
	"github.com/hookset/hookset/lib/internal/tools/cleanup"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

func chartCommand(catalog Catalog) *cobra.Command {
	var launch program.Launch
	var out string
	var withCRDs bool
	c := chart.Chart{Alerts: catalog.Alerts}
	cmd := &cobra.Command{
		Use:   "chart HOOK... --out DIR",
		Short: "Write a Helm chart with the objects of manifests",
		Long: "Write a Helm chart into DIR, with a Deployment, least-privilege RBAC and the hooks' own CRDs.\n" +
			"A second call brings the chart up to date, and keeps your edits to Chart.yaml and values.yaml.\n\n" + hookHelp,
		Example: `  hookctl chart ./hooks/website --image example.com/website:1 --out chart
  helm install website ./chart --namespace website --create-namespace
  hookctl chart seed-sync --set HOOKSET_SEED_NAMESPACE=kkp --out charts/seed-sync`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	allowed := addAllowFlag(cmd)
	cmd.Flags().StringVar(&out, "out", "", "the chart's folder, as `DIR`")
	cmd.Flags().StringVar(&c.Name, "name", "", "the chart's name (default: that of the only hook, or of DIR)")
	cmd.Flags().StringVar(&c.Installation.Image, "image", "", "the default of the value image; without it, that value is required")
	cmd.Flags().BoolVar(&withCRDs, "crds", false, "also add the stand-ins for other projects' CRDs that shipped hooks watch")
	cmd.Flags().BoolVar(&c.Installation.CertManager, "cert-manager", false, "the default of the value certManager, for hooks with webhooks")
	cmd.Flags().BoolVar(&c.Bootstrap, "bootstrap", false, "the default of the value bootstrap, for a control plane that has no pod network yet")
	_ = cmd.MarkFlagRequired("out") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out == "" {
			return errors.New("--out is empty")
		}
		return withHooks(cmd.Context(), program.Finder{}, args, func(programs []program.Program) (err error) {
			in := &c.Installation
			if err := describeToInstall(cmd.Context(), in, launch, programs, *allowed); err != nil {
				return err
			}
			in.Others = catalog.hooksBesides(in.Hooks)
			standIns := ""
			if withCRDs {
				standIns = catalog.CRDs
			}
			if c.CRDs, err = in.CRDs(standIns); err != nil {
				return err
			}
			if len(programs) == 1 && len(in.Hooks) == 1 {
				c.Name = cmp.Or(c.Name, in.Hooks[0].Name)
			}
			return writeChart(c, out)
		})
	}
	return cmd
}

func writeChart(c chart.Chart, out string) error {
	dir, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	c.Name = cmp.Or(c.Name, filepath.Base(dir))
	var kept []string
	err = cleanup.Uninterrupted(func() (err error) {
		kept, err = c.Write(out)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range kept {
		report.Note("Kept your " + name + ", without what this call's flags would have put there. Delete it to have it written anew.")
	}
	noteRequired(c.Installation.NamespacesBesides())
	return report.Print("Wrote " + out + "\n")
}
