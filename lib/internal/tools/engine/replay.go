package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// A Replay is one run on a recording or a bare binding context.
type Replay struct {
	Launch
	Hook     Program
	Recorded recording.Recording
	// Dir receives the run's files.
	Dir string
}

// Replayed is what a Replay gave.
type Replayed struct {
	Outputs recording.Outputs
	Logs    []LogLine
	// Env is what the hook was given besides the inherited environment, as NAME=VALUE.
	Env []string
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

// launch gives a recording its own settings, below any that the caller has set. A recording may come
// from a stranger, so it sets only what the hook declares, and never a variable such as LD_PRELOAD.
func (r Replay) launch(ctx context.Context) Launch {
	l := r.Launch
	// Disabled, a hook describes itself whatever its settings are. One that cannot has none.
	description, _ := Launch{Hermetic: true, Timeout: l.Timeout, Settings: []string{"HOOKSET_DISABLE=" + r.Recorded.Hook}}.Describe(ctx, r.Hook)
	var settings []string
	for _, declared := range description.Settings {
		value, recorded := r.Recorded.Settings[declared.Name]
		if recorded && r.repeats(declared.Name) {
			settings = append(settings, declared.Name+"="+value)
		}
	}
	if !r.Recorded.Time.IsZero() {
		settings = append(settings, "HOOKSET_NOW="+r.Recorded.Time.Format(time.RFC3339Nano))
	}
	l.Settings = append(settings, l.Settings...)
	l.Hermetic = l.Hermetic || r.Recorded.FormatVersion > 0
	l.Addon = l.Addon || r.Recorded.Values != nil
	return l
}

// repeats reports whether a replay takes a recorded setting over.
func (r Replay) repeats(setting string) bool {
	switch setting {
	case "HOOKSET_OPERATOR", "HOOKSET_RECORD_DIR":
		return false
	case "HOOKSET_RESYNC", "HOOKSET_RETRY":
		// A schedule decides nothing within a run, and its time zone may be refused on this machine.
		return strings.Contains(r.Recorded.Outputs.Error, setting)
	}
	return true
}

// Run reports a hook's own failure in Outputs.Error, since a recording may expect it.
func (r Replay) Run(ctx context.Context) (result Replayed, err error) {
	run, err := prepare(r.Dir, filepath.Join(r.Dir, "sandbox"), r.Recorded.Context, r.Recorded.Values)
	if err != nil {
		return result, err
	}
	withheldPath := filepath.Join(r.Dir, "withheld.json")
	if err := os.WriteFile(withheldPath, []byte("null"), 0o600); err != nil {
		return result, err
	}
	run.files = append(run.files, "HOOKSET_WITHHELD_PATH="+withheldPath)
	l := r.launch(ctx)
	result.Env = l.overrides(run.files)
	stdout, stderr, err := l.exec(ctx, r.Hook, run.files)
	result.Logs = parseLog(r.Hook.Name, stdout)
	if failed := (failure{}); errors.As(err, &failed) {
		result.Outputs.Error = cmp.Or(strings.ReplaceAll(failed.stderr, r.Dir+"/", ""), failed.status)
		return result, nil
	} else if err != nil {
		return result, err
	}
	result.Logs = append(result.Logs, parseLog(r.Hook.Name, stderr)...)
	out, err := run.outputs(r.Hook.Name)
	if err != nil {
		return result, err
	}
	for _, step := range out.valuesPatch.Operations {
		entry, err := json.Marshal(step)
		if err = cmp.Or(err, checkStep(step.Op, step.Path, "")); err != nil {
			return result, err
		}
		result.Outputs.ValuesPatch = append(result.Outputs.ValuesPatch, entry)
	}
	result.Outputs.Operations, result.Outputs.Metrics = entries(out.rawOperations), entries(out.rawMetrics)
	withheld, err := os.ReadFile(withheldPath)
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(withheld, &result.Outputs.Withheld)
}

// entries splits a stream that the operator has accepted, reading it as the operator does: as
// JSON, or else as YAML.
func entries(stream []byte) (split []json.RawMessage) {
	for decoder := json.NewDecoder(bytes.NewReader(stream)); ; {
		var entry json.RawMessage
		if err := decoder.Decode(&entry); errors.Is(err, io.EOF) {
			return split
		} else if err != nil {
			break
		}
		split = append(split, entry)
	}
	split = nil
	for decoder := yaml.NewDecoder(bytes.NewReader(stream)); ; {
		var document any
		if decoder.Decode(&document) != nil {
			return split
		}
		entry, _ := json.Marshal(document) // the operator has marshalled it too
		split = append(split, entry)
	}
}

func decodeEntry(entry json.RawMessage) map[string]any {
	fields, _ := gjson.ParseBytes(entry).Value().(map[string]any)
	return fields
}
