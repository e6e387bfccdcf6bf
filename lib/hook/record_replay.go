package hook

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
)

// A replay is nil in any other run.
type replay recording.Replay

func (p *process) readReplay() (r *replay, _ error) {
	path := p.getenv(protocol.ReplayPath)
	if path == "" || p.getenv(protocol.Sandbox) == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return r, json.Unmarshal([]byte(text), &r)
}

// isOfEarlierRelease holds for a recording from before format 4. Its replay leaves out the marks and checks
// that the library now adds to writes, since the recorded run has had none.
func (r *replay) isOfEarlierRelease() bool { return r != nil && r.FormatVersion < 4 }

// seenSnapshots has a request's object too.
func (a *attempt) seenSnapshots() []*snapshot {
	snapshots := slices.DeleteFunc(slices.Clone(a.in.context.snapshots), func(n *snapshot) bool { return len(n.rows) == 0 })
	if a.request != nil {
		snapshots = append(snapshots, a.request)
	}
	return snapshots
}

// lacking names the fields that would read as absent only because the recorded hook did not watch them.
func (r *replay) lacking(n *snapshot) (lacking []string) {
	recorded, isListed := r.Fields[n.watch.Name]
	known := slices.Concat(identityFields.keys(), n.watch.OptionalFields.keys(), recorded)
	for _, keys := range n.watch.Fields.narrowedKeys() {
		field := Field(keys...)
		if slices.ContainsFunc(known, func(other []string) bool { return Field(other...).covers(field) }) {
			continue
		}
		if isListed || (!n.watch.inRequest && !n.isInText(field)) {
			lacking = append(lacking, fmt.Sprintf("%s of binding %q", field, n.watch.Name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lacking)))
}

// isInText is for a recording without a list of its fields. It has a null for each watched field that is absent.
func (n *snapshot) isInText(field Path) bool {
	isInOuter := func(outer Path) bool {
		return len(outer.each) == 0 && len(outer.keys) < len(field.keys) && outer.covers(field)
	}
	if slices.ContainsFunc(n.watch.Fields, isInOuter) {
		return true
	}
	contexts := gjson.Parse(n.text).Array()
	items := member(member(contexts[len(contexts)-1], "snapshots"), n.watch.Name).Array()
	return slices.ContainsFunc(items, func(item gjson.Result) bool { return holds(member(item, "filterResult"), field.keys) })
}

func holds(value gjson.Result, keys []string) bool {
	switch {
	case len(keys) == 0 || !value.Exists():
		return value.Exists()
	case value.IsArray():
		elements := value.Array()
		return len(elements) == 0 || slices.ContainsFunc(elements, func(element gjson.Result) bool { return holds(element, keys) })
	}
	return !value.IsObject() || holds(member(value, keys[0]), keys[1:])
}

func differenceAt(child Ref, field Path) string { return child.String() + " " + field.String() }

// assumeHiddenEqual returns merged with the live value wherever that is hidden in the recording, and the recorded
// run has found no difference. The wanted value may come from the code or from an ordinary field, and so be in clear.
func (in *Input) assumeHiddenEqual(child Object, at []string, live, merged any) any {
	differences, field := in.replay.Differences, Field(at...)
	if live == nil || merged == nil || reflect.DeepEqual(live, merged) ||
		slices.Contains(differences, child.Ref().String()) || slices.Contains(differences, differenceAt(child.Ref(), field)) {
		return merged
	}
	switch wanted := merged.(type) {
	case map[string]any:
		members, _ := live.(map[string]any)
		wanted = maps.Clone(wanted)
		for key := range wanted {
			wanted[key] = in.assumeHiddenEqual(child, append(slices.Clip(at), key), members[key], wanted[key])
		}
		return wanted
	case []any:
		elements, _ := live.([]any)
		wanted = slices.Clone(wanted)
		for i := range min(len(wanted), len(elements)) {
			wanted[i] = in.assumeHiddenEqual(child, at, elements[i], wanted[i])
		}
		return wanted
	}
	isHidden := child.snapshot.watch.policy().Hides(at) || strings.Contains(fmt.Sprint(live), Redacted)
	if !isHidden || !in.replay.IsByHook || isPlaceholder(merged) {
		return merged
	}
	in.Log.Info("the recording hides a child's field, which is taken to be as wanted, as it was in the recorded run",
		"object", child.Ref().String(), "field", field.String())
	return live
}

// isPlaceholder finds a value that stands for one whole credential, and so compares as that would.
func isPlaceholder(value any) bool {
	text, _ := value.(string)
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = string(plain)
	}
	number, isNumbered := strings.CutPrefix(text, Redacted)
	return isNumbered && strings.Trim(number, "0123456789") == ""
}
