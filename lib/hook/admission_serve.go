package hook

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// workerVariable marks a worker: the second process of an admission run, which calls the hook's functions.
// Go cannot recover from a panic in another goroutine or from os.Exit, but the first process outlives both.
const workerVariable = "HOOKSET_WORKER"

func (b admissionBinding) isCalledBy(contextText string) bool {
	return firstTrigger(contextText) == b.bindingName()
}

func (b admissionBinding) serve(p process, a *attempt) error {
	if b.needsWorker() && p.isAwaited(protocol.AdmissionPath) && p.getenv(workerVariable) == "" && p.sizeOf(protocol.ContextPath) > 0 {
		// Without a worker, as where the executable cannot be found, all but a crash still works.
		if w, err := startWorker(); err == nil {
			return b.supervise(w, p, a)
		}
	}
	err := p.answerWithin(cmp.Or(b.Timeout, 10*time.Second), protocol.AdmissionPath, a, b.answer)
	if err == nil || a.review != nil || !b.failsOpen() {
		return err
	}
	return b.letPass(p, a, err)
}

// sizeOf is -1 for anything but a file, such as a pipe, which two processes cannot both read.
func (p process) sizeOf(variable string) int64 {
	info, err := os.Stat(p.getenv(variable))
	if err != nil || !info.Mode().IsRegular() {
		return -1
	}
	return info.Size()
}

// needsWorker is true if a crash could refuse a request that must pass, or print a credential.
func (b admissionBinding) needsWorker() bool {
	watches := slices.Clone(b.Snapshots)
	for _, rule := range b.Rules {
		watches = append(watches, b.watchOf(rule))
	}
	return b.failsOpen() || slices.ContainsFunc(watches, func(w Watch) bool { return w.policy().Guards() })
}

func (b admissionBinding) supervise(w worker, p process, a *attempt) error {
	printed, err := w.wait()
	if err == nil && p.sizeOf(protocol.AdmissionPath) == 0 {
		err = errors.New("the hook has exited without an answer")
	}
	if err == nil || !b.failsOpen() {
		delete(a.settings.values, recordSetting.Name) // the worker has recorded the run, if it could
	}
	if err == nil && printed == "" {
		return nil
	}
	// If the context cannot be read, no function has seen its credentials either.
	if p.readInput(a) == nil {
		r, _ := b.readRequest(a.in.context)
		masker := r.masker(a)
		// The second sweep is for a panic, which indents the lines of its value.
		printed = masker.Sweep(strings.ReplaceAll(masker.Sweep(printed), "\n\t", "\n"))
	}
	if err == nil {
		_, _ = io.WriteString(p.stderr, printed)
		return nil
	}
	failure := errors.New(cmp.Or(strings.TrimPrefix(printed, p.hook.Name+": "), err.Error()))
	if !b.failsOpen() {
		return failure
	}
	p.clearOutputs()
	return b.letPass(p, a, failure)
}

// letPass answers for a run that has failed outside the reach of answer.
func (b admissionBinding) letPass(p process, a *attempt, failure error) error {
	if a.in.context == nil {
		a.in.context = &contextFile{triggers: []string{b.bindingName()}, isReview: true}
	}
	r, _ := b.readRequest(a.in.context) // its error is the failure, or follows from it
	a.review = r
	if err := r.absorb(a, failure); err != nil {
		return err
	}
	return p.write(a)
}

type worker struct {
	process *os.Process
	stderr  *os.File
}

func startWorker() (worker, error) {
	executable, err := os.Executable()
	if err != nil {
		return worker{}, err
	}
	stderr, input, err := os.Pipe()
	if err != nil {
		return worker{}, err
	}
	defer func() { _ = input.Close() }() // the worker has its own copy
	// Of two entries with one name, Go takes the first.
	env := append([]string{workerVariable + "=true"}, os.Environ()...)
	process, err := os.StartProcess(executable, os.Args, &os.ProcAttr{Env: env, Files: []*os.File{os.Stdin, os.Stdout, input}})
	return worker{process, stderr}, err
}

// wait returns what the worker has printed on stderr. The worker ends itself at the timeout.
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
