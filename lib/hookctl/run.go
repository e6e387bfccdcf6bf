package hookctl

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/memory"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// simulateFlags are what run and plan share.
type simulateFlags struct {
	launch  program.Launch
	files   simulate.Files
	remotes []string
	format  *choice
	view    report.View
	steps   stepFlags
	user    simulate.User
}

// addSessionFlags adds the flags that dev has too.
func (c *cli) addSessionFlags(cmd *cobra.Command) *simulateFlags {
	f := &simulateFlags{view: report.View{Printer: c.out}}
	c.addLaunchFlags(cmd, &f.launch)
	flags := cmd.Flags()
	flags.Var(assignments(&f.remotes), "remote", "NAME=FILE with the objects of another cluster, which is otherwise empty (repeatable)")
	flags.BoolVar(&f.view.ShowSecrets, "show-secrets", false, "do not mask credentials")
	return f
}

func (c *cli) addSimulateFlags(cmd *cobra.Command) *simulateFlags {
	f := c.addSessionFlags(cmd)
	f.format = addChoice(cmd, "output", "o", "a diff, or the final objects as a v1 List", report.AsDiff, report.AsJSON, report.AsYAML)
	flags := cmd.Flags()
	flags.Var(&f.steps, "then", "once the hooks have settled, apply or delete the objects in FILE, or move the clock forward (repeatable, in order)")
	flags.StringVar(&f.user.Name, "then-as", "", "the `USER` that webhooks see behind the changes of --then (default: admin)")
	flags.StringArrayVar(&f.user.Groups, "then-as-group", nil, "a `GROUP` of that user (repeatable)")
	flags.StringVar(&f.files.Values, "values", "", "a module's values `FILE`; means addon-operator's rules and Helm bindings")
	flags.StringVar(&f.view.Remote, "print-remote", "", "with -o json or yaml, print the objects of the cluster `NAME` instead")
	flags.BoolVarP(&f.view.Verbose, "verbose", "v", false, "print all of the hooks' logs, not only warnings, and each object that still waits")
	return f
}

func (f *simulateFlags) addStateFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files.State, "state", nil, "a YAML or JSON `FILE` of objects, a folder of them, or - for stdin (repeatable)")
}

// addOnlineFlag is not for plan, whose objects are live ones.
func (f *simulateFlags) addOnlineFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.launch.Online, "online", false, "let hooks that ask in.Offline() call outside systems, such as a mock")
}

func (c *cli) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run HOOK... --state FILE",
		Short: "Run hooks on objects from files, and show what they change",
		Long: "Run hooks on objects from files until nothing changes, and show the difference.\n" +
			"The cluster is in memory. With --real it is a throw-away API server under a real operator,\n" +
			"which a hook that calls kubectl needs.\n\n" + hookHelp,
		Example: `  kubectl get nodes,csinodes -o yaml | hookctl run remove-csi-taints --state -
  hookctl run ./hooks/discover-cloud-provider --state cluster/ --values values.yaml
  hookctl run seed-sync --state master.yaml --remote europe=europe.yaml
  hookctl run ./my-hook.sh --state nodes.json -o yaml
  hookctl run --real ./hooks --state cluster.yaml --then apply=secret.yaml --then delete=secret.yaml`,
		Args: needsHooks,
	}
	f := c.addSimulateFlags(cmd)
	f.addStateFlag(cmd)
	f.addOnlineFlag(cmd)
	operator := addOperatorFlag(cmd, &f.launch, "the operator that --real starts")
	var scripts install.Config
	addAllowFlag(cmd, &scripts)
	isReal := cmd.Flags().Bool("real", false, "use a real operator on a throw-away etcd and kube-apiserver")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case len(f.files.State)+len(f.steps) == 0 && !*isReal:
			return errors.New(`required flag(s) "state" not set`)
		case len(scripts.Allow) > 0 && !*isReal:
			return errors.New("--allow needs --real, since only an API server checks a script's permissions")
		case f.launch.HooksetOperator && !*isReal:
			return errors.New("--operator needs --real, since no operator runs in memory")
		case f.files.Values != "" && *isReal:
			return errors.New("--values means addon-operator, and --real runs another operator; leave one of them out")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withHooks(cmd.Context(), program.Finder{}, args, func(hooks []*program.Hook) error {
			if *isReal {
				operator.applyDefault(hooks)
				return c.simulate(cmd.Context(), f, hooks, nil, &real.Engine{Allowed: scripts.Allowed()})
			}
			return c.simulate(cmd.Context(), f, hooks, nil, new(memory.Engine))
		})
	}
	return cmd
}

func addClusterFlags(cmd *cobra.Command) *kube.ConnectOptions {
	options := &kube.ConnectOptions{}
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: as for kubectl)")
	cmd.Flags().StringVar(&options.Context, "context", "", "the kubeconfig context to use")
	return options
}

func (c *cli) simulate(ctx context.Context, f *simulateFlags, hooks []*program.Hook, live *kube.Live, engine simulate.Engine) error {
	f.view.Format = f.format.value
	if f.view.Remote != "" && f.view.Format == report.AsDiff {
		return errors.New("--print-remote needs -o json or -o yaml")
	}
	sim, err := c.simulation(ctx, f, hooks, live)
	if err != nil {
		return err
	}
	return f.view.Show(sim.Run(ctx, engine))
}

func (c *cli) simulation(ctx context.Context, f *simulateFlags, hooks []*program.Hook, live *kube.Live) (simulate.Simulation, error) {
	f.files.Remotes = map[string][]string{}
	for _, remote := range f.remotes {
		name, path, _ := strings.Cut(remote, "=")
		f.files.Remotes[name] = append(f.files.Remotes[name], path)
	}
	sim := simulate.Simulation{Launch: f.launch, Hooks: hooks, Progress: c.out.Progress}
	c.out.Progress("reading objects")
	hasObjects, err := sim.Load(ctx, f.files, c.stdin, live)
	if err != nil {
		return sim, err
	}
	if len(f.files.State) > 0 && !hasObjects {
		c.out.Note("hookctl: warning: the state holds no objects; did the export fail?")
	}
	err = f.steps.addTo(&sim, c.stdin, f.user)
	return sim, err
}
