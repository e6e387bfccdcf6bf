// Package replay runs a hook once on a recording or a bare binding context, and compares the outputs.
package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Replay is one run on a recording or a bare binding context.
type Replay struct {
	Launch   program.Launch
	Hook     *program.Hook
	Recorded recording.Recording
	// Dir receives the run's files.
	Dir string
}

// A Result is what a Replay gave. It holds credentials in clear if its input did.
type Result struct {
	Outputs recording.Outputs
	Log     program.Log
	// Env is that of a program.Run.
	Env []string
	// Lacking are the fields that the hook watches and the recording does not hold.
	Lacking []string

	replay Replay // with the recorded settings in its Launch
	// configure asks the hook for its bindings, when they are first needed.
	configure func() error
}

// ReadRecording reads a recording or a bare binding context.
func ReadRecording(stdin io.Reader, path string) (recording.Recording, error) {
	text, err := kube.ReadText(path, stdin)
	if err != nil {
		return recording.Recording{}, err
	}
	recorded, err := recording.Parse(string(text))
	if err != nil {
		return recorded, fmt.Errorf("%s: %w", path, err)
	}
	return recorded, nil
}

// recordedLaunch puts the recorded settings below any that the caller has set. A recording may come from a
// stranger, so it sets only what the hook declares, and never a variable such as LD_PRELOAD.
func (r Replay) recordedLaunch() program.Launch {
	launch := r.Launch
	launch.Settings = nil
	for _, setting := range r.Hook.Description.Settings {
		if value, recorded := r.Recorded.Settings[setting.Name]; recorded && r.repeats(setting.Name) {
			launch = launch.With(setting.Name, value)
		}
	}
	launch = launch.At(r.Recorded.Time)
	launch.Settings = append(launch.Settings, r.Launch.Settings...)
	launch.Hermetic = launch.Hermetic || r.Recorded.FormatVersion > 0
	return launch
}

// repeats reports whether a replay takes a recorded setting over.
func (r Replay) repeats(setting string) bool {
	switch setting {
	case protocol.Operator, protocol.RecordDir, protocol.RecordLimit:
		return false
	case protocol.Resync, protocol.Retry:
		// A schedule decides nothing within a run, and its time zone may be refused on this machine.
		return strings.Contains(r.Recorded.Outputs.Error, setting)
	}
	return true
}

// Run reports a hook's own failure in Outputs.Error, since a recording may expect it.
// With an error the Result still has the log.
func (r Replay) Run(ctx context.Context) (*Result, error) {
	r.Launch.Addon = r.Launch.Addon || r.Recorded.Values != nil
	res := newResult(ctx, r)
	if err := res.describe(ctx); err != nil {
		return res, err
	}
	return res, res.run(ctx)
}

func newResult(ctx context.Context, r Replay) *Result {
	res := &Result{replay: r}
	res.configure = sync.OnceValue(func() error {
		launch := res.replay.Launch
		if launch.Configure(ctx, r.Hook) == nil {
			return nil
		}
		launch.Addon = true // a script may have Helm bindings, though no values were given
		return launch.Configure(ctx, r.Hook)
	})
	return res
}

// describe asks twice, since only the hook can say which of the recorded variables are its settings.
func (res *Result) describe(ctx context.Context) (err error) {
	r := &res.replay
	// Disabled, a hook lists its settings whatever their values are.
	disabled := program.Launch{Hermetic: true, Timeout: r.Launch.Timeout}.With(protocol.Disable, r.Recorded.Hook)
	if err := disabled.Describe(ctx, r.Hook); err != nil {
		return err
	}
	if res.Log, err = r.Launch.CheckSettings([]*program.Hook{r.Hook}); err != nil {
		return err
	}
	r.Launch = r.recordedLaunch()
	return r.Launch.Describe(ctx, r.Hook)
}

func (res *Result) run(ctx context.Context) (err error) {
	r := res.replay
	launch := r.Launch
	launch.Sandbox = filepath.Join(r.Dir, "sandbox")
	// Not MkdirAll, which would bring back a Dir that a signal has removed.
	if err := os.Mkdir(launch.Sandbox, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if r.Recorded.FormatVersion > 0 { // a run on a bare context keeps nothing, and so leaves nothing to a later one
		launch.BackoffDir = r.Dir
		launch.Stalls = true
		if err := backoff.TableOf(r.Recorded.Backoff, r.Recorded.Time).Write(launch.BackoffPath(r.Hook), nil); err != nil {
			return err
		}
	}
	run := launch.Run(ctx, r.Hook, r.inputs())
	res.Env = run.Env
	if run.Notes != nil {
		res.Lacking = run.Notes.Lacking
	}
	res.Log = append(res.Log, run.Log...)
	if run.CalledStub {
		res.Log.Warn(r.Hook.Name, "it talks to the API server itself, and a replay refuses each request; to see what they do, use hookctl run --real")
	}
	if failure, failed := errors.AsType[program.Failure](run.Err); failed {
		res.Outputs.Error = cmp.Or(strings.ReplaceAll(failure.Stderr, r.Dir+"/", ""), failure.Status)
		return nil
	}
	if err := cmp.Or(run.Err, run.ValuesPatch.Check("")); err != nil {
		return err
	}
	// This is no failure, since a hand-written context may hold objects that the hook would never be shown.
	for _, op := range run.Operations {
		if err := r.Hook.CheckRights(op, new(kube.Resolver)); err != nil {
			res.Log.Warn(r.Hook.Name, op.Target()+": "+err.Error())
			break
		}
	}
	if res.Outputs, err = asRecorded(run.Outputs); err != nil {
		return err
	}
	if run.Notes != nil {
		res.Outputs.RunAt = run.Notes.RunAt
		res.Outputs.Withheld = run.Notes.Withheld
	}
	res.Outputs.Response, res.Outputs.Patch, err = recordedResponse(run.Response, run.IsReview)
	return err
}

func (r Replay) inputs() program.Inputs {
	recorded := r.Recorded
	in := program.Inputs{Context: recorded.Context, Values: recorded.Values, Dir: r.Dir}
	if recorded.FormatVersion == 0 {
		return in
	}
	in.Rounded = !recorded.ExactNumbers
	told := recording.Replay{FormatVersion: recorded.FormatVersion, IsByHook: recorded.HookVersion != "", Circumstances: recorded.Circumstances}
	if recorded.FormatVersion < 4 {
		told.Differences = writtenObjects(recorded)
	}
	in.Replay, _ = json.Marshal(told) // it holds only texts and flags
	return in
}

// writtenObjects has those too whose writes were withheld or backing off.
func writtenObjects(recorded recording.Recording) (names []string) {
	operations := recorded.Outputs.Operations
	if withheld := recorded.Outputs.Withheld; withheld != nil {
		operations = slices.Concat(operations, withheld.Operations)
	}
	for _, entry := range decodeEntries(operations) {
		o := entry.Subject()
		names = append(names, hook.Ref{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}.String())
	}
	for _, wait := range recorded.Backoff {
		names = append(names, hook.Ref{Kind: wait.Kind, Namespace: wait.Namespace, Name: wait.Name}.String())
	}
	return names
}

func asRecorded(out program.Outputs) (recording.Outputs, error) {
	outputs := recording.Outputs{Metrics: program.SplitEntries(out.RawMetrics)}
	outputs.Operations = program.SplitEntries(out.RawOperations)
	for _, step := range out.ValuesPatch {
		entry, err := json.Marshal(step)
		if err != nil {
			return outputs, err
		}
		outputs.ValuesPatch = append(outputs.ValuesPatch, entry)
	}
	return outputs, nil
}
