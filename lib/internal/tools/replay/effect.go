package replay

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/itchyny/gojq"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/jq"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

const (
	// maxProbes keeps the time linear in the size of an object.
	maxProbes = 200
	// probeText is a value, and a key, that no real object has.
	probeText = "\x00probe"
)

// A comparer decides whether recorded and replayed writes do the same.
type comparer struct {
	ctx             context.Context
	timeout         time.Duration
	views           func() objectViews
	values, context json.RawMessage
	// stopped is set when a filter has passed a limit. No other runs after that.
	stopped error
}

// sameEffect reports whether two jq filters do the same to an object, of which only view is known.
//
// The results must be equal. Steps that do nothing to the view may do something to the rest of the
// object, so their text must be equal. Guards may differ, but if the object was replaced or a field
// to be written has changed, replayed must not write where recorded stands back.
func (c *comparer) sameEffect(recorded, replayed string, view map[string]any) bool {
	recordedQuery, recordedErr := gojq.Parse(recorded)
	replayedQuery, replayedErr := gojq.Parse(replayed)
	if recordedErr != nil || replayedErr != nil {
		return false
	}
	before, after := jq.Compile(recorded), jq.Compile(replayed)
	want := c.resultOf(before, view)
	if want == nil || !sameObject(want, c.resultOf(after, view)) {
		return false
	}
	if !slices.Equal(c.idleSteps(recordedQuery, view), c.idleSteps(replayedQuery, view)) {
		return false
	}
	metadata, _ := view["metadata"].(map[string]any)
	replaced := withMember(view, "metadata", withMember(metadata, "uid", probeText))
	for _, changed := range append(probes(view, want), replaced) {
		got := c.resultOf(after, changed)
		if !sameObject(got, changed) && !sameObject(got, c.resultOf(before, changed)) {
			return false
		}
	}
	return true
}

// apply returns nil if the filter fails.
func (c *comparer) apply(filter jq.Filter, object map[string]any) []byte {
	if c.stopped != nil {
		return nil
	}
	encoded, err := filter.Apply(c.ctx, c.timeout, object)
	if errors.Is(err, jq.ErrStopped) {
		c.stopped = err
	}
	return encoded
}

// resultOf returns nil unless the filter gives one object.
func (c *comparer) resultOf(filter jq.Filter, object map[string]any) (result map[string]any) {
	if numbers.Unmarshal(c.apply(filter, object), &result) != nil {
		return nil
	}
	return result
}

// sameObject takes a null for an absent field, as a view does.
func sameObject(a, b map[string]any) bool {
	return (a == nil) == (b == nil) && reflect.DeepEqual(withoutNulls(a), withoutNulls(b))
}

func withoutNulls(object map[string]any) map[string]any {
	kept := map[string]any{}
	for key, member := range object {
		if inner, isObject := member.(map[string]any); isObject {
			kept[key] = withoutNulls(inner)
		} else if member != nil {
			kept[key] = member
		}
	}
	return kept
}

// idleSteps follows a filter as it runs on an object, and returns each step that changes nothing.
func (c *comparer) idleSteps(q *gojq.Query, object map[string]any) []string {
	if q.Op == gojq.OpPipe && len(q.FuncDefs) == 0 {
		if between := c.resultOf(jq.Compile(q.Left.String()), object); between != nil {
			return append(c.idleSteps(q.Left, object), c.idleSteps(q.Right, between)...)
		}
	}
	if inner := c.innerStep(q, object); inner != nil {
		return c.idleSteps(inner, object)
	}
	if text := q.String(); text != "." && sameObject(c.resultOf(jq.Compile(text), object), object) {
		return []string{text}
	}
	return nil
}

// innerStep looks into parentheses, try, "// ." and an if whose condition holds. Otherwise it returns nil.
func (c *comparer) innerStep(q *gojq.Query, object map[string]any) *gojq.Query {
	switch term := q.Term; {
	case len(q.FuncDefs) > 0:
		return nil
	case q.Op == gojq.OpAlt && q.Right.String() == ".":
		return q.Left
	case term == nil || len(term.SuffixList) > 0:
		return nil
	case term.Try != nil:
		return term.Try.Body
	case term.If != nil:
		if string(c.apply(jq.Compile(term.If.Cond.String()), object)) == "true" {
			return term.If.Then
		}
		return nil
	default:
		return term.Query
	}
}

// probes returns copies of before, each with another value in one of the fields that after has changed.
func probes(before, after map[string]any) (changed []map[string]any) {
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		var values []any
		innerBefore, wasObject := before[key].(map[string]any)
		if innerAfter, isObject := after[key].(map[string]any); wasObject && isObject {
			for _, probe := range probes(innerBefore, innerAfter) {
				values = append(values, probe)
			}
		} else if !reflect.DeepEqual(before[key], after[key]) {
			values = []any{probeText}
		}
		for _, value := range values {
			if len(changed) == maxProbes {
				return changed
			}
			changed = append(changed, withMember(before, key, value))
		}
	}
	return changed
}

func withMember(object map[string]any, key string, value any) map[string]any {
	changed := map[string]any{}
	maps.Copy(changed, object)
	changed[key] = value
	return changed
}

// sameEffectOnValues reports whether two values patches lead to the same values.
func sameEffectOnValues(recorded, replayed []program.Entry, values json.RawMessage) bool {
	apply := func(steps []program.Entry) map[string]any {
		current := withSiblings(program.DecodeEntry(values))
		encoded, _ := json.Marshal(steps) // they were decoded from JSON
		patch, err := program.ParseValuesPatch(encoded)
		if err != nil {
			return nil
		}
		next, _, err := patch.Apply(current)
		if err != nil {
			return nil
		}
		return next
	}
	want := apply(recorded)
	return want != nil && reflect.DeepEqual(want, apply(replayed))
}

// withSiblings stands in for the values that a recording leaves out, and that a patch must not replace.
func withSiblings(values map[string]any) map[string]any {
	filled := withMember(values, probeText, true)
	for key, member := range values {
		if inner, isObject := member.(map[string]any); isObject {
			filled[key] = withSiblings(inner)
		}
	}
	return filled
}
