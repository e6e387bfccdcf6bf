package program

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/host"
)

// Inputs are what a run is given.
type Inputs struct {
	Context []byte
	// Values is nil under shell-operator.
	Values []byte
	// Replay is a recording.Replay, or nil.
	Replay []byte
	// Rounded says that the stock operator has written the context, or gets the operations.
	Rounded bool
	// Dir receives the run's files. Empty means a folder that is removed afterwards.
	Dir string
}

// A Run is one call of a hook, which has ended. It holds credentials in clear.
type Run struct {
	Hook    *Hook
	Context []byte
	// IsReview is set if the context is a webhook's.
	IsReview bool
	// CalledStub is set if the hook has sent a request to the stub of StartStub.
	CalledStub bool
	// HasRefusals is set if a step has taken operations out of the Outputs, as though the API server had refused them.
	HasRefusals bool
	// Env repeats the run as the arguments of env: -u NAME for each variable to drop, and then NAME=VALUE.
	Env []string
	Log Log
	// Notes are nil unless a hook on the library has called its Run or a webhook. A failed run has them too.
	Notes *protocol.Notes
	// Outputs are empty if the hook has failed.
	Outputs
	// Err holds the stderr of a Failure, which is not in the Log, as with the operator.
	Err error
}

// A Failure is a hook's non-zero exit, as opposed to a hook that could not be run to its end.
type Failure struct {
	Code           int
	Status, Stderr string
}

func (f Failure) Error() string { return strings.TrimSuffix(f.Status+": "+f.Stderr, ": ") }

// Run does what an operator does for one run: it writes the files, calls the hook, and parses the outputs.
func (l Launch) Run(ctx context.Context, h *Hook, in Inputs) Run {
	run := Run{Hook: h, Context: in.Context}
	run.Err = l.run(ctx, &run, in)
	return run
}

func (l Launch) run(ctx context.Context, run *Run, in Inputs) error {
	if in.Dir == "" {
		dir, removeDir, err := host.TempDir()
		if err != nil {
			return err
		}
		defer removeDir()
		in.Dir = dir
	}
	prepared, err := prepare(in, l.Sandbox)
	if err != nil {
		return err
	}
	run.IsReview = prepared.reviewType != ""
	h := run.Hook
	// These are always set, so that no inherited variable can put a plan online. A script may wrap a hook on the library.
	prepared.variables = append(prepared.variables, protocol.BackoffPath+"="+l.BackoffPath(h),
		protocol.NoStalls+"="+strconv.FormatBool(!l.Stalls), protocol.Online+"="+strconv.FormatBool(l.Online),
		protocol.ExactNumbers+"="+strconv.FormatBool(!in.Rounded))
	staged := l.stage(h)
	run.Env = append(l.unsetArguments(), l.overrides(prepared)...)
	stopStub, err := l.needAccess()
	if err != nil {
		return err
	}
	defer stopStub()
	stdout, stderr, err := l.exec(ctx, h, staged, prepared)
	run.Notes = prepared.notes()
	run.CalledStub = l.Access.StubWasCalled()
	run.Log = Log{{hook: h.Name, text: stdout}}
	if !errors.As(err, new(Failure)) {
		run.Log = append(run.Log, printed{hook: h.Name, text: stderr})
	}
	if err != nil {
		return err
	}
	if line := firstComplaint(stderr); line != "" {
		run.Log.Warn(h.Name, "it exited with 0, but a command in it failed: "+line)
	}
	if staged.lack != "" {
		run.Log.Warn(h.Name, staged.lack)
	}
	run.Outputs, err = prepared.outputs(h.Name)
	return err
}

// Binding names the first of the run's contexts.
func (run Run) Binding() string { return gjson.GetBytes(run.Context, "0.binding").Str }

// Continuation returns the crontab of the schedule whose run is to follow this one at once, or none.
func (run Run) Continuation() (crontabs []string) {
	if run.Notes == nil {
		return nil
	}
	for _, schedule := range run.Hook.Config.Schedules {
		if schedule.BindingName == run.Notes.ContinueWith {
			crontabs = append(crontabs, schedule.ScheduleEntry.Crontab)
		}
	}
	return crontabs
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
