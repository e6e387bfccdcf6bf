// Package replay runs a hook once on a recording or a bare binding context, and compares the outputs.
package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/rights"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// A Replay is one run on a recording or a bare binding context.
type Replay struct {
	program.Launch
	Hook     program.Program
	Recorded recording.Recording
	// Dir receives the run's files.
	Dir string
}

// A Result is what a Replay gave. It holds credentials in clear if its input did.
type Result struct {
	Outputs recording.Outputs
	Log     program.Log
	// Env repeats the run if it is added to the inherited environment, as NAME=VALUE.
	Env []string

	replay      Replay // with the recorded settings in its Launch
	description *hook.Description
}

// ReadRecording reads a recording or a bare binding context.
func ReadRecording(stdin io.Reader, path string) (recording.Recording, error) {
	text, err := statefile.ReadText(path, stdin)
	if err != nil {
		return recording.Recording{}, err
	}
	recorded, err := recording.Parse(string(text))
	if err != nil {
		return recorded, fmt.Errorf("%s: %w", path, err)
	}
	return recorded, nil
}

// withRecordedSettings puts them below any that the caller has set. A recording may come from a
// stranger, so it sets only what the hook declares, and never a variable such as LD_PRELOAD.
func (r Replay) withRecordedSettings(declared []hook.Setting) Replay {
	var settings []string
	for _, setting := range declared {
		value, recorded := r.Recorded.Settings[setting.Name]
		if recorded && r.repeats(setting.Name) {
			settings = append(settings, setting.Name+"="+value)
		}
	}
	if !r.Recorded.Time.IsZero() {
		settings = append(settings, protocol.Now+"="+r.Recorded.Time.Format(time.RFC3339Nano))
	}
	r.Settings = append(settings, r.Settings...)
	r.Hermetic = r.Hermetic || r.Recorded.FormatVersion > 0
	return r
}

// repeats reports whether a replay takes a recorded setting over.
func (r Replay) repeats(setting string) bool {
	switch setting {
	case protocol.Operator, protocol.RecordDir:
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
	r.Addon = r.Addon || r.Recorded.Values != nil
	result := &Result{replay: r}
	if err := result.introduce(ctx); err != nil {
		return result, err
	}
	return result, result.run(ctx)
}

func (res *Result) introduce(ctx context.Context) error {
	r := res.replay
	// Disabled, a hook lists its settings whatever their values are.
	disabled := program.Launch{Hermetic: true, Timeout: r.Timeout, Settings: []string{protocol.Disable + "=" + r.Recorded.Hook}}
	hooks, err := disabled.Introduce(ctx, r.Hook)
	if err != nil {
		return err
	}
	if res.Log, err = r.CheckRunSettings(hooks); err != nil {
		return err
	}
	var declared []hook.Setting
	if hooks[0].Description != nil {
		declared = hooks[0].Description.Settings
	}
	res.replay = r.withRecordedSettings(declared)
	if hooks, err = res.replay.Introduce(ctx, r.Hook); err != nil {
		return err
	}
	res.description = hooks[0].Description
	return nil
}

func (res *Result) run(ctx context.Context) error {
	r := res.replay
	sandbox, err := program.Sandbox(r.Dir)
	if err != nil {
		return err
	}
	files, err := program.Prepare(r.Dir, program.Inputs{Context: r.Recorded.Context, Values: r.Recorded.Values, ShowWithheld: true, Sandbox: sandbox})
	if err != nil {
		return err
	}
	res.Env = r.Overrides(files)
	err = res.launch(ctx, files)
	if failure, failed := errors.AsType[program.Failure](err); failed {
		res.Outputs.Error = cmp.Or(strings.ReplaceAll(failure.Stderr, r.Dir+"/", ""), failure.Status)
		return nil
	}
	if err != nil {
		return err
	}
	out, err := files.Outputs(r.Hook.Name)
	if err != nil {
		return err
	}
	if err := out.CheckValuesPatch(""); err != nil {
		return err
	}
	res.warnOfMissingRights(out.Operations)
	if res.Outputs, err = asRecorded(out); err != nil {
		return err
	}
	res.Outputs.Response, res.Outputs.Patch, err = recordedResponse(out.Response, gjson.GetBytes(r.Recorded.Context, "0.type").Str == protocol.Conversion)
	return err
}

func (res *Result) launch(ctx context.Context, files program.Files) error {
	tripwire, err := program.LayTripwire()
	if err != nil {
		return err
	}
	defer tripwire.Remove()
	launch := res.replay.Launch
	launch.Access = tripwire.Access
	log, err := launch.Run(ctx, res.replay.Hook, files)
	res.Log = append(res.Log, log...)
	if tripwire.Tripped() {
		res.Log.Warn(res.replay.Hook.Name, "it talks to the API server itself, and a replay refuses each request; to see what they do, use hookctl run --real")
	}
	return err
}

func asRecorded(out program.Outputs) (recording.Outputs, error) {
	outputs := recording.Outputs{Metrics: operation.Split(out.RawMetrics)}
	outputs.Operations = operation.Split(out.RawOperations)
	for _, step := range out.ValuesPatch.Operations {
		entry, err := json.Marshal(step)
		if err != nil {
			return outputs, err
		}
		outputs.ValuesPatch = append(outputs.ValuesPatch, entry)
	}
	if len(out.RawWithheld) == 0 {
		return outputs, nil
	}
	err := json.Unmarshal(out.RawWithheld, &outputs.Withheld)
	return outputs, err
}

// warnOfMissingRights does not fail, since a hand-written context may hold objects that the hook would never be shown.
func (res *Result) warnOfMissingRights(operations []operation.Operation) {
	if res.description == nil {
		return
	}
	role := rights.RoleOf(*res.description)
	for _, op := range operations {
		subject := op.Entry().Subject()
		if err := role.Check(op, memcluster.Assume(subject.GetAPIVersion(), subject.GetKind())); err != nil {
			res.Log.Warn(res.replay.Hook.Name, op.Entry().Target()+": "+err.Error())
			return
		}
	}
}
