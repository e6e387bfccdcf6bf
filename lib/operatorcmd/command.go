// Package operatorcmd is the command line of hookset-operator. It is here and not under cmd
// because Go lets only lib import lib/internal, which keeps the machinery out of the public API.
package operatorcmd

import (
	"fmt"
	"os"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/kube-client/klogtolog"
	"github.com/flant/shell-operator/pkg/app"
	"github.com/flant/shell-operator/pkg/debug"
	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator"
)

// options are those that the stock operator lacks.
type options struct {
	leaderElect bool
	lease       string
	declared    string
	status      string
	limits      operator.Limits
	pprofPort   uint16
}

// Main runs the command line, and exits: 0 after a signal, and 1 on a failure.
func Main() {
	logger := log.NewLogger()
	log.SetDefault(logger)
	if err := execute(os.Args[1:], logger); err != nil {
		fmt.Fprintln(os.Stderr, protocol.HooksetOperator+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func execute(args []string, logger *log.Logger) error {
	settings := app.NewConfig()
	if err := app.ParseEnv(settings); err != nil {
		return err
	}
	debug.DefaultSocketPath = settings.Debug.UnixSocket // for commands such as queue list
	version := protocol.HooksetOperator + " " + hook.Version()

	root := &cobra.Command{
		Use: protocol.HooksetOperator, Short: "Runs hooks as shell-operator does, with its flags and variables.",
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	start := &cobra.Command{Use: "start", Short: "Start the operator.", Args: cobra.NoArgs}
	root.AddCommand(start, &cobra.Command{Use: "version", Short: "Show version.", Run: func(*cobra.Command, []string) { fmt.Println(version) }})
	root.AddCommand(recordingsCommand())
	debug.DefineDebugCommands(root)
	debug.DefineDebugCommandsSelf(root)

	applyLists := app.BindFlags(settings, root, start)
	var o options
	if err := o.bind(start); err != nil {
		return err
	}
	start.RunE = func(*cobra.Command, []string) error {
		applyLists()
		klogtolog.InitAdapter(settings.Debug.KubernetesAPI, logger.Named("klog"))
		logger.Info(version)
		if err := app.Validate(settings); err != nil {
			return err
		}
		if err := serve(o, settings, logger.Named(protocol.ShellOperator)); err != nil {
			logger.Fatal("the operator ends", log.Err(err))
		}
		return nil
	}
	// Without a command, the operator starts.
	root.Flags().AddFlagSet(start.Flags())
	root.RunE = start.RunE
	root.SetArgs(args)
	return root.Execute()
}

// bind defines the flags, and gives each the value of its variable.
func (o *options) bind(start *cobra.Command) error {
	flags := start.Flags()
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "Run hooks only while holding a Lease. Webhooks answer in any case.")
	flags.StringVar(&o.lease, "lease", "hookset", "The name of that Lease, in the operator's namespace.")
	flags.StringVar(&o.declared, "declared-webhooks", "", "The webhooks that come with the installation, and that the operator therefore does not register.")
	flags.StringVar(&o.status, "status", "", "The ConfigMap in the operator's namespace from which hookctl status reads how the hooks are doing.")
	flags.IntVar(&o.limits.ParallelWrites, "parallel-writes", operator.DefaultLimits.ParallelWrites, "How many patches of one run may be in flight at once.")
	flags.DurationVar(&o.limits.HookTimeout, "hook-timeout", operator.DefaultLimits.HookTimeout, "Kill a hook that runs longer than this, with its process group.")
	flags.Uint16Var(&o.pprofPort, "pprof-port", 0, "Serve /debug/pprof on this port of 127.0.0.1.")
	for name, variable := range map[string]string{
		"leader-elect": protocol.LeaderElect, "lease": protocol.Lease, "status": protocol.Status, "declared-webhooks": protocol.DeclaredWebhooks,
		"parallel-writes": protocol.ParallelWrites, "hook-timeout": protocol.HookTimeout, "pprof-port": protocol.PprofPort,
	} {
		flag := flags.Lookup(name)
		flag.Usage += " Can be set with $" + variable + "."
		if value := os.Getenv(variable); value != "" && flag.Value.Set(value) != nil {
			return fmt.Errorf("%s=%q is not a valid %s", variable, value, flag.Value.Type())
		}
	}
	return nil
}
