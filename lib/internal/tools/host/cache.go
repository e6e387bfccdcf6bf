package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Announce tells the user of a download.
var Announce = func(line string) { fmt.Fprintln(os.Stderr, line) }

// completeMark is written last, so that a download that was cut off is never used.
const completeMark = ".complete"

// cachePath is shared with tests/setup.sh. It does not follow os.UserCacheDir, which is another folder on macOS.
func cachePath(name string) (string, error) {
	if cache := os.Getenv("XDG_CACHE_HOME"); cache != "" {
		return filepath.Abs(filepath.Join(cache, "hookset", name))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "hookset", name), err
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func isOnPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// installFromConda fills prefix, unless another process has done so meanwhile.
func installFromConda(ctx context.Context, what, prefix string, packages ...string) error {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(prefix + ".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if exists(prefix, completeMark) {
		return nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	if _, err := download(ctx, what+" from conda-forge into "+prefix, "micromamba", append(args, packages...)...); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(prefix, completeMark), nil, 0o644)
}

// download runs a command outside any Go module, and returns its stdout. Its error is one line.
func download(ctx context.Context, what, program string, args ...string) (string, error) {
	work, removeWork, err := TempDir()
	if err != nil {
		return "", err
	}
	defer removeWork()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = work
	cmd.Env = append(os.Environ(), "TMPDIR="+work)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr

	Announce("Fetching " + what + ". This happens once.")
	done := make(chan error)
	go func() { done <- Run(cmd) }()
	began := time.Now()
	for reminders := time.Tick(10 * time.Second); ; {
		select {
		case <-reminders:
			Announce(fmt.Sprintf("Still fetching, after %s.", time.Since(began).Round(time.Second)))
		case err := <-done:
			if errors.As(err, new(*exec.ExitError)) {
				err = fmt.Errorf("%s failed: %s", program, lastLine(stderr.String(), err.Error()))
			}
			return strings.TrimSpace(stdout.String()), err
		}
	}
}

func lastLine(text, otherwise string) string {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			return line
		}
	}
	return otherwise
}
