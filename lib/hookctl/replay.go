package hookctl

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/engine"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

type replayFlags struct {
	launch       engine.Launch
	values, keep string
	showSecrets  bool
}

func replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay HOOK FILE",
		Short: "Run a hook once on a recording or a bare binding context",
		Long: "Run a hook once on a recording or a bare binding context, and print what it asks for.\n" +
			"The exit status is 1 if that differs from the recording, or if the hook fails on a bare context.\n\n" + hookHelp,
		Example: `  hookctl replay set-provider-id recordings/set-provider-id/20260102T030405.000000000Z-changed.json
  hookctl replay ./my-hook.sh context.json
  hookctl replay ./hooks/my-hook recording.json --debug-dir /tmp/debug`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return f.replay(cmd.Context(), args[0], args[1]) },
	}
	addLaunchFlags(cmd, &f.launch)
	cmd.Flags().StringVar(&f.values, "values", "", "a values `FILE` in place of the recorded values; means addon-operator")
	cmd.Flags().StringVar(&f.keep, "debug-dir", "", "leave the run's files in `DIR`, and print how to step through it with dlv")
	cmd.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "do not mask the Secret data of a bare context")
	return cmd
}

func (f replayFlags) replay(ctx context.Context, ref, path string) (err error) {
	r := engine.Replay{Launch: f.launch}
	if r.Recorded, err = engine.ReadRecording(os.Stdin, path); err != nil {
		return err
	}
	if f.values != "" {
		if r.Recorded.Values, err = statefile.ValuesJSON(os.Stdin, f.values); err != nil {
			return err
		}
	}
	var finder engine.Finder
	if f.keep == "" {
		r.Dir, err = os.MkdirTemp("", "hookctl")
		defer func() { _ = os.RemoveAll(r.Dir) }()
	} else if r.Dir, err = filepath.Abs(f.keep); err == nil {
		finder.BuildFlags, err = []string{"-gcflags=all=-N -l"}, os.MkdirAll(r.Dir, 0o700)
	}
	if finder.Dir = r.Dir; err != nil {
		return err
	}
	progress.show("finding and building the hook")
	r.Hook, err = finder.Find(ctx, ref)
	if progress.clear(); err != nil {
		return err
	}
	var masker *engine.Masker
	var maskValues bool
	if !f.showSecrets {
		masker, maskValues = r.Masker(ctx)
	}
	replayed, err := r.Run(ctx)
	if err != nil {
		view{verbose: true}.printLogs(replayed.Logs, masker)
		return fmt.Errorf("%s: %s", r.Hook.Name, masker.Text(err.Error()))
	}
	verdict, ok := judge(ctx, r, replayed, masker)
	text := report(r, replayed, masker, maskValues) + "\n" + verdict
	if f.keep != "" {
		text += debugAdvice(r, replayed)
	}
	if err := printText(text); err != nil || ok {
		return err
	}
	return errReported
}

func report(r engine.Replay, replayed engine.Replayed, masker *engine.Masker, maskValues bool) string {
	var text strings.Builder
	if recorded := r.Recorded; !recorded.Time.IsZero() {
		fmt.Fprintf(&text, "Recorded by %s %s at %s\n\n", recorded.Hook, recorded.HookVersion, recorded.Time.Format(time.RFC3339))
	}
	if failure := replayed.Outputs.Error; failure != "" {
		text.WriteString("The hook failed: " + masker.Text(failure) + "\n")
	} else {
		text.WriteString(engine.Listing(replayed.Outputs, masker, maskValues))
	}
	if len(replayed.Logs) > 0 {
		text.WriteString("Logs:\n")
	}
	for _, line := range replayed.Logs {
		text.WriteString("  " + line.Level + ": " + masker.Text(line.Text) + "\n")
	}
	return text.String()
}

func judge(ctx context.Context, r engine.Replay, replayed engine.Replayed, masker *engine.Masker) (verdict string, ok bool) {
	failed := replayed.Outputs.Error != ""
	if !failed {
		verdict = "The operator accepts these outputs. "
	}
	if r.Recorded.FormatVersion == 0 {
		return verdict + "A bare context has none to compare with.\n", !failed
	}
	if failure := r.Recorded.Outputs.Error; failure != "" {
		verdict += "The recorded run failed: " + failure + "\n"
	}
	if difference := r.Difference(ctx, replayed.Outputs, masker); difference != "" {
		return verdict + "The result differs from the recording:\n\n" + colored(difference), false
	}
	return verdict + "The result is the same as recorded.\n", true
}

func debugAdvice(r engine.Replay, replayed engine.Replayed) string {
	text := "\nTo step through this run (for a script, put bash -x or a debugger in the place of dlv exec):\n\nenv \\\n"
	for _, variable := range replayed.Env {
		text += "  " + install.ShellQuote(variable) + " \\\n"
	}
	return text + "  dlv exec " + install.ShellQuote(r.Hook.Path) + "\n"
}
