package hook

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// A Condition is one entry of an object's status.conditions, without the parts that the library fills in.
type Condition struct {
	// Type is unique among an object's conditions, as in "Ready".
	Type string `json:"type"`
	// Status is "True", "False" or "Unknown".
	Status string `json:"status"`
	// Reason is one word for programs, as in "ImageMissing".
	Reason string `json:"reason"`
	// Message is for people. Never give it Secret data, nor the time, with which the object would never rest.
	Message string `json:"message"`
}

// storedCondition has the form of Kubernetes' metav1.Condition.
type storedCondition struct {
	Condition
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

// maxMessage is the limit of metav1.Condition, which most CRDs enforce.
const maxMessage = 32768

// A conditionList gathers a run's conditions for one object, which are one list.
type conditionList struct {
	object Object
	wanted []Condition
	// dropped is the type of a condition that goes unless it is wanted, or "".
	dropped string
	// isReplaced is set if the run itself sets the list or the whole status, and replacement is then the list in that.
	isReplaced  bool
	replacement gjson.Result
}

func conditionsField() Path { return Field("status", "conditions") }

// WithConditions returns a Watch with the fields and permissions that [Output.SetCondition] needs.
// The permissions serve [Output.SetStatus] too. The kind must have a status subresource.
func (w Watch) WithConditions() Watch {
	w.conditions = true
	return w.with(func(j *Job, w *Watch) error {
		w.need(conditionsField(), generationField())
		w.needPause()
		j.Writes = append(j.Writes, w.Permit("get"), w.permitSubresource("status", "update"))
		return nil
	})
}

// SetCondition gives an object a condition, with observedGeneration and lastTransitionTime; see
// [Watch.WithConditions]. Conditions of other types stay as they are.
//
// All calls for one object, and its other changes through "status", make one guarded write at the end of the run.
// A condition that the object has already asks for none.
// Of several calls with one Type, the last counts. The result reports whether Status or Reason differ
// from the object's, which is the time for an [Output.Event].
func (out *Output) SetCondition(object Object, condition Condition) (changed bool) {
	watch := &object.snapshot.watch
	if !watch.conditions {
		abort("a condition is set, but binding %q lacks WithConditions", watch.Name)
	}
	condition.check()
	condition.Message = truncated(condition.Message, maxMessage)
	list := out.conditionsOf(object)
	list.wanted = slices.DeleteFunc(list.wanted, func(earlier Condition) bool { return earlier.Type == condition.Type })
	list.wanted = append(list.wanted, condition)
	seen := findCondition(object, condition.Type)
	return seen.Get("status").Str != condition.Status || seen.Get("reason").Str != condition.Reason
}

func (c Condition) check() {
	if c.Type == "" || !slices.Contains([]string{"True", "False", "Unknown"}, c.Status) {
		abort("a condition needs a Type, and the Status True, False or Unknown, but has %q and %q", c.Type, c.Status)
	}
	checkReason(c.Reason)
}

// checkReason does not quote the reason, which may be a misplaced message.
func checkReason(reason string) {
	if !isMetricName(reason) {
		abort("the Reason of a condition or an Event must be one word that starts with a letter, as in ImageMissing")
	}
}

type conditionLedger struct {
	lists    []*conditionList
	byObject map[Ref]*conditionList
}

func (out *Output) conditionsOf(object Object) *conditionList {
	l := ledgerOf(out, func() *conditionLedger { return &conditionLedger{byObject: map[Ref]*conditionList{}} })
	key := object.Ref()
	if l.byObject[key] == nil {
		l.byObject[key] = &conditionList{object: object}
		l.lists = append(l.lists, l.byObject[key])
	}
	return l.byObject[key]
}

func (l *conditionLedger) close(out *Output) {
	for _, op := range out.operations {
		if list := l.byObject[op.ref]; list != nil && op.options.Subresource == "status" {
			list.follow(op.changes)
		}
	}
	for _, list := range l.lists {
		list.write(out)
	}
}

func findCondition(object Object, conditionType string) gjson.Result {
	for _, entry := range object.Get(conditionsField()).Array() {
		if entry.Get("type").Str == conditionType {
			return entry
		}
	}
	return gjson.Result{}
}

// follow takes the run's own changes to the status, which come before the conditions in one write.
func (l *conditionList) follow(changes []Change) {
	for _, change := range changes {
		if field := conditionsField(); change.whereKey == "" && change.field.covers(field) {
			l.isReplaced = true
			l.replacement = lookup(change.value, field.keys[len(change.field.keys):])
		}
	}
}

func (l *conditionList) write(out *Output) {
	current := l.object.Get(conditionsField())
	if l.replacement.IsArray() {
		current = l.replacement
	}
	if current.Exists() && !current.IsArray() {
		out.in.Log.Warn("cannot set a condition, since status.conditions is not a list", "object", l.object.Ref().String())
		return
	}
	var entries []json.RawMessage
	for _, entry := range current.Array() {
		entries = append(entries, json.RawMessage(entry.Raw))
	}
	generation := l.object.Get(generationField()).Int()
	changed := l.isReplaced
	indexOf := func(conditionType string) int {
		return slices.IndexFunc(entries, func(entry json.RawMessage) bool { return gjson.GetBytes(entry, "type").Str == conditionType })
	}
	if l.dropped != "" && !l.isReplaced && !slices.ContainsFunc(l.wanted, func(c Condition) bool { return c.Type == l.dropped }) {
		at := indexOf(l.dropped)
		entries = slices.Delete(entries, at, at+1)
		changed = true
	}
	for _, condition := range l.wanted {
		at := indexOf(condition.Type)
		if at < 0 {
			at = len(entries)
			entries = append(entries, nil)
		}
		var seen storedCondition
		_ = json.Unmarshal([]byte(findCondition(l.object, condition.Type).Raw), &seen) // what is missing or unreadable differs, and is replaced
		next := storedCondition{condition, generation, seen.LastTransitionTime}
		if seen.Status != condition.Status || seen.LastTransitionTime == "" {
			next.LastTransitionTime = timestamp(out.in.now)
		}
		if next != seen || l.isReplaced {
			entries[at] = json.RawMessage(encode(next))
			changed = true
		}
	}
	if changed {
		out.updateFor(encode([]any{generation, l.wanted}), l.object, "status", []Change{Set(conditionsField(), entries)})
	}
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
