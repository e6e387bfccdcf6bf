package hook

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// values are addon-operator's values as this run has changed them so far.
type values struct {
	initial  string // empty without a values file
	document string
	writable bool
	steps    []valueStep

	mutex   sync.Mutex // the calls of a Reconcile read at the same time
	touched [][]string
	// project is set with touched, so that a hook without values links no code that builds JSON.
	project func(*values) string
}

type valueStep struct {
	keys  []string
	value string // JSON; empty removes
}

func (v *values) load(path string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	if err := jsonscan.Check(text); err != nil {
		return err
	}
	if !gjson.Parse(text).IsObject() {
		return errors.New("wrong shape: the file must be a JSON object")
	}
	v.initial = text
	v.document = text
	return nil
}

func lookup(document string, keys []string) gjson.Result {
	at := gjson.Parse(document)
	for _, key := range keys {
		at = member(at, key)
	}
	return at
}

func (v *values) get(keys []string) gjson.Result {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if !slices.ContainsFunc(v.touched, func(earlier []string) bool { return slices.Equal(earlier, keys) }) {
		v.project = (*values).touchedPart
		v.touched = append(v.touched, keys)
	}
	return lookup(v.document, keys)
}

// used returns the part of the initial values that the run's result can depend on.
func (v *values) used() string {
	if v.project == nil {
		return "{}"
	}
	return v.project(v)
}

func (v *values) touchedPart() string {
	used := "{}"
	for _, keys := range v.touched {
		for depth := 1; depth <= len(keys); depth++ {
			found := lookup(v.initial, keys[:depth])
			if !found.Exists() {
				break
			}
			if depth == len(keys) || !found.IsObject() {
				used = setRaw(used, keys[:depth], found.Raw)
			} else if !lookup(used, keys[:depth]).Exists() {
				used = setRaw(used, keys[:depth], "{}")
			}
		}
	}
	return used
}

// SetValue replaces one of addon-operator's values whole. Missing parents are added, siblings are
// kept, and an equal value gives no patch. It fails the run unless [Input.HasValues].
func (out *Output) SetValue(path Path, value any) {
	v, raw := out.writableValues(path), encode(value)
	if numbers.AnyLarge(raw) {
		abort("cannot set value %s: addon-operator would round an integer past 2^53 in it; make that a string", path)
	}
	if sameJSON(v.get(path.keys).Raw, raw) {
		return
	}
	// Each parent is a step of its own: addon-operator replays all patches sorted by path, and a
	// value nested in its parent's step could never be removed from that history.
	for depth := 1; depth < len(path.keys); depth++ {
		if parent := lookup(v.document, path.keys[:depth]); parent.Type == gjson.Null {
			v.add(path.keys[:depth], "{}")
		} else if !parent.IsObject() {
			abort("cannot set value %s: %s is not an object", path, Field(path.keys[:depth]...))
		}
	}
	v.add(path.keys, raw)
}

// RemoveValue removes one of addon-operator's values, if it exists.
func (out *Output) RemoveValue(path Path) {
	v := out.writableValues(path)
	if !v.get(path.keys).Exists() {
		return
	}
	document, err := sjson.Delete(v.document, sjsonPath(path.keys))
	if err != nil {
		abort("cannot remove value %s", path)
	}
	v.document = document
	v.steps = append(v.steps, valueStep{keys: path.keys})
}

func (out *Output) writableValues(path Path) *values {
	out.checkOpen()
	whole(path)
	if out.isCall {
		abort("cannot change value %s in a Reconcile, which does not call each object in each run; change it in Run", path)
	}
	if !out.values.writable {
		abort("cannot change value %s: %s is not set, and only addon-operator has values", path, protocol.ValuesPatchPath)
	}
	return out.values
}

func (v *values) add(keys []string, raw string) {
	v.document = setRaw(v.document, keys, raw)
	v.steps = append(v.steps, valueStep{keys, raw})
}

// sameJSON compares numbers as float64, which is all that survives in the operator.
func sameJSON(a, b string) bool {
	var left, right any
	return json.Unmarshal([]byte(a), &left) == nil && json.Unmarshal([]byte(b), &right) == nil &&
		reflect.DeepEqual(left, right)
}

func (s valueStep) op() string {
	if s.value == "" {
		return "remove"
	}
	return "add"
}

func (s valueStep) pointer() (pointer string) {
	for _, key := range s.keys {
		key = strings.ReplaceAll(key, "~", "~0")
		pointer += "/" + strings.ReplaceAll(key, "/", "~1")
	}
	return pointer
}

func (s valueStep) appendJSON(dst []byte) []byte {
	dst = gjson.AppendJSONString(appendKey(append(dst, '{'), "op"), s.op())
	dst = gjson.AppendJSONString(appendKey(dst, "path"), s.pointer())
	if s.value != "" {
		dst = append(appendKey(dst, "value"), s.value...)
	}
	return append(dst, '}')
}

// encodeValueSteps writes an RFC 6902 patch, or nothing if there are no steps.
func encodeValueSteps(steps []valueStep) []byte {
	if len(steps) == 0 {
		return nil
	}
	dst := []byte{'['}
	for _, step := range steps {
		dst = step.appendJSON(appendComma(dst))
	}
	return append(dst, "]\n"...)
}
