package hookctl

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/live"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

func doctorCommand(catalog Catalog) *cobra.Command {
	var launch program.Launch
	var as string
	cmd := &cobra.Command{
		Use:   "doctor HOOK...",
		Short: "Check that a cluster has and allows all that hooks need",
		Long: "Check a live cluster's kinds, permissions and webhooks, the objects that the settings name, and that a Node can take\n" +
			"the operator's pod. Nothing is written. The exit status is 1 if a check fails.\n\n" + hookHelp,
		Example: `  hookctl doctor set-provider-id remove-csi-taints --as hookset/hookset
  hookctl doctor ./hooks --allow get,create,delete:secrets --as copier/hookset
  hookctl doctor discover-cloud-provider --operator addon-operator --as system:serviceaccount:addons:addon-operator`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	options := addClusterFlags(cmd)
	allowed := addAllowFlag(cmd)
	isAddon := addOperatorFlag(cmd)
	cmd.Flags().StringVar(&as, "as", "", "check the permissions of this `USER`, or of a ServiceAccount given as NAMESPACE/NAME")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		launch.Addon = isAddon()
		doctor := install.Doctor{}
		if doctor.Cluster, err = live.Connect(*options); err != nil {
			return err
		}
		options.As = userName(as)
		if doctor.Account, err = live.Connect(*options); err != nil {
			return err
		}
		return withHooks(cmd.Context(), program.Finder{}, args, func(programs []program.Program) error {
			in := &doctor.Installation
			if account, isAccount := strings.CutPrefix(options.As, "system:serviceaccount:"); isAccount {
				in.Namespace, in.Name, _ = strings.Cut(account, ":")
			}
			doctor.Programs, _ = program.SplitScripts(programs)
			if doctor.Launch, err = asInstalled(cmd.Context(), doctor, launch); err != nil {
				return err
			}
			if err := describeAny(cmd.Context(), in, doctor.Launch, programs, *allowed); err != nil {
				return err
			}
			if in.HasWebhooks() && in.Name == "" {
				return errors.New("the objects of webhooks are named after the operator's ServiceAccount; give it with --as NAMESPACE/NAME")
			}
			if doctor.CRDs, err = in.CRDs(catalog.CRDs); err != nil {
				return err
			}
			for _, script := range in.Scripts {
				doctor.Scripts = append(doctor.Scripts, script.Name)
			}
			checks, problems, err := doctor.Report(cmd.Context(), append(in.Hooks, in.Scripts...))
			if err != nil {
				return err
			}
			user := cmp.Or(options.As, "your own user; --as names another")
			return finish("Permissions are those of "+user+".\n"+checks+"\n"+report.Count(problems, "problem")+".\n", problems > 0)
		})
	}
	return cmd
}

// asInstalled adds the settings of the ServiceAccount's operator to those that the user has given, so that
// doctor checks what really runs. Before there is such an operator, it adds those that manifests would.
func asInstalled(ctx context.Context, doctor install.Doctor, launch program.Launch) (program.Launch, error) {
	if launch.Addon || doctor.Installation.Name == "" {
		return launch, nil
	}
	descriptions, err := launch.DescribeAll(ctx, doctor.Programs)
	if err != nil {
		return launch, err
	}
	installed, err := doctor.InstalledSettings(ctx, descriptions)
	if err != nil {
		return launch, err
	}
	if installed == nil {
		return withEvents(launch, descriptions), nil
	}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		if !isGiven(launch, name) {
			launch.Settings = append(slices.Clip(launch.Settings), name+"="+installed[name])
			report.Note("Taking " + name + "=" + installed[name] + " from the operator's Deployment.")
		}
	}
	return launch, nil
}

// userName expands NAMESPACE/NAME to the user of that ServiceAccount.
func userName(as string) string {
	if strings.Count(as, "/") == 1 && !strings.Contains(as, ":") {
		return "system:serviceaccount:" + strings.Replace(as, "/", ":", 1)
	}
	return as
}
