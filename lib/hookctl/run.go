package hookctl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/engine"
	"github.com/hookset/hookset/lib/internal/tools/live"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// simulateFlags are what run and plan share.
type simulateFlags struct {
	launch engine.Launch
	files  engine.Files
	seeds  assignments
	view
}

func addSimulateFlags(cmd *cobra.Command) *simulateFlags {
	f := &simulateFlags{}
	addLaunchFlags(cmd, &f.launch)
	f.format = addChoice(cmd, "output", "o", "a diff, or the final objects as a v1 List", "diff", "json", "yaml")
	cmd.Flags().StringVar(&f.files.Values, "values", "", "a module's values `FILE`; means addon-operator's rules and Helm bindings")
	cmd.Flags().Var(&f.seeds, "seed", "NAME=FILE with the objects of a seed cluster, which is otherwise empty (repeatable)")
	cmd.Flags().StringVar(&f.seed, "print-seed", "", "with -o json or yaml, print the objects of the seed `NAME` instead")
	cmd.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "do not mask Secret data and what is drawn from it")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "print all of the hooks' logs, not only warnings")
	return f
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run HOOK... --state FILE",
		Short: "Run hooks on objects from files, and show what they change",
		Long:  "Run hooks on objects from files until nothing changes, and show the difference.\n\n" + hookHelp,
		Example: `  kubectl get nodes,csinodes -o yaml | hookctl run remove-csi-taints --state -
  hookctl run ./hooks/discover-cloud-provider --state cluster/ --values values.yaml
  hookctl run seed-sync --state master.yaml --seed europe=europe.yaml
  hookctl run ./my-hook.sh --state nodes.json -o yaml`,
		Args: needsHooks,
	}
	f := addSimulateFlags(cmd)
	cmd.Flags().StringArrayVar(&f.files.State, "state", nil, "a YAML or JSON `FILE` of objects, a folder of them, or - for stdin (repeatable)")
	_ = cmd.MarkFlagRequired("state") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.simulate(cmd.Context(), args, os.Stdin, nil) }
	return cmd
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan HOOK...",
		Short: "Show what hooks would change in a live cluster, without writing to it",
		Long: "Read what the hooks watch from a live cluster, and run them on a copy in memory.\n" +
			"Nothing is written to any cluster. Seeds are not contacted: they are empty unless given with --seed.\n\n" + hookHelp,
		Example: `  hookctl plan set-provider-id remove-csi-taints
  hookctl plan set-provider-id --context production --set HOOKSET_PROVIDER_ID_SELECTOR=node.deckhouse.io/type=Static`,
		Args: needsHooks,
	}
	f, options := addSimulateFlags(cmd), addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := live.Connect(*options)
		if err != nil {
			return err
		}
		return f.simulate(cmd.Context(), args, os.Stdin, cluster)
	}
	return cmd
}

func addClusterFlags(cmd *cobra.Command) *live.Options {
	options := &live.Options{}
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: as for kubectl)")
	cmd.Flags().StringVar(&options.Context, "context", "", "the kubeconfig context to use")
	return options
}

func (f *simulateFlags) simulate(ctx context.Context, hooks []string, stdin io.Reader, origin memcluster.Origin) error {
	if f.seed != "" && f.format.value == "diff" {
		return errors.New("--print-seed needs -o json or -o yaml")
	}
	f.files.Seeds = map[string][]string{}
	for _, seed := range f.seeds {
		name, path, _ := strings.Cut(seed, "=")
		f.files.Seeds[name] = append(f.files.Seeds[name], path)
	}
	return withHooks(ctx, engine.Finder{}, hooks, func(programs []engine.Program) error {
		defer progress.clear()
		sim := engine.Simulation{Launch: f.launch, Hooks: programs, Progress: progress.show}
		// A misspelt selector would show a plan for the wrong Nodes.
		if descriptions, err := sim.DescribeAll(ctx, programs); err == nil {
			if err := engine.CheckSettings(f.launch.Settings, descriptions); err != nil {
				return err
			}
		}
		progress.show("reading objects")
		if err := sim.Load(f.files, stdin, origin); err != nil {
			return err
		}
		if origin == nil && len(sim.Cluster.Objects()) == 0 {
			progress.clear()
			fmt.Fprintln(os.Stderr, "hookctl: warning: the state holds no objects; did the export fail?")
		}
		return f.show(sim.Run(ctx))
	})
}
