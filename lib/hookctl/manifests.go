package hookctl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (c *cli) manifestsCommand() *cobra.Command {
	var launch program.Launch
	var rbacOnly bool
	cmd := &cobra.Command{
		Use:   "manifests [HOOK...]",
		Short: "Print a Deployment and least-privilege RBAC for exactly these hooks",
		Long: "Print a Namespace, ServiceAccount, RBAC and Deployment for exactly these hooks, and their webhooks.\n" +
			"The image's other hooks are disabled if they are built on lib/hook. Name every script that the image has.\n" +
			"For webhooks, the cluster is read, so that its certificate is kept.\n" + fileHelp + hookHelp,
		Example: `  hookctl manifests | kubectl apply -f -
  hookctl manifests --set HOOKSET_DRY_RUN=true --limits memory=512Mi
  hookctl manifests approve-kubelet-csrs --bootstrap --image example.com/hookset:1 -n hookset --set HOOKSET_CSR_IP_RANGES=10.0.0.0/24
  hookctl manifests remove-csi-taints --rbac-only --name shell-operator -n operators`,
	}
	c.addLaunchFlags(cmd, &launch)
	f, options := addConfigFlags(cmd, &launch), addClusterFlags(cmd)
	f.addInstallFlags(cmd)
	cmd.Flags().StringVar(&f.given.Image, "image", "", "the image with the operator and the hooks")
	cmd.Flags().StringVarP(&f.given.Namespace, "namespace", "n", "", "the operator's namespace")
	cmd.Flags().StringVar(&f.given.Name, "name", "", "the name of the Deployment and its ServiceAccount (default: "+install.AppName+")")
	addSwitch(cmd, &f.given.CRDs, "crds", "add the CRDs that these hooks use; one that they bring and convert is always there")
	addSwitch(cmd, &f.given.CertManager, "cert-manager", "have cert-manager make the webhooks' certificate, in place of a generated Secret")
	addSwitch(cmd, &f.given.Bootstrap, "bootstrap", "run on the host network of a control plane that has no pod network yet")
	cmd.Flags().BoolVar(&rbacOnly, "rbac-only", false, "print only the rights, for an operator of your own whose ServiceAccount is --name; needs no --image")
	for _, flag := range []string{"crds", "cert-manager", "bootstrap"} {
		cmd.MarkFlagsMutuallyExclusive("rbac-only", flag)
	}
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		switch err := f.readHooks(args); {
		case err != nil:
			return err
		case f.all.Namespace == "":
			return missing("namespace", "namespace")
		case f.all.Image == "" && !rbacOnly:
			return missing("image", "image")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.withConfigured(cmd.Context(), f, func(hooks []*program.Hook) error {
			in := f.all.Installation()
			in.Registers = rbacOnly
			in.LacksStatus = rbacOnly
			if err := c.load(cmd.Context(), &in, f, hooks, ""); err != nil {
				return err
			}
			if rbacOnly {
				return c.printRBAC(in)
			}
			return c.printManifests(cmd.Context(), in, install.IsOn(f.all.CRDs), *options)
		})
	}
	return cmd
}

func (c *cli) printManifests(ctx context.Context, in install.Installation, withCRDs bool, options kube.ConnectOptions) error {
	if err := in.Check(); err != nil {
		return err
	}
	crds, err := c.crdsToPrint(in, withCRDs)
	if err != nil {
		return err
	}
	var certificate install.Certificate
	if in.NeedsCertificate() {
		if certificate, err = c.certificate(ctx, in, options); err != nil {
			return err
		}
	}
	manifests, required, err := in.Manifests(crds, certificate)
	if err != nil {
		return err
	}
	c.noteRequired(required)
	for _, variable := range in.FromSecrets.Env() {
		c.out.Note("The pod starts once the Secret " + in.Namespace + "/" + variable.ValueFrom.SecretKeyRef.Name + " has the key " + variable.ValueFrom.SecretKeyRef.Key + ".")
	}
	if in.Bootstrap && in.HasWebhooks() {
		c.out.Note("On the host network, the webhooks' ports are open on every address of the Node, and ask for no credentials.")
	}
	return c.out.Print(manifests)
}

// certificate fails if a cluster is configured and cannot be read, since its operator would lose the cluster's trust.
func (c *cli) certificate(ctx context.Context, in install.Installation, options kube.ConnectOptions) (install.Certificate, error) {
	cluster, err := kube.Connect(options)
	if err != nil && !errors.Is(err, kube.ErrNoCluster) {
		return install.Certificate{}, err
	}
	certificate, err := in.Certificate(ctx, cluster)
	if err != nil {
		return certificate, fmt.Errorf("cannot read the webhooks' certificate from the cluster: %w\n"+
			"Choose the cluster with --context. For one that has no installation yet, --kubeconfig /dev/null makes a new key", err)
	}
	key := "a new private key"
	if certificate.IsStored {
		key = "the cluster's private key"
	}
	c.out.Note("The Secret " + in.SecretName() + " holds " + key + ", so do not commit this output; with cert-manager it has none.")
	return certificate, nil
}

func (c *cli) printRBAC(in install.Installation) error {
	manifests, required, err := in.RBACManifests()
	if err != nil {
		return err
	}
	c.noteRequired(required)
	for _, name := range slices.Sorted(maps.Keys(in.Settings)) {
		c.out.Note("These rights are for an operator with " + name + "=" + in.Settings[name] + ".")
	}
	if keys := in.ToleratedKeys(); len(keys) > 0 {
		c.out.Note("The hooks wait on taints that the operator's pod should tolerate: " + strings.Join(keys, ", ") + ".")
	}
	return c.out.Print(manifests)
}

func (c *cli) crdsToPrint(in install.Installation, asked bool) (kube.CRDs, error) {
	if asked {
		return in.CRDs(c.catalog.CRDs)
	}
	own, err := in.CRDs("")
	return slices.DeleteFunc(own, func(definition kube.Object) bool {
		if !in.Converts(definition) {
			c.out.Note("The CRD " + definition.GetName() + " must exist already; --crds prints it too.")
		}
		return !in.Converts(definition)
	}), err
}

func (c *cli) noteRequired(namespaces []string) {
	for _, namespace := range namespaces {
		c.out.Note("The namespace " + namespace + " must exist already.")
	}
}
