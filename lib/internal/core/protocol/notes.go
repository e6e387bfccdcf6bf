package protocol

import (
	"time"

	"github.com/hookset/hookset/lib/internal/core/recording"
)

// Notes are what a run tells a tool. They may hold credentials in clear.
// hookset-operator gets only ContinueWith, Problems and IsPartial from a run, and Description from --config.
type Notes struct {
	Description *Description `json:"description,omitempty"`
	// IsPartial is set if the run has skipped objects whose writes it still waits for.
	IsPartial bool `json:"isPartial,omitempty"`
	// ContinueWith is set if the run has left objects to the next one. It names the schedule whose run is to follow at once.
	ContinueWith string `json:"continueWith,omitempty"`
	// Panics are those in the calls of a hook.Reconcile, which include a misuse of the library.
	Panics []string `json:"panics,omitempty"`
	// RunAt is the earliest time for which the run has asked.
	RunAt time.Time `json:"runAt,omitzero"`
	// HasUpdates is set if the run's operations include one from hook.Output.Update.
	HasUpdates bool `json:"hasUpdates,omitempty"`
	// Problems are all objects that the run leaves in another state than the wanted one.
	Problems []Problem `json:"problems,omitempty"`
	// Withheld are the writes that the library has kept from the operator, as in a dry run.
	Withheld *recording.Withheld `json:"withheld,omitempty"`
	// Lacking are the watched fields that a recording does not hold.
	Lacking []string `json:"lacking,omitempty"`
}

// A Problem is why one object is not as a hook wants it.
type Problem struct {
	State string `json:"state"`
	// Object is its kind and name, as in "Secret kube-system/token".
	Object string `json:"object"`
	// Reason is shared by the objects that have the same problem, and Message is this object's own.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Since is zero if the hook does not know.
	Since time.Time `json:"since,omitzero"`
}

// These are the states of a Problem.
const (
	// Waiting comes from hook.Output.Waiting, and Skipped from a hook.Tally.
	Waiting = "waiting"
	Skipped = "skipped"
	// Failing is an attempt or a call of a hook.Reconcile.
	Failing = "failing"
	// Stalled is a write that does not hold.
	Stalled = "stalled"
	// WriteRefused comes from the operator.
	WriteRefused = "refused"
)

// ProblemsMessage is that of the log lines in which a hook lists its Problems for the stock operator,
// which reads no Notes. Each line has some under "problems", and the number of all under "count".
const ProblemsMessage = "objects are not as wanted"

// StalledMessage is that of the warning about a write that is Stalled.
const StalledMessage = "a write does not hold, and is backing off: it is refused, or a webhook or another controller undoes it"

// RequestedMessage is that of the log line in which a hook tells of one operation under the stock operator.
const RequestedMessage = "requested a write"
