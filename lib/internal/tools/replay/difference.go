package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// decodedOutputs are recording.Outputs in the form that a diff shows.
type decodedOutputs struct {
	Error    string           `yaml:"error,omitempty"`
	RunAt    time.Time        `yaml:"runAt,omitempty"`
	Metrics  []program.Entry  `yaml:"metrics,omitempty"`
	Response *decodedResponse `yaml:"response,omitempty"`
	Writes   decodedWrites    `yaml:",inline"`
	Withheld *decodedWrites   `yaml:"withheld,omitempty"`
}

type decodedWrites struct {
	Operations  []program.Entry `yaml:"operations,omitempty"`
	ValuesPatch []program.Entry `yaml:"valuesPatch,omitempty"`
	Patch       []program.Entry `yaml:"patch,omitempty"`
}

func decodeOutputs(o recording.Outputs) decodedOutputs {
	decoded := decodedOutputs{Writes: decodeWrites(o.Writes), Metrics: decodeEntries(o.Metrics), Response: decodeResponse(o.Response), Error: o.Error, RunAt: o.RunAt.UTC()}
	if o.Withheld != nil {
		decoded.Withheld = new(decodeWrites(o.Withheld.Writes))
	}
	// The order of metrics matters only within one name, and an expire has none.
	slices.SortStableFunc(decoded.Metrics, func(a, b program.Entry) int { return cmp.Compare(metricName(a), metricName(b)) })
	return decoded
}

func decodeWrites(w recording.Writes) decodedWrites {
	// No other operation depends on an Event, so its place among them has no effect.
	var operations, events []program.Entry
	for _, entry := range decodeEntries(w.Operations) {
		if isEvent(entry) {
			events = append(events, entry)
		} else {
			operations = append(operations, entry)
		}
	}
	return decodedWrites{append(operations, events...), decodeEntries(w.ValuesPatch), decodeExactly(w.Patch)}
}

func decodeEntries(list []json.RawMessage) (decoded []program.Entry) {
	for _, entry := range list {
		decoded = append(decoded, program.DecodeEntry(entry))
	}
	return decoded
}

func metricName(metric program.Entry) string {
	name, _ := metric["name"].(string)
	return name
}

// Difference compares what a replay's outputs do with what the recorded ones do, and returns a diff or "".
// Each replayed output that does the same is first replaced by the recorded one.
func (res *Result) Difference(ctx context.Context, m *mask.Masker) (string, error) {
	r := res.replay
	before := decodeOutputs(r.Recorded.Outputs)
	after := decodeOutputs(r.withheldAsRecorded(res.Outputs))
	c := &comparer{ctx: ctx, timeout: r.Launch.TimeLimit(), values: r.Recorded.Values, context: r.Recorded.Context}
	c.views = sync.OnceValue(res.views)
	c.adoptEquivalents(before.Writes, &after.Writes)
	if before.Withheld != nil && after.Withheld != nil {
		c.adoptEquivalents(*before.Withheld, after.Withheld)
	}
	after.Response.adoptRedacted(before.Response)
	if c.stopped != nil {
		return "", fmt.Errorf("cannot compare with the recording: %w", c.stopped)
	}
	after.Metrics = withoutNewMetrics(before.Metrics, after.Metrics, r.isOfEarlierHook())
	if r.Recorded.FormatVersion < 4 && before.RunAt.IsZero() {
		after.RunAt = before.RunAt // it was not recorded
	}
	if r.sameFailure(after.Error) {
		after.Error = before.Error
	}
	if reflect.DeepEqual(before, after) {
		return res.explainLack(), nil
	}
	diff := kube.UnifiedDiff("recorded", kube.YAML(before.masked(m)), "replayed", kube.YAML(after.masked(m)))
	return cmp.Or(diff, "they differ in masked text\n") + res.explainLack() + res.explainRedaction(ctx), nil
}

func (o decodedOutputs) masked(m *mask.Masker) decodedOutputs {
	o.Error = m.Text(o.Error)
	o.Response = o.Response.masked(m)
	o.Writes = o.Writes.masked(m)
	if o.Withheld != nil {
		o.Withheld = new(o.Withheld.masked(m))
	}
	o.Metrics = mapEntries(o.Metrics, m.Metric)
	return o
}

func (w decodedWrites) masked(m *mask.Masker) decodedWrites {
	return decodedWrites{mapEntries(w.Operations, m.Operation), mapEntries(w.ValuesPatch, m.ValuesStep), mapEntries(w.Patch, m.PatchStep)}
}

func mapEntries(entries []program.Entry, f func(program.Entry) program.Entry) (mapped []program.Entry) {
	for _, entry := range entries {
		mapped = append(mapped, f(entry))
	}
	return mapped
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
		if setting := r.Recorded.Settings[protocol.DryRun]; setting != "" && setting != "false" {
			replayed.Withheld = nil
		}
	}
	return replayed
}

