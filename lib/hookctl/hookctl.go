// Package hookctl is the command line of hookctl. It is here and not under cmd
// because Go lets only lib import lib/internal, which keeps the machinery out of the public API.
package hookctl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/cleanup"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
	"github.com/hookset/hookset/lib/internal/tools/toolcache"
)

// A Catalog is what hookctl knows about the hooks that ship with it.
type Catalog struct {
	// Hooks are their names.
	Hooks []string
	// DemoState is the example cluster, as YAML.
	DemoState string
	// DemoSettings has, by a hook's name, the NAME=VALUE settings that turn it on for the example.
	DemoSettings map[string][]string
	// CRDs is YAML. manifests --crds adds those whose kinds the named hooks use.
	CRDs string
	// Module is the default name of their addon-operator module.
	Module string
	// Alerts has, by a hook's name, the alerts on its gauges for a chart: a YAML list of Prometheus rules.
	// Each {} in a rule's expr is replaced by the selector of the chart's release. An entry takes the
	// place of the alerts that the manual has for a hook of that name.
	Alerts map[string]string
}

// errReported ends the program with status 1 after a command has printed why.
var errReported = errors.New("reported")

// Main runs the command line, and exits: 0 on success, 1 on failure, 2 on a wrong command line,
// and 128 plus its number at a signal.
func Main(catalog Catalog) {
	// A large state makes much garbage: collect it rarely, but stay under 1 GB. The limit is soft.
	if os.Getenv("GOMEMLIMIT")+os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(800 << 20)
	}
	toolcache.Announce = report.Note
	os.Exit(untilSignal(func() int { return execute(catalog) }))
}

func execute(catalog Catalog) (status int) {
	root := &cobra.Command{
		Use:           "hookctl",
		Short:         "Write, run, debug and install hooks for shell-operator and addon-operator",
		Long:          "Write, run, debug and install hooks for shell-operator and addon-operator.\n\n" + hookHelp,
		Version:       hook.Version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("hookctl {{.Version}}\n")
	root.AddCommand(demoCommand(catalog), newCommand(catalog), runCommand(), devCommand(), planCommand(), replayCommand(), lintCommand(),
		manifestsCommand(catalog), chartCommand(catalog), moduleCommand(catalog), doctorCommand(catalog))
	started := false
	for _, cmd := range root.Commands() {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			started = true
			return run(cmd, args)
		}
	}
	cmd, err := root.ExecuteC()
	report.Progress.Clear()
	switch {
	case err == nil:
		return 0
	case !started:
		fmt.Fprintf(os.Stderr, "hookctl: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return 2
	case isClosedStdout(err):
		return statusOfSignal(syscall.SIGPIPE)
	case !errors.Is(err, errReported):
		fmt.Fprintf(os.Stderr, "hookctl: %v\n", err)
	}
	return 1
}

func isClosedStdout(err error) bool {
	failed, isFileError := errors.AsType[*fs.PathError](err)
	return isFileError && failed.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE)
}

const hookHelp = `HOOK is an executable in any language, a folder that is searched for executables as the operator
searches /hooks, a Go package, which is built first, or the name of a hook that is beside hookctl,
under hooks/ in the current Go module, or on PATH.`

func needsHooks(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name at least one HOOK")
	}
	return nil
}

// withHooks finds or builds hooks for as long as use runs.
func withHooks(ctx context.Context, finder program.Finder, refs []string, use func([]program.Program) error) error {
	programs, remove, err := buildHooks(ctx, finder, refs)
	if err != nil {
		return err
	}
	defer remove()
	return use(programs)
}

const findingHooks = "finding and building hooks"

func buildHooks(ctx context.Context, finder program.Finder, refs []string) (programs []program.Program, remove func(), err error) {
	report.Progress.Show(findingHooks)
	defer report.Progress.Clear()
	if finder.Dir, remove, err = cleanup.TempDir(); err != nil {
		return nil, nil, err
	}
	if programs, err = finder.FindAll(ctx, refs); err != nil {
		remove()
		return nil, nil, err
	}
	return programs, remove, nil
}

// finish prints a command's text, and turns a failure that the text explains into exit status 1.
func finish(text string, failed bool) error {
	if err := report.Print(text); err != nil {
		return err
	}
	if failed {
		return errReported
	}
	return nil
}
