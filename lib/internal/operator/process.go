package operator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/flant/shell-operator/pkg/executor"
	"github.com/flant/shell-operator/pkg/hook"
	labels "github.com/flant/shell-operator/pkg/utils/labels"
)

const (
	// killWait bounds the wait for a killed hook's output, which a child in another process group can keep open.
	killWait = time.Second
	// maxErrorText is how much of stderr becomes the error of a failed run. The log has all of it.
	maxErrorText = 64 << 10
)

// runProcess runs a hook in a process group of its own, and kills that group when ctx or this process ends.
// As in the stock operator, a run lasts until the hook's children have closed its output too.
func runProcess(ctx context.Context, h *hook.Hook, variables []string, logLabels map[string]string) (*executor.CmdUsage, error) {
	logger := labels.EnrichLoggerWithLabels(h.Logger.Named("executor"), logLabels)
	stdout := &outputLog{logger: logger.With("output", "stdout"), jsonKey: h.LogProxyHookJSONKey}
	stderr := &outputLog{logger: logger.With("output", "stderr"), jsonKey: h.LogProxyHookJSONKey}
	errorText := &headWriter{}
	cmd := exec.Command(h.Path)
	cmd.Dir = filepath.Dir(h.Path)
	cmd.Env = append(os.Environ(), variables...)
	cmd.Stdout = stdout
	cmd.Stderr = io.MultiWriter(stderr, errorText)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	untie, err := startTied(cmd)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCannotStart, err)
	}
	defer untie()

	ended := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		stdout.flush()
		stderr.flush()
		ended <- err
	}()
	select {
	case err = <-ended:
	case <-ctx.Done():
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group may be empty
		select {
		case <-ended:
		case <-time.After(killWait):
		}
		return nil, context.Cause(ctx)
	}
	switch {
	case err != nil && errorText.Len() > 0:
		return nil, errors.New(errorText.String())
	case err != nil:
		return nil, fmt.Errorf("cmd run: %w", err)
	}
	state := cmd.ProcessState
	return &executor.CmdUsage{Sys: state.SystemTime(), User: state.UserTime(), MaxRss: state.SysUsage().(*syscall.Rusage).Maxrss}, nil
}

// A headWriter keeps the first maxErrorText bytes.
type headWriter struct{ strings.Builder }

func (w *headWriter) Write(text []byte) (int, error) {
	_, err := w.Builder.Write(text[:min(len(text), maxErrorText-w.Len())])
	return len(text), err
}
