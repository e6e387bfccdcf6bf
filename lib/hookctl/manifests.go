package hookctl

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (c *cli) manifestsCommand() *cobra.Command {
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
	addOperatorFlag(cmd, &launch, "the operator in the image; hookctl image without --base has the second")
	allowed := addAllowFlag(cmd)
	cmd.Flags().StringVar(&in.Image, "image", "", "the image with the operator and the hooks")
	cmd.Flags().StringVarP(&in.Namespace, "namespace", "n", "", "the operator's namespace")
	cmd.Flags().StringVar(&in.Name, "name", "hookset", "the name of the Deployment and its ServiceAccount")
	cmd.Flags().BoolVar(&withCRDs, "crds", false, "add the CRDs that these hooks bring, for a cluster that lacks them")
	cmd.Flags().BoolVar(&in.CertManager, "cert-manager", false, "have cert-manager make the webhooks' certificate, in place of a generated Secret")
	cmd.Flags().BoolVar(&in.Bootstrap, "bootstrap", false, "run on the host network of a control plane that has no pod network yet")
	_ = cmd.MarkFlagRequired("image") // the flags exist
	_ = cmd.MarkFlagRequired("namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withHooks(cmd.Context(), program.Finder{}, args, func(hooks []*program.Hook) error {
			if err := c.load(cmd.Context(), &in, launch, hooks, *allowed); err != nil {
				return err
			}
			crds, err := c.crdsToPrint(in, withCRDs)
			if err != nil {
				return err
			}
			manifests, required, err := in.Manifests(crds)
			if err != nil {
				return err
			}
			c.noteRequired(required)
			if in.Bootstrap && in.HasWebhooks() {
				c.out.Note("On the host network, the webhooks' ports are open on every address of the Node, and ask for no credentials.")
			}
			if in.HasWebhooks() && !in.CertManager {
				c.out.Note("The Secret " + in.SecretName() + " holds a new private key, so do not commit this output; --cert-manager prints none.")
			}
			return c.out.Print(manifests)
		})
	}
	return cmd
}

func (c *cli) load(ctx context.Context, in *install.Installation, launch program.Launch, hooks []*program.Hook, allowed permissions) error {
	launch, err := install.Describe(ctx, launch, hooks)
	if err != nil {
		return err
	}
	in.Shipped = c.catalog.Hooks
	return in.Load(ctx, launch, hooks, allowed, c.out.Note)
}

func (c *cli) crdsToPrint(in install.Installation, asked bool) (kube.CRDs, error) {
	if asked {
		return in.CRDs(c.catalog.CRDs)
	}
	own, err := program.DeclaredCRDs(in.Hooks...)
	for _, definition := range own {
		c.out.Note("The CRD " + definition.GetName() + " must exist already; --crds prints it too.")
	}
	return nil, err
}

func (c *cli) noteRequired(namespaces []string) {
	for _, namespace := range namespaces {
		c.out.Note("The namespace " + namespace + " must exist already.")
	}
}
