package hookctl

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/check"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

func (c *cli) doctorCommand() *cobra.Command {
	var launch program.Launch
	var as string
	cmd := &cobra.Command{
		Use:   "doctor [HOOK...]",
		Short: "Check that a cluster has and allows all that hooks need",
		Long: "Check a live cluster's kinds, permissions and webhooks, the objects that the settings name, and that a Node can take\n" +
			"the operator's pod. Of an installation, it also shows what hookctl status finds. Nothing is written. The exit status is 1 if a check fails.\n" + fileHelp + hookHelp,
		Example: `  hookctl doctor
  hookctl doctor set-provider-id remove-csi-taints --as hookset/hookset
  hookctl doctor discover-cloud-provider --operator addon-operator --as system:serviceaccount:addons:addon-operator`,
	}
	c.addLaunchFlags(cmd, &launch)
	f, options := addConfigFlags(cmd, &launch), addClusterFlags(cmd)
	addAllowFlag(cmd, &f.given)
	f.operator = addOperatorFlag(cmd, &launch, "whose rules apply", protocol.AddonOperator).choice
	cmd.Flags().StringVar(&as, "as", "", "check the permissions of this `USER`, or of a ServiceAccount given as NAMESPACE/NAME (default: the file's)")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error { return f.readHooks(args) }
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		doctor := check.Doctor{Installation: f.all.Installation(), Variables: f.all.Variables, Operator: f.all.Operator}
		in := &doctor.Installation
		if as == "" && in.Namespace != "" {
			as = in.Namespace + "/" + in.Name
		}
		if doctor.Cluster, err = kube.Connect(*options); err != nil {
			return err
		}
		options.As = userName(as)
		in.Namespace, in.Name = accountOf(options.As)
		if doctor.Account, err = kube.Connect(*options); err != nil {
			return err
		}
		return c.withConfigured(cmd.Context(), f, func(hooks []*program.Hook) error {
			if err := doctor.Load(cmd.Context(), f.all.Local(launch), hooks, f.allowed, c.catalog.CRDs, c.out.Note); err != nil {
				return err
			}
			checks, problems, err := doctor.Report(cmd.Context())
			if err != nil {
				return err
			}
			user := cmp.Or(options.As, "your own user; --as names another")
			return c.finish("Permissions are those of "+user+".\n"+checks+"\n"+report.Count(problems, "problem")+".\n", problems > 0)
		})
	}
	return cmd
}

// userName expands NAMESPACE/NAME to the user of that ServiceAccount.
func userName(as string) string {
	if strings.Count(as, "/") == 1 && !strings.Contains(as, ":") {
		return "system:serviceaccount:" + strings.Replace(as, "/", ":", 1)
	}
	return as
}

// accountOf returns empty texts for a user that is no ServiceAccount.
func accountOf(user string) (namespace, name string) {
	if account, isAccount := strings.CutPrefix(user, "system:serviceaccount:"); isAccount {
		namespace, name, _ = strings.Cut(account, ":")
	}
	return namespace, name
}
