package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/recording"
)

// decodedOutputs are recording.Outputs in the form that a diff shows.
type decodedOutputs struct {
	Error    string           `yaml:"error,omitempty"`
	Metrics  []map[string]any `yaml:"metrics,omitempty"`
	Writes   decodedWrites    `yaml:",inline"`
	Withheld *decodedWrites   `yaml:"withheld,omitempty"`
}

type decodedWrites struct {
	Operations  []map[string]any `yaml:"operations,omitempty"`
	ValuesPatch []map[string]any `yaml:"valuesPatch,omitempty"`
}

func decodeOutputs(o recording.Outputs) decodedOutputs {
	decoded := decodedOutputs{Writes: decodeWrites(o.Writes), Metrics: decodeEntries(o.Metrics), Error: o.Error}
	if o.Withheld != nil {
		decoded.Withheld = new(decodeWrites(o.Withheld.Writes))
	}
	// The order of metrics matters only within one name, and an expire has none.
	slices.SortStableFunc(decoded.Metrics, func(a, b map[string]any) int { return cmp.Compare(metricName(a), metricName(b)) })
	return decoded
}

func decodeWrites(w recording.Writes) decodedWrites {
	// No other operation depends on an Event, so its place among them has no effect.
	var operations, events []map[string]any
	for _, operation := range decodeEntries(w.Operations) {
		if subject(operation).GetKind() == "Event" {
			events = append(events, operation)
		} else {
			operations = append(operations, operation)
		}
	}
	return decodedWrites{append(operations, events...), decodeEntries(w.ValuesPatch)}
}

func decodeEntries(list []json.RawMessage) (decoded []map[string]any) {
	for _, entry := range list {
		decoded = append(decoded, decodeEntry(entry))
	}
	return decoded
}

func metricName(metric map[string]any) string {
	name, _ := metric["name"].(string)
	return name
}

// Difference compares what a replay's outputs do with what the recorded ones do, and returns a diff or "".
// Each replayed output that does the same is first replaced by the recorded one.
func (r Replay) Difference(ctx context.Context, replayed recording.Outputs, m *Masker) string {
	before, after := decodeOutputs(r.Recorded.Outputs), decodeOutputs(r.withheldAsRecorded(replayed))
	views := sync.OnceValue(func() objectViews { return r.views(ctx) })
	r.adoptEquivalents(before.Writes, &after.Writes, views)
	if before.Withheld != nil && after.Withheld != nil {
		r.adoptEquivalents(*before.Withheld, after.Withheld, views)
	}
	after.Metrics = withoutNewMetrics(before.Metrics, after.Metrics)
	if r.sameFailure(after.Error) {
		after.Error = before.Error
	}
	if reflect.DeepEqual(before, after) {
		return ""
	}
	return cmp.Or(unified("recorded", m.Text(YAML(before)), "replayed", m.Text(YAML(after))), "they differ in masked text\n")
}

// withheldAsRecorded suits a replay to a recording of the first release. That one kept nothing of
// a dry run, and left no operations to a later run.
func (r Replay) withheldAsRecorded(replayed recording.Outputs) recording.Outputs {
	if r.Recorded.Outputs.Withheld != nil || replayed.Withheld == nil {
		return replayed
	}
	switch replayed.Withheld.Reason {
	case recording.Deferred:
		replayed.Operations = replayed.Withheld.Operations
		replayed.Withheld = nil
	case recording.DryRun:
		if setting := r.Recorded.Settings["HOOKSET_DRY_RUN"]; setting != "" && setting != "false" {
			replayed.Withheld = nil
		}
	}
	return replayed
}

func (r Replay) adoptEquivalents(recorded decodedWrites, replayed *decodedWrites, views func() objectViews) {
	for i := range min(len(recorded.Operations), len(replayed.Operations)) {
		if sameOperation(recorded.Operations[i], replayed.Operations[i], views) {
			replayed.Operations[i] = recorded.Operations[i]
		}
	}
	for i := range min(len(recorded.ValuesPatch), len(replayed.ValuesPatch)) {
		if sameRedactedTarget(recorded.ValuesPatch[i], replayed.ValuesPatch[i]) {
			replayed.ValuesPatch[i] = recorded.ValuesPatch[i]
		}
	}
	if sameEffectOnValues(recorded.ValuesPatch, replayed.ValuesPatch, r.Recorded.Values) {
		replayed.ValuesPatch = recorded.ValuesPatch
	}
}

func sameRedactedTarget(recorded, replayed map[string]any) bool {
	return recorded["redacted"] == true && target(recorded) == target(replayed)
}

// sameOperation lets the replayed operation have a better guard than the recorded one.
func sameOperation(recorded, replayed map[string]any, views func() objectViews) bool {
	if reflect.DeepEqual(recorded, replayed) || sameRedactedTarget(recorded, replayed) {
		return true
	}
	if reflect.DeepEqual(recorded, withoutPrecondition(replayed)) {
		return true
	}
	recordedFilter, _ := recorded["jqFilter"].(string)
	replayedFilter, _ := replayed["jqFilter"].(string)
	if replayedFilter == "" || !reflect.DeepEqual(recorded, withMember(replayed, "jqFilter", recordedFilter)) {
		return false
	}
	return slices.ContainsFunc(views().of(subject(recorded)), func(view map[string]any) bool {
		return sameEffect(recordedFilter, replayedFilter, view)
	})
}

// withoutPrecondition takes the resourceVersion out of a merge patch.
func withoutPrecondition(operation map[string]any) map[string]any {
	patch, _ := copyWithFloats(operation["mergePatch"]).(map[string]any)
	unstructured.RemoveNestedField(patch, "metadata", "resourceVersion")
	if metadata, isObject := patch["metadata"].(map[string]any); isObject && len(metadata) == 0 {
		delete(patch, "metadata")
	}
	return withMember(operation, "mergePatch", patch)
}

// withoutNewMetrics drops the names that the recording lacks, since a later release may add gauges.
func withoutNewMetrics(recorded, replayed []map[string]any) (kept []map[string]any) {
	known := map[string]bool{"": true}
	for _, metric := range recorded {
		known[metricName(metric)] = true
	}
	for _, metric := range replayed {
		if known[metricName(metric)] {
			kept = append(kept, metric)
		}
	}
	return kept
}

// incidental matches what two reports of one failure need not share: paths, places in code and
// files, times, and placeholders.
var incidental = regexp.MustCompile(`(^|[\s"'])/\S+|\S+\.go:\d+|\b(line|byte) \d+|\d{4}[-/]\d\d[-/]\d\d[T ][\d:.]+\S*|\S*redacted-\d+\S*`)

// sameFailure demands the recorded words, in order. A replay's message also has the hook's name, and may say more.
func (r Replay) sameFailure(replayed string) bool {
	recorded := r.Recorded.Outputs.Error
	if recorded == "" || replayed == "" {
		return false
	}
	// A context that was unreadable is not recorded, so its replay fails on an empty one.
	const unreadable = "binding context "
	if r.Recorded.Context == nil && (strings.HasPrefix(recorded, unreadable) || strings.HasPrefix(recorded, "BINDING_CONTEXT_PATH ")) {
		return strings.Contains(replayed, unreadable)
	}
	rest := strings.Join(strings.Fields(replayed), " ")
	for _, part := range incidental.Split(recorded, -1) {
		var found bool
		if _, rest, found = strings.Cut(rest, strings.Join(strings.Fields(part), " ")); !found {
			return false
		}
	}
	return true
}
