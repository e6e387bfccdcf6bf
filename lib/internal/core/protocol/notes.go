package protocol

import (
	"time"

	"github.com/hookset/hookset/lib/internal/core/recording"
)

// Notes are what a run tells a tool. They may hold credentials in clear. hookset-operator gets only ContinueWith.
type Notes struct {
	// ContinueWith is set if the run has left objects to the next one. It names the schedule whose run is to follow at once.
	ContinueWith string `json:"continueWith,omitempty"`
	// Panics are those in the calls of a hook.Reconcile, which include a misuse of the library.
	Panics []string `json:"panics,omitempty"`
	// RunAt is the earliest time for which the run has asked.
	RunAt time.Time `json:"runAt,omitzero"`
	// HasUpdates is set if the run's operations include one from hook.Output.Update.
	HasUpdates bool `json:"hasUpdates,omitempty"`
	// Problems are the first few of each reason that the run has added to a hook.Tally.
	Problems []Problem `json:"problems,omitempty"`
	// Withheld are the writes that the library has kept from the operator, as in a dry run.
	Withheld *recording.Withheld `json:"withheld,omitempty"`
	// Lacking are the watched fields that a recording does not hold.
	Lacking []string `json:"lacking,omitempty"`
}

// A Problem is why a run has passed over one object.
type Problem struct {
	Object  string `json:"object"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
