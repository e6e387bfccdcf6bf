// Package hookctl is the flags and printing of the hookctl command. It is here and not under cmd
// because Go lets only lib import lib/internal, which keeps the machinery out of the public API.
package hookctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/engine"
)

// A Catalog is what hookctl knows about the hooks that ship with it.
type Catalog struct {
	// Hooks are their names.
	Hooks []string
	// DemoState is the example cluster, as YAML.
	DemoState string
	// CRDs are what manifests --crds adds, as YAML.
	CRDs string
	// Module is the default name of their addon-operator module.
	Module string
}

// errReported ends the program with status 1 after a command has printed why.
var errReported = errors.New("reported")

// Main runs the command line, and exits: 0 on success, 1 on failure, 2 on a wrong command line.
func Main(catalog Catalog) {
	// A large state makes much garbage: collect it rarely, but stay under 1 GB. The limit is soft.
	if os.Getenv("GOMEMLIMIT")+os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(800 << 20)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the program at once
	root := &cobra.Command{
		Use:           "hookctl",
		Short:         "Run, debug and install hooks for shell-operator and addon-operator",
		Long:          "Run, debug and install hooks for shell-operator and addon-operator.\n\n" + hookHelp,
		Version:       hook.Version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("hookctl {{.Version}}\n")
	root.AddCommand(demoCommand(catalog), runCommand(), planCommand(), replayCommand(), lintCommand(),
		manifestsCommand(catalog), moduleCommand(catalog), doctorCommand(catalog))
	started := false
	for _, cmd := range root.Commands() {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error { started = true; return run(cmd, args) }
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		os.Exit(0)
	case !started:
		fmt.Fprintf(os.Stderr, "hookctl: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		os.Exit(2)
	case !errors.Is(err, errReported):
		fmt.Fprintf(os.Stderr, "hookctl: %v\n", err)
	}
	os.Exit(1)
}

const hookHelp = `HOOK is an executable in any language, a Go package, which is built first, or the name of a hook
that is beside hookctl, under hooks/ in the current Go module, or on PATH.`

func needsHooks(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name at least one HOOK")
	}
	return nil
}

// withHooks finds or builds hooks for as long as use runs.
func withHooks(ctx context.Context, finder engine.Finder, refs []string, use func([]engine.Program) error) (err error) {
	if finder.Dir, err = os.MkdirTemp("", "hookctl"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(finder.Dir) }()
	progress.show("finding and building hooks")
	programs, err := finder.FindAll(ctx, refs)
	if progress.clear(); err != nil {
		return err
	}
	return use(programs)
}
