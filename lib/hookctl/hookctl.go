// Package hookctl is the command line of hookctl. It is here and not under cmd
// because Go lets only lib import lib/internal, which keeps the machinery out of the public API.
package hookctl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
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
}

// errReported ends the program with status 1 after a command has printed why.
var errReported = errors.New("reported")

// errIncomplete ends the program with status 3 after a command has printed what it could not see.
var errIncomplete = errors.New("incomplete")

// Main runs the command line, and exits: 0 on success, 1 on failure, 2 on a wrong command line,
// 3 if status cannot tell, and 128 plus its number at a signal.
func Main(catalog Catalog) {
	// A large state makes much garbage: collect it rarely, but stay under 1 GB. The limit is soft.
	if os.Getenv("GOMEMLIMIT")+os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(800 << 20)
	}
	c := newCLI(catalog, os.Stdin, os.Stdout, os.Stderr)
	host.Announce = c.out.Note
	os.Exit(c.untilSignal(os.Args[1:]))
}

// A cli is one call of the command line. It uses no stream but its own, so that tests can run it in process.
type cli struct {
	catalog Catalog
	stdin   io.Reader
	stdout  io.Writer
	stderr  io.Writer
	out     *report.Printer
}

func newCLI(catalog Catalog, stdin io.Reader, stdout, stderr io.Writer) *cli {
	return &cli{catalog: catalog, stdin: stdin, stdout: stdout, stderr: stderr, out: report.NewPrinter(stdout, stderr)}
}

func (c *cli) execute(ctx context.Context, args []string) (status int) {
	root := &cobra.Command{
		Use:           "hookctl",
		Short:         "Write, run, debug and install hooks for shell-operator and addon-operator",
		Long:          "Write, run, debug and install hooks for shell-operator and addon-operator.\n\n" + hookHelp + "\n\nThe manual: " + host.OwnFiles + "docs/README.md",
		Version:       hook.Version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("hookctl {{.Version}}\n")
	root.SetArgs(args)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.AddCommand(c.demoCommand(), c.newCommand(), c.runCommand(), c.devCommand(), c.planCommand(), c.replayCommand(), c.lintCommand(),
		c.imageCommand(), c.manifestsCommand(), c.chartCommand(), c.moduleCommand(), c.doctorCommand(), c.statusCommand(), c.recordingsCommand())
	started := false
	for _, cmd := range root.Commands() {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			started = true
			return run(cmd, args)
		}
	}
	cmd, err := root.ExecuteContextC(ctx)
	c.out.ClearProgress()
	switch {
	case err == nil:
		return 0
	case !started:
		c.out.Note(fmt.Sprintf("hookctl: %v\nSee '%s --help'.", err, cmd.CommandPath()))
		return 2
	case errors.Is(err, errIncomplete):
		return 3
	case isClosedStdout(err):
		return statusOfSignal(syscall.SIGPIPE)
	case !errors.Is(err, errReported):
		c.out.Note("hookctl: " + err.Error())
	}
	return 1
}

func isClosedStdout(err error) bool {
	failed, isFileError := errors.AsType[*fs.PathError](err)
	return isFileError && failed.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE)
}

const hookHelp = `HOOK is an executable in any language, a folder that is searched for executables as the operator
searches /hooks and for Go packages on lib/hook, a Go package or DIR/..., which is built first, or the
name of a hook that is beside hookctl, under hooks/ there or in the current Go module, or on PATH.`

func needsHooks(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name at least one HOOK")
	}
	return nil
}

// withHooks finds or builds hooks for as long as use runs.
func (c *cli) withHooks(ctx context.Context, finder program.Finder, refs []string, use func([]*program.Hook) error) error {
	hooks, remove, err := c.buildHooks(ctx, finder, refs)
	if err != nil {
		return err
	}
	defer remove()
	return use(hooks)
}

const findingHooks = "finding and building hooks"

func (c *cli) buildHooks(ctx context.Context, finder program.Finder, refs []string) (hooks []*program.Hook, remove func(), err error) {
	c.out.Progress(findingHooks)
	defer c.out.ClearProgress()
	if finder.Dir, remove, err = host.TempDir(); err != nil {
		return nil, nil, err
	}
	if hooks, err = finder.FindAll(ctx, refs); err != nil {
		remove()
		return nil, nil, err
	}
	return hooks, remove, nil
}

// finish prints a command's text, and turns a failure that the text explains into exit status 1.
func (c *cli) finish(text string, failed bool) error {
	if err := c.out.Print(text); err != nil {
		return err
	}
	if failed {
		return errReported
	}
	return nil
}
