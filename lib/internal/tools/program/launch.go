package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/cleanup"
)

// DefaultTimeout stops a hook or a jq filter that hangs. The operators have no such limit.
const DefaultTimeout = 30 * time.Second

// maxPrinted bounds each of stdout and stderr in one run.
const maxPrinted = 16 << 20

const interpreterAdvice = "a script needs a #! line that names an installed program, with no byte-order mark or CRLF"

var errPrintedTooMuch = fmt.Errorf("it was stopped for printing more than the limit of %d MiB", maxPrinted>>20)

// Launch says how hooks are started.
type Launch struct {
	// Settings are NAME=VALUE, and win over the inherited environment.
	Settings []string
	// Hermetic keeps inherited HOOKSET_ variables from the hook.
	Hermetic bool
	// Addon means addon-operator's rules.
	Addon   bool
	Timeout time.Duration
	Access  Access
	// ShellLib is a folder with shell_lib.sh and frameworks/shell. Empty means the operator's Go module.
	ShellLib string
}

// TimeLimit is how long one run of a hook, or one jq filter on one object, may take.
func (l Launch) TimeLimit() time.Duration { return cmp.Or(l.Timeout, DefaultTimeout) }

func (l Launch) operator() string {
	if l.Addon {
		return protocol.AddonOperator
	}
	return protocol.ShellOperator
}

// A Failure is a hook's non-zero exit, as opposed to a hook that could not be run to its end.
type Failure struct{ Status, Stderr string }

func (f Failure) Error() string { return strings.TrimSuffix(f.Status+": "+f.Stderr, ": ") }

// Run runs a hook once. The stderr of a Failure is in the error and not in the log, as with the operator.
func (l Launch) Run(ctx context.Context, p Program, files Files) (Log, error) {
	staged := l.stage(p)
	stdout, stderr, err := l.exec(ctx, p, staged, files)
	log := Log{{hook: p.Name, text: stdout}}
	if !errors.As(err, new(Failure)) {
		log = append(log, printed{hook: p.Name, text: stderr})
	}
	if err != nil {
		return log, err
	}
	if line := firstComplaint(stderr); line != "" {
		log.Warn(p.Name, "it exited with 0, but a command in it failed: "+line)
	}
	if staged.lack != "" {
		log.Warn(p.Name, staged.lack)
	}
	return log, nil
}

// complaints are what a shell and kubectl print for a failure, which a script without set -e passes over.
var complaints = []string{"command not found", ": not found", "No such file or directory", "Error from server", " is invalid: "}

func firstComplaint(stderr string) string {
	for line := range strings.Lines(stderr) {
		if strings.HasPrefix(line, "error: ") || slices.ContainsFunc(complaints, func(text string) bool { return strings.Contains(line, text) }) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// exec runs the hook in its own folder, and asks for its config in the folder of all hooks, as the operator does.
func (l Launch) exec(ctx context.Context, p Program, staged staging, files Files, args ...string) (stdout, stderr string, err error) {
	if l.Access.Home == "" {
		tripwire, err := LayTripwire()
		if err != nil {
			return "", "", err
		}
		defer tripwire.Remove()
		l.Access = tripwire.Access
	}
	command := slices.Concat(staged.command, []string{p.Path}, args)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, l.TimeLimit(), fmt.Errorf("it was stopped at the timeout of %s", l.TimeLimit()))
	defer cancel()
	if files.dir != "" {
		go func() { stop(files.awaitOversize(ctx)) }()
	}

	out, errOut := &boundedText{stop: stop}, &boundedText{stop: stop}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = filepath.Dir(p.Path)
	if p.inFolder && len(args) > 0 {
		cmd.Dir = p.root
	}
	cmd.Env = l.environment(files)
	cmd.Stdout = out
	cmd.Stderr = errOut
	cmd.WaitDelay = time.Second // for a child of the hook, such as tee, that still holds its output
	err = cleanup.Run(cmd)

	stdout, stderr = out.kept.String(), errOut.kept.String()
	var exit *exec.ExitError
	switch {
	case errors.Is(context.Cause(ctx), errPrintedTooMuch):
		return "", "", errPrintedTooMuch // the cut may have split a credential, which no mask would then find
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	case errors.As(err, &exit) && staged.command != nil && strings.HasPrefix(stderr, "bwrap: execvp"):
		err = fmt.Errorf("%s; %s", strings.TrimSpace(stderr), interpreterAdvice)
	case errors.As(err, &exit):
		err = Failure{exit.String(), strings.TrimSpace(stderr)}
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOEXEC):
		err = fmt.Errorf("%w; %s", err, interpreterAdvice)
	}
	return stdout, stderr, staged.explain(err)
}

type boundedText struct {
	kept strings.Builder
	stop context.CancelCauseFunc
}

func (b *boundedText) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > maxPrinted {
		b.stop(errPrintedTooMuch)
		return 0, errPrintedTooMuch
	}
	return b.kept.Write(p)
}
