package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/host"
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
	// Shipped are further hooks that HOOKSET_DISABLE and HOOKSET_ONLY may list.
	Shipped []string
	// Hermetic keeps inherited HOOKSET_ variables from the hook.
	Hermetic bool
	// Addon means addon-operator's rules.
	Addon bool
	// HooksetOperator means that operator where one is started or installed. Its rules are the stock operator's.
	HooksetOperator bool
	Timeout         time.Duration
	Access          Access
	// ShellLib is a folder with shell_lib.sh and frameworks/shell. Empty means the operator's Go module.
	ShellLib string
	// Sandbox is the folder of hook.Input.Sandbox, which all runs share.
	Sandbox string
	// BackoffDir holds what each hook notes about its timers and tries. Empty means that nothing outlasts a run.
	BackoffDir string
	// Stalls lets a write that does not hold back off, as in a cluster. Otherwise it is repeated, so that a loop shows.
	Stalls bool
	// Online makes hook.Input.Offline false.
	Online bool
	// Mounts are further folders that hooks see at their paths in the image.
	Mounts host.Mounts
}

// With adds a setting, which wins over an earlier one of that name.
func (l Launch) With(name, value string) Launch {
	l.Settings = append(slices.Clip(l.Settings), name+"="+value)
	return l
}

// Value is what a hook gets for a variable, from the Settings or from the inherited environment.
func (l Launch) Value(name string) string {
	for _, variable := range slices.Backward(l.environment(files{})) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// BackoffPath is a hook's file in BackoffDir.
func (l Launch) BackoffPath(h *Hook) string {
	if l.BackoffDir == "" {
		return ""
	}
	return filepath.Join(l.BackoffDir, url.PathEscape(h.Name)+".backoff")
}

// At sets the hooks' clock. The zero time leaves it as it is.
func (l Launch) At(now time.Time) Launch {
	if now.IsZero() {
		return l
	}
	return l.With(protocol.Now, now.Format(time.RFC3339Nano))
}

// Now reads the hooks' clock. Zero means the real time.
func (l Launch) Now() (now time.Time, _ error) {
	for _, setting := range l.Settings {
		if text, isClock := strings.CutPrefix(setting, protocol.Now+"="); isClock && now.UnmarshalText([]byte(text)) != nil {
			return time.Time{}, errors.New(protocol.Now + " is not an RFC 3339 time")
		}
	}
	return now, nil
}

// TimeLimit is how long one run of a hook, or one jq filter on one object, may take.
func (l Launch) TimeLimit() time.Duration { return cmp.Or(l.Timeout, DefaultTimeout) }

func (l Launch) operator() string {
	if l.Addon {
		return protocol.AddonOperator
	}
	return protocol.ShellOperator
}

// exec runs the hook in its own folder, and asks for its config in the folder of all hooks, as the operator does.
func (l Launch) exec(ctx context.Context, h *Hook, staged staging, prepared files, args ...string) (stdout, stderr string, err error) {
	stopStub, err := l.needAccess()
	if err != nil {
		return "", "", err
	}
	defer stopStub()
	command := slices.Concat(staged.command, []string{h.Path}, args)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, l.TimeLimit(), fmt.Errorf("it was stopped at the timeout of %s", l.TimeLimit()))
	defer cancel()
	if prepared.Files != nil {
		go func() { stop(prepared.awaitOversize(ctx)) }()
	}

	out, errOut := &boundedText{stop: stop}, &boundedText{stop: stop}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = filepath.Dir(h.Path)
	if h.inFolder && len(args) > 0 {
		cmd.Dir = h.root
	}
	cmd.Env = l.withOwnDryRun(h).environment(prepared)
	cmd.Stdout = out
	cmd.Stderr = errOut
	cmd.WaitDelay = time.Second // for a child of the hook, such as tee, that still holds its output
	err = host.Run(cmd)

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
		err = Failure{Code: exit.ExitCode(), Status: exit.String(), Stderr: strings.TrimSpace(stderr)}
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
		return len(p), nil // a closed pipe would end the hook before its children can be found
	}
	return b.kept.Write(p)
}
