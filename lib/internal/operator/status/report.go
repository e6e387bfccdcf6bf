// Package status says how an operator's hooks are doing. hookset-operator keeps a History of each hook, and
// publishes them as a Report in a ConfigMap. hookctl reads that, or makes a Report from the stock operator's log.
package status

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

const (
	// Key is the Report's in the ConfigMap's binaryData.
	Key = "status.json.gz"
	// Interval is the longest time between two Reports.
	Interval = 30 * time.Second

	// maxEncoded is below the 1 MiB of a ConfigMap, and maxDecoded far above what fits into that.
	maxEncoded = 900 << 10
	maxDecoded = 256 << 20
)

// A Report is one operator's.
type Report struct {
	Time  time.Time `json:"time"`
	Hooks []Hook    `json:"hooks"`
}

// A Hook is how one hook is doing.
type Hook struct {
	Name string `json:"name"`
	// Mode is that of a protocol.Description.
	Mode string `json:"mode"`
	// NotStarted says why the operator has not started the hook.
	NotStarted string `json:"notStarted,omitempty"`
	// WatchError says why a snapshot is out of date.
	WatchError string `json:"watchError,omitempty"`
	// RunningSince is when the oldest run that is under way has begun.
	RunningSince time.Time `json:"runningSince,omitzero"`
	LastRun      time.Time `json:"lastRun,omitzero"`
	LastError    Failure   `json:"lastError,omitzero"`
	// IsFailing is set until a run of the bindings that have had the LastError succeeds.
	IsFailing bool               `json:"isFailing,omitempty"`
	Problems  []protocol.Problem `json:"problems,omitempty"`
	// Unlisted counts further problems, for which there was no room.
	Unlisted int `json:"unlisted,omitempty"`
}

// A Failure is that of a whole run.
type Failure struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}

// Encode leaves out problems until the Report fits into a ConfigMap.
func (r Report) Encode() ([]byte, error) {
	r.Hooks = slices.Clone(r.Hooks)
	for {
		var encoded bytes.Buffer
		packer := gzip.NewWriter(&encoded)
		if err := errors.Join(json.NewEncoder(packer).Encode(r), packer.Close()); err != nil || encoded.Len() <= maxEncoded {
			return encoded.Bytes(), err
		}
		longest := &r.Hooks[0]
		for i := range r.Hooks {
			if len(r.Hooks[i].Problems) > len(longest.Problems) {
				longest = &r.Hooks[i]
			}
		}
		if len(longest.Problems) == 0 {
			return nil, errors.New("the status of all hooks does not fit into a ConfigMap")
		}
		kept := len(longest.Problems) / 2
		longest.Unlisted += len(longest.Problems) - kept
		longest.Problems = longest.Problems[:kept]
	}
}

// Decode takes what Encode has given.
func Decode(encoded []byte) (r Report, _ error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return r, err
	}
	err = json.NewDecoder(io.LimitReader(unpacker, maxDecoded)).Decode(&r)
	return r, err
}
