package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// DefaultTimeout stops a hook that hangs. The operators have no such limit.
const DefaultTimeout = 30 * time.Second

// maxPrinted is how much of a hook's stdout or stderr is kept.
const maxPrinted = 16 << 20

// Launch says how hooks are started.
type Launch struct {
	// Settings are NAME=VALUE, and win over the inherited environment.
	Settings []string
	// Hermetic keeps inherited HOOKSET_ variables from the hook.
	Hermetic bool
	// Addon means addon-operator's rules.
	Addon   bool
	Timeout time.Duration
}

// overrides are the variables that the hook does not inherit.
func (l Launch) overrides(files []string) []string {
	operator := "HOOKSET_OPERATOR=shell-operator"
	if l.Addon {
		operator = "HOOKSET_OPERATOR=addon-operator"
	}
	// A script that calls kubectl must not find the user's real cluster.
	return slices.Concat(l.Settings, []string{operator, "KUBECONFIG=" + os.DevNull}, files)
}

func (l Launch) environment(files []string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBERNETES_SERVICE_") || strings.HasPrefix(variable, "VALUES_") ||
			(l.Hermetic && strings.HasPrefix(variable, "HOOKSET_"))
	})
	return append(inherited, l.overrides(files)...)
}

// A failure is a hook's non-zero exit, as opposed to a hook that could not be run to its end.
type failure struct{ status, stderr string }

func (f failure) Error() string { return strings.TrimSuffix(f.status+": "+f.stderr, ": ") }

// exec runs the hook in its own folder, as the operator does, and ends whatever it started.
func (l Launch) exec(ctx context.Context, p Program, files []string, args ...string) (stdout, stderr string, err error) {
	timeout := cmp.Or(l.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it was stopped at the timeout of %s", timeout))
	defer cancel()
	var out, errOut boundedBuffer
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.Dir(p.Path), l.environment(files), &out, &errOut
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	stdout, stderr = out.kept.String(), errOut.kept.String()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay): // a child of the hook still holds its output
		_, err = cmd.Cancel(), nil
	case errors.As(err, &exit):
		err = failure{exit.String(), strings.TrimSpace(stderr)}
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOEXEC):
		err = fmt.Errorf("%w; a script needs a #! line that names an installed program, with no byte-order mark or CRLF", err)
	}
	return stdout, stderr, err
}

type boundedBuffer struct{ kept bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.kept.Write(p[:min(len(p), maxPrinted-b.kept.Len())])
	return len(p), nil
}

// An invocation is the folder of one run.
type invocation struct {
	dir   string
	files []string // NAME=PATH
}

// prepare writes the files that an operator gives a run. Under shell-operator values is nil.
func prepare(dir, sandbox string, bindingContext, values []byte) (invocation, error) {
	run := invocation{dir, []string{"HOOKSET_SANDBOX=" + sandbox}}
	err := os.MkdirAll(sandbox, 0o700)
	add := func(variable, name string, content []byte) {
		path := filepath.Join(dir, name)
		run.files, err = append(run.files, variable+"="+path), cmp.Or(err, os.WriteFile(path, content, 0o600))
	}
	add("BINDING_CONTEXT_PATH", "context.json", bindingContext)
	add("KUBERNETES_PATCH_PATH", "operations.json", nil)
	add("METRICS_PATH", "metrics.json", nil)
	if values != nil {
		add("VALUES_PATH", "values.json", values)
		add("VALUES_JSON_PATCH_PATH", "values-patch.json", nil)
		add("CONFIG_VALUES_PATH", "config-values.json", values)
		add("CONFIG_VALUES_JSON_PATCH_PATH", "config-values-patch.json", nil)
	}
	return run, err
}
