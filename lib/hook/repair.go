package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/overlay"
)

// repair returns what the child is waited for, or "".
func (f *family) repair(child Object, m manifest) string {
	changes := m.changesTo(child)
	switch {
	case len(changes) == 0:
		return awaitedOf(child)
	case needsReplacement(child, changes):
		f.out.DeleteInBackground(m.ref) // the next run creates it anew
	default:
		f.out.Update(child, changes...)
	}
	return fmt.Sprintf("%s differs from what is wanted in %s", m.ref, changes[0].field)
}

// needsReplacement knows the ConfigMaps and Secrets that no update can change. Other kinds are never
// replaced, since that could lose a volume or stop a workload.
func needsReplacement(child Object, changes []Change) bool {
	ref := child.Ref()
	if ref.APIVersion != "v1" || (ref.Kind != "ConfigMap" && ref.Kind != "Secret") {
		return false
	}
	immutable := child.Get(Field("immutable")).Bool()
	return slices.ContainsFunc(changes, func(change Change) bool {
		key := change.field.keys[0]
		return key == "type" || (immutable && key != "metadata")
	})
}

// changesTo returns none for a child that is as wanted.
func (m *manifest) changesTo(child Object) []Change {
	live, _ := decoded(gjson.ParseBytes(child.snapshot.root.appendShape(nil, child.appendWatched))).(map[string]any)
	if m.isSecret() && live["type"] == nil {
		live["type"] = "Opaque" // recordings of format 1 lack it
	}
	var earlier map[string]any
	noted := member(child.Get(Field("metadata", "annotations")), outlineAnnotation)
	if json.Unmarshal([]byte(noted.Str), &earlier) != nil || earlier == nil {
		earlier = map[string]any{} // without a note, nothing is known to be ours
	}
	if noted.Exists() {
		overlay.Members(earlier, "metadata", "annotations")[outlineAnnotation] = true
	}
	for _, field := range m.exact {
		m.kind.Claim(earlier, live, field.keys...)
	}
	changes := appendChanges(nil, nil, live, m.kind.Apply(live, m.content, earlier))
	// The first change is the one that is reported, and the note only follows from the others.
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.rank(), b.rank()) })
	return changes
}

func (c Change) rank() int {
	if c.field.keys[0] == "metadata" {
		return 1
	}
	return 0
}

// appendChanges goes as deep as objects go, so that a write holds little and a log can name its fields.
func appendChanges(changes []Change, at []string, before, after any) []Change {
	if reflect.DeepEqual(before, after) {
		return changes
	}
	if after == nil {
		return append(changes, Remove(Field(at...)))
	}
	old, wasObject := before.(map[string]any)
	next, isObject := after.(map[string]any)
	keys := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(next)))
	if !wasObject || !isObject || slices.Contains(keys, "") {
		return append(changes, Set(Field(at...), after))
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		changes = appendChanges(changes, append(slices.Clip(at), key), old[key], next[key])
	}
	return changes
}
