package replay

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

// Print writes the outputs, the log and a verdict. It reports whether the replay has passed.
func (res *Result) Print(ctx context.Context, w io.Writer, m *mask.Masker) (passed bool, _ error) {
	verdict, passed, err := res.judge(ctx, m)
	if err != nil {
		return false, err
	}
	out := bufio.NewWriter(w)
	write := func(text string) { _, _ = out.WriteString(text) } // Flush reports a failure
	if recorded := res.replay.Recorded; !recorded.Time.IsZero() {
		write(fmt.Sprintf("Recorded by %s %s at %s\n\n", recorded.Hook, recorded.HookVersion, recorded.Time.Format(time.RFC3339)))
	}
	if failure := res.Outputs.Error; failure != "" {
		write("The hook failed: " + m.Text(failure) + "\n")
	} else {
		write(report.Listing(res.Outputs, m))
	}
	if res.Log.Size() > 0 {
		write("Logs:\n")
	}
	for line := range res.Log.Lines(m.Text) {
		write("  " + line.Level + ": " + line.Text + "\n")
	}
	write("\n" + verdict)
	return passed, out.Flush()
}

func (res *Result) judge(ctx context.Context, m *mask.Masker) (verdict string, passed bool, _ error) {
	recorded := res.replay.Recorded
	failed := res.Outputs.Error != ""
	if !failed {
		verdict = "The operator accepts these outputs. "
	}
	if recorded.FormatVersion == 0 {
		return verdict + "A bare context has none to compare with.\n", !failed, nil
	}
	if recorded.Outputs.Error != "" {
		verdict += "The recorded run failed: " + m.Text(recorded.Outputs.Error) + "\n"
	}
	difference, err := res.Difference(ctx, m)
	if err != nil {
		return "", false, err
	}
	if difference != "" {
		return verdict + "The result differs from the recording:\n\n" + report.Colored(difference), false, nil
	}
	return verdict + "The result is the same as recorded.\n", true, nil
}

// DebugAdvice is the command that repeats the run in a debugger.
func (res *Result) DebugAdvice() string {
	text := "\nTo step through this run (for a script, put bash -x or a debugger in the place of dlv exec):\n\nenv \\\n"
	for _, variable := range res.Env {
		text += "  " + install.ShellQuote(variable) + " \\\n"
	}
	return text + "  dlv exec " + install.ShellQuote(res.replay.Hook.Path) + "\n"
}
