// Package recording is the file format of a saved hook run. docs/reference/recordings.md describes it.
package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/jsonscan"
)

// FormatVersion rises with any change that an older reader would misread. Every version must stay readable.
// Version 2 adds webhook runs, version 3 Backoff, and version 4 Circumstances and RunAt.
const FormatVersion = 4

// A Recording is one run, with credentials replaced.
type Recording struct {
	FormatVersion int               `json:"formatVersion"`
	Hook          string            `json:"hook"`
	HookVersion   string            `json:"hookVersion,omitempty"`
	Time          time.Time         `json:"time,omitzero"`
	Settings      map[string]string `json:"settings,omitempty"`
	// Context is absent if the run could not read it, since it could not be redacted then.
	Context json.RawMessage `json:"context,omitempty"`
	// Values is absent under shell-operator.
	Values json.RawMessage `json:"values,omitempty"`
	// Backoff has the run's stalled writes, and the attempts that have failed in it, were still waiting, or were postponed.
	Backoff []backoff.Recorded `json:"backoff,omitempty"`
	Circumstances
	Outputs Outputs `json:"outputs"`
}

// Outputs are what a run wrote, one JSON object for each entry.
type Outputs struct {
	Writes
	Metrics []json.RawMessage `json:"metrics,omitempty"`
	// Response is that of a webhook run.
	Response *Response `json:"response,omitempty"`
	// Withheld is absent from the dry runs of the first release, and from runs that held nothing back.
	Withheld *Withheld `json:"withheld,omitempty"`
	// RunAt is the earliest time for which the run has asked.
	RunAt time.Time `json:"runAt,omitzero"`
	Error string    `json:"error,omitempty"`
}

// A Response is a webhook's answer, without the patch. Only one to an admission request has Allowed.
type Response struct {
	Allowed  *bool    `json:"allowed,omitempty"`
	Message  string   `json:"message,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// ConvertedObjects has {"redacted": true} for an object with a credential that its input did not hold.
	ConvertedObjects []json.RawMessage `json:"convertedObjects,omitempty"`
}

// Writes are the changes that a run asks for. An entry with "redacted": true has lost its content,
// and keeps only what names its target.
type Writes struct {
	Operations  []json.RawMessage `json:"operations,omitempty"`
	ValuesPatch []json.RawMessage `json:"valuesPatch,omitempty"`
	// Patch has the steps of a mutating webhook.
	Patch []json.RawMessage `json:"patch,omitempty"`
}

func (w Writes) isEmpty() bool { return len(w.Operations)+len(w.ValuesPatch)+len(w.Patch) == 0 }

// Withheld is what a run asked for and the library did not pass on to the operator.
type Withheld struct {
	Reason string `json:"reason"`
	Writes
}

// These are the reasons for withholding.
const (
	DryRun        = "dry run"
	Deferred      = "left to the next run"
	Denied        = "the request is denied"
	DryRunRequest = "the request is a dry run"
)

// Parse reads a recording. A bare binding context gives one with no FormatVersion and no outputs.
func Parse(text string) (Recording, error) {
	if err := jsonscan.Check(text); err != nil {
		return Recording{}, err
	}
	if gjson.Parse(text).IsArray() {
		return Recording{Context: json.RawMessage(text)}, nil
	}
	if version := gjson.Get(text, "formatVersion").Int(); version > FormatVersion {
		return Recording{}, fmt.Errorf("its format version is %d, and this program reads up to %d; upgrade it", version, FormatVersion)
	}
	var r Recording
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return Recording{}, fmt.Errorf("wrong shape: %w", err)
	}
	if r.FormatVersion < 1 {
		return Recording{}, errors.New("it is neither a recording (an object with a formatVersion) nor a binding context (an array)")
	}
	return r, nil
}

// WriteFile replaces path in one step, with mode 0600.
func (r Recording) WriteFile(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".partial")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	r.FormatVersion = cmp.Or(r.FormatVersion, FormatVersion)
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(r), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
