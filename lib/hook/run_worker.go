package hook

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// A worker is the second process of a run, which calls the hook's functions. Go cannot recover from a panic in
// another goroutine or from os.Exit, but the first process outlives both, and masks what they print.
type worker struct {
	process *os.Process
	stderr  *os.File
}

func holdsCredentials(settings Settings, watches ...Watch) bool {
	return slices.ContainsFunc(settings.own, func(s Setting) bool { return s.Secret }) ||
		slices.ContainsFunc(watches, func(w Watch) bool { return w.policy().Guards() })
}

// isAwaited reports whether the operator waits for this process. A run by hand may stand still in a debugger,
// and one with other streams than the system's is a part of a test.
func (p *process) isAwaited(outputVariable string) bool {
	stderr := p.stderr
	if masked, isMasked := stderr.(maskedWriter); isMasked {
		stderr = masked.stream
	}
	return stderr == os.Stderr && p.getenv(outputVariable) != ""
}

// sizeOf is -1 for anything but a file, such as a pipe, which two processes cannot both read.
func (p *process) sizeOf(variable string) int64 {
	info, err := os.Stat(p.getenv(variable))
	if err != nil || !info.Mode().IsRegular() {
		return -1
	}
	return info.Size()
}

// startWorker starts none in a worker, or where the executable cannot be found. All but a crash still works then.
func (p *process) startWorker(outputVariable string) (_ worker, isStarted bool) {
	if !p.isAwaited(outputVariable) || p.getenv(protocol.Worker) != "" || p.sizeOf(protocol.ContextPath) <= 0 {
		return worker{}, false
	}
	executable, err := os.Executable()
	if err != nil {
		return worker{}, false
	}
	stderr, input, err := os.Pipe()
	if err != nil {
		return worker{}, false
	}
	defer func() { _ = input.Close() }() // the worker has its own copy
	// Of two entries with one name, Go takes the first.
	env := append([]string{protocol.Worker + "=true"}, os.Environ()...)
	process, err := os.StartProcess(executable, os.Args, &os.ProcAttr{Env: env, Files: []*os.File{os.Stdin, os.Stdout, input}})
	return worker{process, stderr}, err == nil
}

// supervise ends as the worker does.
func (w worker) supervise(p *process, a *attempt, masker func() *redact.Redactor) error {
	a.hasWorker = true
	printed, err := w.wait()
	return p.passOn(printed, err, masker)
}

// passOn returns what a failed worker has printed as an error, and prints that of any other.
func (p *process) passOn(printed string, failure error, masker func() *redact.Redactor) error {
	if printed != "" {
		m := masker()
		// The second sweep is for a panic, which indents the lines of its value.
		printed = m.Sweep(strings.ReplaceAll(m.Sweep(printed), "\n\t", "\n"))
	}
	if failure == nil {
		_, _ = io.WriteString(p.stderr, printed)
		return nil
	}
	return errors.New(cmp.Or(strings.TrimPrefix(printed, p.hook.Name+": "), failure.Error()))
}

// wait returns what the worker has printed on stderr. That of a webhook ends itself at the timeout.
func (w worker) wait() (printed string, _ error) {
	const maxPrinted = 64 << 10
	content, _ := io.ReadAll(io.LimitReader(w.stderr, maxPrinted)) // the exit status tells of a failure
	printed = string(content)
	for len(content) == maxPrinted {
		printed = "the hook's stderr is withheld: it is too long, and a cut could split a credential\n"
		content, _ = io.ReadAll(io.LimitReader(w.stderr, maxPrinted))
	}
	state, err := w.process.Wait()
	if err == nil && !state.Success() {
		err = errors.New(state.String())
	}
	return printed, err
}
