package hookctl

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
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
		Long: "Print a Namespace, ServiceAccount, RBAC and Deployment for exactly these hooks.\n" +
			"The image's other hooks are disabled if they are built on lib/hook. Name every script that the image has.\n\n" + hookHelp,
		Example: `  hookctl manifests set-provider-id remove-csi-taints --image example.com/hookset:1 --namespace hookset | kubectl apply -f -
  hookctl manifests cluster-api-control-plane --crds --image example.com/hookset:1 -n hookset --set HOOKSET_DRY_RUN=true
  hookctl manifests ./hooks --allow list:namespaces --allow get,create,delete:secrets --image example.com/copier:1 -n copier`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	allowed := addAllowFlag(cmd)
	cmd.Flags().StringVar(&in.Image, "image", "", "the image built from the Dockerfile")
	cmd.Flags().StringVarP(&in.Namespace, "namespace", "n", "", "the operator's namespace")
	cmd.Flags().StringVar(&in.Name, "name", "hookset", "the name of the Deployment and its ServiceAccount")
	cmd.Flags().BoolVar(&withCRDs, "crds", false, "add the CRDs that ship with the hooks, for a cluster that lacks them")
	_ = cmd.MarkFlagRequired("image") // the flags exist
	_ = cmd.MarkFlagRequired("namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHooks(cmd.Context(), program.Finder{}, args, func(programs []program.Program) error {
			if err := describeAny(cmd.Context(), &in, launch, programs, *allowed); err != nil {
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