func (c *comparer) adoptEquivalents(recorded decodedWrites, replayed *decodedWrites) {
	for i := range min(len(recorded.Operations), len(replayed.Operations)) {
		if c.sameOperation(recorded.Operations[i], replayed.Operations[i]) {
			replayed.Operations[i] = recorded.Operations[i]
		}
	}
	for i := range min(len(recorded.ValuesPatch), len(replayed.ValuesPatch)) {
		if sameRedactedTarget(recorded.ValuesPatch[i], replayed.ValuesPatch[i]) {
			replayed.ValuesPatch[i] = recorded.ValuesPatch[i]
		}
	}
	if sameEffectOnValues(recorded.ValuesPatch, replayed.ValuesPatch, c.values) {
		replayed.ValuesPatch = recorded.ValuesPatch
	}
	if samePatch(recorded.Patch, replayed.Patch, c.context) {
		replayed.Patch = recorded.Patch
	}
}

func sameRedactedTarget(recorded, replayed program.Entry) bool {
	return recorded["redacted"] == true && recorded.Target() == replayed.Target()
}

// sameOperation lets the replayed operation have a better guard than the recorded one.
func (c *comparer) sameOperation(recorded, replayed program.Entry) bool {
	if reflect.DeepEqual(recorded, replayed) || sameRedactedTarget(recorded, replayed) {
		return true
	}
	if reflect.DeepEqual(recorded, withoutPrecondition(replayed)) {
		return true
	}
	if isEvent(recorded) {
		return reflect.DeepEqual(withoutIdentity(recorded), withoutIdentity(replayed))
	}
	recordedFilter, _ := recorded["jqFilter"].(string)
	replayedFilter, _ := replayed["jqFilter"].(string)
	if replayedFilter == "" || !reflect.DeepEqual(recorded, program.Entry(withMember(replayed, "jqFilter", recordedFilter))) {
		return false
	}
	return slices.ContainsFunc(c.views().of(recorded.Subject()), func(view map[string]any) bool {
		return c.sameEffect(recordedFilter, replayedFilter, view)
	})
}

// withoutPrecondition takes the resourceVersion out of a merge patch.
func withoutPrecondition(entry program.Entry) program.Entry {
	patch, _ := numbers.Copy(entry["mergePatch"]).(map[string]any)
	unstructured.RemoveNestedField(patch, "metadata", "resourceVersion")
	if metadata, isObject := patch["metadata"].(map[string]any); isObject && len(metadata) == 0 {
		delete(patch, "metadata")
	}
	return withMember(entry, "mergePatch", patch)
}

func isEvent(entry program.Entry) bool { return entry.Subject().GetKind() == "Event" }

// withoutIdentity is for a new Event, which is found by its object, and not by its name or by the digest of the hook's settings.
func withoutIdentity(entry program.Entry) program.Entry {
	object, _ := numbers.Copy(entry["object"]).(map[string]any)
	unstructured.RemoveNestedField(object, "metadata", "name")
	delete(object, "reportingInstance")
	return withMember(entry, "object", object)
}

// isOfEarlierHook reports whether the hook has gained a setting since the recording was made.
func (r Replay) isOfEarlierHook() bool {
	return slices.ContainsFunc(r.Hook.Description.Settings, func(setting protocol.Setting) bool {
		_, isRecorded := r.Recorded.Settings[setting.Name]
		return !isRecorded && setting.Name != protocol.RecordDir && setting.Name != protocol.RecordLimit
	})
}

// withoutNewMetrics drops the names that the recording lacks, since a later release may add gauges.
// With bySeries, it also drops the new series of a recorded gauge.
func withoutNewMetrics(recorded, replayed []program.Entry, bySeries bool) (kept []program.Entry) {
	identity := func(metric program.Entry) string {
		if bySeries {
			return fmt.Sprint(metricName(metric), metric["labels"])
		}
		return metricName(metric)
	}
	known := map[string]bool{}
	for _, metric := range recorded {
		known[identity(metric)] = true
	}
	for _, metric := range replayed {
		if metricName(metric) == "" || known[identity(metric)] {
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
	recorded, _, _ := strings.Cut(r.Recorded.Outputs.Error, protocol.StackHeading) // the code may have moved
	if recorded == "" || replayed == "" {
		return false
	}
	// A context that was unreadable is not recorded, so its replay fails on an empty one.
	const unreadable = "binding context "
	if r.Recorded.Context == nil && (strings.HasPrefix(recorded, unreadable) || strings.HasPrefix(recorded, protocol.ContextPath+" ")) {
		return strings.Contains(replayed, unreadable)
	}
	rest := strings.Join(strings.Fields(replayed), " ")
	for _, part := range incidental.Split(recorded, -1) {
		_, after, found := strings.Cut(rest, strings.Join(strings.Fields(part), " "))
		if !found {
			return false
		}
		rest = after
	}
	return true
}
