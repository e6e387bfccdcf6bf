package hook

import (
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// Input is the state that a run decides from.
//
// A method of Input, Object or Output that meets bad input or a misuse ends the run there, as
// testing.T.Fatal ends a test. So call them only from the goroutine that runs Job.Run, or the function of a
// [Reconcile], in which they end only that call.
type Input struct {
	// Log writes JSON lines that the operator merges into its own log. Never give it Secret data.
	Log *slog.Logger

	context *contextFile
	values  *values
	dryRun  bool
	replay  *replay
	// isRounded is set under an operator that rounds large integers.
	isRounded bool
	// starting is set in a webhook run whose snapshots may still be unfilled.
	starting bool
	sandbox  string
	scratch  string
	online   bool
	now      time.Time
	// hasFixedClock is set if a tool has given now.
	hasFixedClock bool
	// seesOwnWrites is set unless a snapshot may lag behind the last run's writes, as under the stock operator.
	seesOwnWrites bool
	// askedOffline is set once the hook has called Offline.
	askedOffline atomic.Bool

	// masker is for problems, and the errors of attempts and calls. It is made at the first of them.
	masker   *redact.Redactor
	learning sync.Once
}

// Snapshot returns the watched objects as they are now. If the context has no snapshot of the
// binding, the run fails: an empty list would read as "all were deleted". [Watch.Optional] is the exception.
func (in *Input) Snapshot(watch Watch) iter.Seq[Object] {
	snapshot := in.snapshotOf(watch)
	snapshot.isRead.Store(true)
	return func(yield func(Object) bool) {
		for _, r := range snapshot.rows {
			if !yield(Object{snapshot, r}) {
				return
			}
		}
	}
}

func (in *Input) snapshotOf(watch Watch) *snapshot {
	snapshot := in.context.snapshot(watch.Name)
	if snapshot == nil {
		abort("binding %q is read but not listed in Watches", watch.Name)
	}
	if !snapshot.present && in.context.isReview {
		abort("binding %q is read but not listed in the webhook's Snapshots, or the binding context lacks it", watch.Name)
	}
	if in.starting {
		check(errStarting)
	}
	if !snapshot.present && !snapshot.watch.Optional {
		abort("the binding context has no snapshot of binding %q", watch.Name)
	}
	return snapshot
}

// TriggeredBy reports whether the named binding, such as "onStartup" or "afterDeleteHelm", caused
// this run. The operator merges runs of watches and the schedule, so do not ask about those.
func (in *Input) TriggeredBy(binding string) bool {
	return slices.Contains(in.context.triggers, binding)
}

// HasValues reports whether values can be set, which they cannot under plain shell-operator.
func (in *Input) HasValues() bool { return in.values.writable }

// Value returns one of addon-operator's values, with this run's changes so far.
func (in *Input) Value(path Path) gjson.Result {
	check(path.validate())
	raw := in.values.get(path.keys).Raw
	if numbers.AnyLarge(raw) {
		abort("value %s holds an integer past 2^53, which addon-operator has rounded; make it a string", path)
	}
	return parseField(raw)
}

// DryRun reports whether HOOKSET_DRY_RUN is on. Output honours it without help; a hook asks only
// if it has side effects of its own.
func (in *Input) DryRun() bool { return in.dryRun }

// Offline reports whether the hook must leave outside systems alone. That is so in a dry run, in a replay, and
// under hookctl plan, whose objects are live ones. It is also so under hookctl run, hookctl dev and hooktest,
// unless --online or Scenario.Online says that the outside systems are for throw-away use too.
func (in *Input) Offline() bool {
	in.askedOffline.Store(true)
	return in.dryRun || (in.sandbox != "" && !in.online)
}

// Sandbox returns a folder when hookctl or hooktest runs the hook, and otherwise "". In a sandbox a hook
// must reach no other cluster; for other systems see [Input.Offline]. Other clusters are then files in the
// folder: NAME.json holds a v1 List, which the hook may rewrite, and a missing file is an empty cluster.
func (in *Input) Sandbox() string { return in.sandbox }

// ScratchDir returns the operator's temporary folder, where a file outlasts the run but may be gone
// at any time. Other hooks share it, so put the hook's name in a file's name. It is "" by hand, in a
// sandbox and in a dry run. A recording holds nothing of it, so use it for pacing, not for decisions.
func (in *Input) ScratchDir() string { return in.scratch }

// Now is the time at which the run began. A replay gives the recorded time.
func (in *Input) Now() time.Time { return in.now }

// clock goes on during a run, unless a tool has set it.
func (in *Input) clock() time.Time {
	if in.hasFixedClock {
		return in.now
	}
	return time.Now()
}
