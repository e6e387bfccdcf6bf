package jq

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/itchyny/gojq"
	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/numbers"
)

// restKey stands, in a partly decoded object, for the fields that were left out. It tells that object from one that the filter has built.
const restKey = "\x00rest"

// maxQuickDecode bounds the values that gjson decodes. It is faster than encoding/json, but reads each level of nesting anew.
const maxQuickDecode = 1 << 10

// onTextTimeout ends a filter that would hold up the other hooks of its watch for ever.
const onTextTimeout = 30 * time.Second

var errOnSecret = errors.New("the filter fails; jq's message is withheld, since it can quote the Secret")

// Select takes an object as valid JSON, and returns the result as the stock operator would write it.
// It decodes only the fields that the filter needs.
func (f Filter) Select(object string) (string, error) {
	given, fields := gjson.Parse(object), f.fields
	if f.givesObject {
		fields = &fieldTree{isWhole: true}
	}
	output, err := f.runOn(given, fields.decode(given))
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(output)
	return string(text), err
}

// Patch is Select for a filter that changes the object. The fields that the filter does not need keep their text.
// If nothing changes, the result is the given text.
func (f Filter) Patch(object string) (string, error) {
	given := gjson.Parse(object)
	input := f.fields.decode(given).(map[string]any)
	if !f.fields.isWhole {
		input[restKey] = true
	}
	output, err := f.runOn(given, input)
	if err != nil || gojq.Compare(input, output) == 0 {
		return object, err
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if fields, _ := output.(map[string]any); fields[restKey] != nil {
		*buffer, err = f.fields.appendMerged((*buffer)[:0], given, output)
	} else {
		*buffer, err = appendJSON((*buffer)[:0], output)
	}
	return string(*buffer), err
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (f Filter) runOn(object gjson.Result, input any) (any, error) {
	ctx, release := withLimits(context.Background(), onTextTimeout)
	defer release()
	output, err := f.run(ctx, input)
	if err != nil && f.compileErr == nil && !errors.Is(err, ErrStopped) && object.Get("kind").Str == "Secret" {
		return nil, errOnSecret
	}
	return output, err
}

func (t *fieldTree) decode(given gjson.Result) (value any) {
	switch {
	case given.IsObject() && !t.isWhole:
		fields := make(map[string]any, len(t.members)+1)
		for key, member := range given.ForEach {
			if needed := t.members[key.Str]; needed != nil {
				fields[key.Str] = needed.decode(member)
			}
			if len(fields) == len(t.members) {
				break
			}
		}
		return fields
	case given.Type == gjson.String || len(given.Raw) < maxQuickDecode && !numbers.AnyLarge(given.Raw):
		return given.Value()
	}
	_ = numbers.Unmarshal([]byte(given.Raw), &value) // it is valid
	return value
}

// appendMerged writes a value that decode has given and the filter may have changed, with the fields that decode has left out.
func (t *fieldTree) appendMerged(dst []byte, given gjson.Result, value any) (_ []byte, err error) {
	if t.isWhole || !given.IsObject() {
		return appendJSON(dst, value)
	}
	added := maps.Clone(value.(map[string]any))
	delete(added, restKey)
	dst = append(dst, '{')
	for key, member := range given.ForEach {
		changed, isKept := added[key.Str]
		delete(added, key.Str)
		if needed := t.members[key.Str]; needed == nil {
			dst = append(appendKey(dst, key.Str), member.Raw...)
		} else if isKept && err == nil {
			dst, err = needed.appendMerged(appendKey(dst, key.Str), member, changed)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(added)) {
		if err == nil {
			dst, err = appendJSON(appendKey(dst, key), added[key])
		}
	}
	return append(dst, '}'), err
}

func appendJSON(dst []byte, value any) ([]byte, error) {
	text, err := json.Marshal(value)
	return append(dst, text...), err
}

func appendKey(dst []byte, key string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(gjson.AppendJSONString(dst, key), ':')
}
