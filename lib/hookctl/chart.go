package hookctl

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/install/chart"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (c *cli) chartCommand() *cobra.Command {
	var launch program.Launch
	var out string
	var source chart.Source
	cmd := &cobra.Command{
		Use:   "chart [HOOK...]",
		Short: "Write a Helm chart with the objects of manifests",
		Long: "Write a Helm chart, with a Deployment, least-privilege RBAC and the hooks' own CRDs. The chart remembers what it is\n" +
			"made from, so a second call changes only what it names. Your other edits to Chart.yaml and values.yaml stay.\n" + fileHelp + hookHelp,
		Example: `  hookctl chart
  helm install website ./charts/website --namespace website --create-namespace
  hookctl chart seed-sync --set HOOKSET_SEED_NAMESPACE=kkp --out charts/seed-sync
  hookctl chart --image example.com/hookset:2 --out charts/seed-sync`,
	}
	c.addLaunchFlags(cmd, &launch)
	f := addConfigFlags(cmd, &launch)
	f.addInstallFlags(cmd)
	cmd.Flags().StringVar(&out, "out", "", "the chart's folder, as `DIR` (default: charts/NAME beside "+install.FileName+")")
	cmd.Flags().StringVar(&f.given.Name, "name", "", "the chart's name (default: that of the only hook, or of DIR)")
	cmd.Flags().StringVar(&f.given.Image, "image", "", "the default of the value image; without it, that value is required")
	addSwitch(cmd, &f.given.CRDs, "crds", "also add the stand-ins for other projects' CRDs that shipped hooks watch")
	addSwitch(cmd, &f.given.CertManager, "cert-manager", "the default of the value certManager, for hooks with webhooks")
	addSwitch(cmd, &f.given.Bootstrap, "bootstrap", "the default of the value bootstrap, for a control plane that has no pod network yet")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := f.read(args); err != nil {
			return err
		}
		if f.file != nil && !cmd.Flags().Changed("out") {
			out = filepath.Join(filepath.Dir(f.path), "charts", cmp.Or(f.all.Name, install.AppName))
		}
		if out == "" {
			return errors.New("give the chart's folder with --out")
		}
		earlier, err := chart.ReadSource(out)
		source = earlier.Then(f.file, f.given)
		f.all = source.All
		return cmp.Or(err, f.checkHooks())
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.withConfigured(cmd.Context(), f, func(hooks []*program.Hook) (err error) {
			source.All.Operator = f.all.Operator // the chart keeps it
			helm := chart.Chart{Name: f.all.Name, Installation: f.all.Installation(), Source: source}
			in := &helm.Installation
			// The release and its values decide these.
			helm.Bootstrap = in.Bootstrap
			in.Bootstrap = false
			in.Namespace = ""
			if err := c.load(cmd.Context(), in, f, hooks, "name its Secret in "+install.FileName+", with --set-from-secret, or in the chart's value env or envFrom"); err != nil {
				return err
			}
			standIns := ""
			if install.IsOn(f.all.CRDs) {
				standIns = c.catalog.CRDs
			}
			if helm.CRDs, err = in.CRDs(standIns); err != nil {
				return err
			}
			if len(hooks) == 1 && hooks[0].Described {
				helm.Name = cmp.Or(helm.Name, hooks[0].Description.Name)
			}
			return c.writeChart(cmd.Context(), helm, out)
		})
	}
	return cmd
}

func (c *cli) writeChart(ctx context.Context, helm chart.Chart, out string) error {
	dir, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	helm.Name = cmp.Or(helm.Name, filepath.Base(dir))
	notes, err := helm.Write(ctx, out)
	if err != nil {
		return err
	}
	for _, note := range notes {
		c.out.Note(note)
	}
	c.noteRequired(helm.Installation.NamespacesBesides(helm.Source.All.Namespace))
	return c.out.Print("Wrote " + out + "\n")
}
