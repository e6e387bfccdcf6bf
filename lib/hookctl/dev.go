package hookctl

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/realrun"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

func devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev HOOK...",
		Short: "Keep hooks running on a throw-away API server, and restart them when their source changes",
		Long: "Start etcd, kube-apiserver and the real shell-operator on loopback, and print how to point kubectl at them.\n" +
			"Show each run with its changes, and rebuild and restart when a hook's source changes. Ctrl-C removes it all.\n\n" + hookHelp,
		Example: `  hookctl dev ./hooks
  hookctl dev ./hooks/label-nodes --state nodes.yaml`,
		Args: needsHooks,
	}
	f := addSessionFlags(cmd)
	f.addStateFlag(cmd)
	allowed := addAllowFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.view.Quiet = true
		build := func(ctx context.Context) ([]program.Program, func(), error) {
			return buildHooks(ctx, program.Finder{}, args)
		}
		load := func(ctx context.Context, programs []program.Program) (simulate.Simulation, error) {
			return f.load(ctx, programs, nil)
		}
		return realrun.Development{Load: load, Allowed: *allowed, Build: build, Ready: printAccess, Show: f.view.ShowEvent}.Run(cmd.Context())
	}
	return cmd
}

func printAccess(kubeconfig, tools string) error {
	text := "# The cluster is up until you press Ctrl-C. For kubectl, run this in another terminal:\n"
	text += "export KUBECONFIG=" + install.ShellQuote(kubeconfig) + "\n"
	_, ownErr := exec.LookPath("kubectl")
	if _, err := exec.LookPath(filepath.Join(tools, "kubectl")); err == nil && ownErr != nil {
		text += "export PATH=\"$PATH\":" + install.ShellQuote(tools) + "\n"
	}
	report.Progress.Clear()
	return report.Print(text + "\n")
}
