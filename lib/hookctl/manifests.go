package hookctl

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/crd"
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
		Long: "Print a Namespace, ServiceAccount, RBAC and Deployment for exactly these hooks, and what their webhooks need.\n" +
			"The image's other hooks are disabled if they are built on lib/hook. Name every script that the image has.\n\n" + hookHelp,
		Example: `  hookctl manifests set-provider-id remove-csi-taints --image example.com/hookset:1 --namespace hookset | kubectl apply -f -
  hookctl manifests approve-kubelet-csrs --bootstrap --image example.com/hookset:1 -n hookset --set HOOKSET_CSR_IP_RANGES=10.0.0.0/24
  hookctl manifests cluster-api-control-plane --crds --image example.com/hookset:1 -n hookset --set HOOKSET_DRY_RUN=true
  hookctl manifests ./hooks --allow list:namespaces --allow get,create,delete:secrets --image example.com/copier:1 -n copier`,
		Args: needsHooks,
	}
	addLaunchFlags(cmd, &launch)
	allowed := addAllowFlag(cmd)
	cmd.Flags().StringVar(&in.Image, "image", "", "the image built from the Dockerfile")
	cmd.Flags().StringVarP(&in.Namespace, "namespace", "n", "", "the operator's namespace")
	cmd.Flags().StringVar(&in.Name, "name", "hookset", "the name of the Deployment and its ServiceAccount")
	cmd.Flags().BoolVar(&withCRDs, "crds", false, "add the CRDs that these hooks bring, for a cluster that lacks them")
	cmd.Flags().BoolVar(&in.CertManager, "cert-manager", false, "have cert-manager make the webhooks' certificate, in place of a generated Secret")
	cmd.Flags().BoolVar(&in.Bootstrap, "bootstrap", false, "run on the host network of a control plane that has no pod network yet")
	_ = cmd.MarkFlagRequired("image") // the flags exist
	_ = cmd.MarkFlagRequired("namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHooks(cmd.Context(), program.Finder{}, args, func(programs []program.Program) error {
			if err := describeToInstall(cmd.Context(), &in, launch, programs, *allowed); err != nil {
				return err
			}
			in.Others = catalog.hooksBesides(in.Hooks)
			crds, err := crdsToPrint(in, catalog, withCRDs)
			if err != nil {
				return err
			}
			manifests, required, err := in.Manifests(crds)
			if err != nil {
				return err
			}
			noteRequired(required)
			if in.Bootstrap && in.HasWebhooks() {
				report.Note("On the host network, the webhooks' ports are open on every address of the Node, and ask for no credentials.")
			}
			if in.HasWebhooks() && !in.CertManager {
				report.Note("The Secret " + in.SecretName() + " holds a new private key, so do not commit this output; --cert-manager prints none.")
			}
			return report.Print(manifests)
		})
	}
	return cmd
}

func crdsToPrint(in install.Installation, catalog Catalog, asked bool) (crd.Set, error) {
	if asked {
		return in.CRDs(catalog.CRDs)
	}
	own, err := crd.Declared(in.Hooks)
	for _, definition := range own {
		report.Note("The CRD " + definition.GetName() + " must exist already; --crds prints it too.")
	}
	return nil, err
}

func noteRequired(namespaces []string) {
	for _, namespace := range namespaces {
		report.Note("The namespace " + namespace + " must exist already.")
	}
}

func (c Catalog) hooksBesides(named []hook.Description) []string {
	return slices.DeleteFunc(slices.Clone(c.Hooks), func(name string) bool {
		return slices.ContainsFunc(named, func(d hook.Description) bool { return d.Name == name })
	})
}
