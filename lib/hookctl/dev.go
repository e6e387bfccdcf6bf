package hookctl

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

func (c *cli) devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev HOOK...",
		Short: "Keep hooks running on a throw-away API server, and restart them when their source changes",
		Long: "Start etcd, kube-apiserver and a real operator on loopback, and print how to point kubectl at them.\n" +
			"Show each run with its changes, and rebuild and restart when a hook's source changes. Ctrl-C removes it all.\n\n" + hookHelp,
		Example: `  hookctl dev ./hooks
  hookctl dev ./hooks/label-nodes --state nodes.yaml`,
		Args: needsHooks,
	}
	f := c.addSessionFlags(cmd)
	f.addStateFlag(cmd)
	f.addOnlineFlag(cmd)
	operator := addOperatorFlag(cmd, &f.launch, "the operator to start")
	var scripts install.Config
	addAllowFlag(cmd, &scripts)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.view.Quiet = true
		f.launch.Stalls = true
		build := func(ctx context.Context) ([]*program.Hook, func(), error) {
			return c.buildHooks(ctx, program.Finder{}, args)
		}
		load := func(ctx context.Context, hooks []*program.Hook) (simulate.Simulation, error) {
			operator.applyDefault(hooks)
			return c.simulation(ctx, f, hooks, nil)
		}
		return real.Development{Load: load, Allowed: scripts.Allowed(), Build: build, Ready: c.printAccess, Show: f.view.ShowEvent}.Run(cmd.Context())
	}
	return cmd
}

func (c *cli) printAccess(kubeconfig, tools string) error {
	text := "# The cluster is up until you press Ctrl-C. For kubectl, run this in another terminal:\n"
	text += "export KUBECONFIG=" + host.ShellQuote(kubeconfig) + "\n"
	_, ownErr := exec.LookPath("kubectl")
	if _, err := exec.LookPath(filepath.Join(tools, "kubectl")); err == nil && ownErr != nil {
		text += "export PATH=\"$PATH\":" + host.ShellQuote(tools) + "\n"
	}
	return c.out.Print(text + "\n")
}
