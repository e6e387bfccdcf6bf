package hookctl

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

func manifestsCommand(catalog Catalog) *cobra.Command {
	var launch program.Launch
	var in install.Installation
	var withCRDs bool
	cmd := &cobra.Command{
		Use:   "manifests HOOK... --image IMAGE --namespace NS",
		Short: "Print a Deployment and least-privilege RBAC for exactly these hooks",
		Long:  "Print a Namespace, ServiceAccount, RBAC and Deployment for exactly these hooks. The image's other hooks are disabled.\n\n" + hookHelp,
		Example: `  hookctl manifests set-provider-id remove-csi-taints --image example.com/hookset:1 --namespace hookset | kubectl apply -f -
  hookctl manifests cluster-api-control-plane --crds --image example.com/hookset:1 -n hookset --set HOOKSET_DRY_RUN=true`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	cmd.Flags().StringVar(&in.Image, "image", "", "the image built from the Dockerfile")
	cmd.Flags().StringVarP(&in.Namespace, "namespace", "n", "", "the operator's namespace")
	cmd.Flags().StringVar(&in.Name, "name", "hookset", "the name of the Deployment and its ServiceAccount")
	cmd.Flags().BoolVar(&withCRDs, "crds", false, "add the CRDs that ship with the hooks, for a cluster that lacks them")
	_ = cmd.MarkFlagRequired("image") // the flags exist
	_ = cmd.MarkFlagRequired("namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHooks(cmd.Context(), program.Finder{}, args, func(programs []program.Program) (err error) {
			if in.Hooks, in.Settings, err = describe(cmd.Context(), launch, programs); err != nil {
				return err
			}
			in.Others = slices.DeleteFunc(slices.Clone(catalog.Hooks), func(name string) bool {
				return slices.ContainsFunc(in.Hooks, func(d hook.Description) bool { return d.Name == name })
			})
			if withCRDs {
				in.CRDs = catalog.CRDs
			}
			manifests, required, err := in.Manifests()
			if err != nil {
				return err
			}
			for _, namespace := range required {
				fmt.Fprintf(os.Stderr, "The namespace %s must exist already.\n", namespace)
			}
			return report.Print(manifests)
		})
	}
	return cmd
}

// describe also returns the settings to install. They include those in the environment, which
// plan sees too: what is installed must be what was planned.
func describe(ctx context.Context, launch program.Launch, programs []program.Program) ([]hook.Description, map[string]string, error) {
	descriptions, err := launch.DescribeAll(ctx, programs)
	if err != nil {
		return nil, nil, err
	}
	if err := launch.CheckInstallSettings(descriptions); err != nil {
		return nil, nil, err
	}
	settings := map[string]string{}
	for _, setting := range launch.Settings {
		name, value, _ := strings.Cut(setting, "=")
		settings[name] = value
	}
	for _, description := range descriptions {
		for _, declared := range description.Settings {
			value := os.Getenv(declared.Name)
			if _, given := settings[declared.Name]; !given && value != "" && declared.Name != protocol.Operator {
				settings[declared.Name] = value
				fmt.Fprintf(os.Stderr, "Taking %s=%s from the environment.\n", declared.Name, value)
			}
		}
	}
	return descriptions, settings, nil
}
