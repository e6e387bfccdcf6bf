// Package fielddiff lists the fields that a write changes, for one line of a log. Hooks and hookset-operator share it.
package fielddiff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/backoff"
)

const (
	// Unknown stands for an earlier value that the caller has not seen.
	Unknown = "?"
	// Mask stands for a credential.
	Mask = "***"

	// maxList keeps a line within the 4,096 bytes that a pipe takes in one piece.
	maxList  = 3000
	maxText  = 200
	maxDepth = 32
)

// A List collects changes, each as {"field": "spec.taints[0].key", "old": "a", "new": null}. A null is an absent field.
type List struct {
	// Hides reports whether the value at some keys is a credential, and Sweep masks those inside any other text.
	Hides func(keys []string) bool
	Sweep func(string) string
	// Omitted counts the changes for which there was no room.
	Omitted int

	text []byte
}

// IsEmpty reports whether nothing has changed.
func (l *List) IsEmpty() bool { return len(l.text) == 0 && l.Omitted == 0 }

// JSON is an array.
func (l *List) JSON() []byte { return append(append([]byte{'['}, l.text...), ']') }

// Add compares two JSON values, which lie at the given keys of an object. An empty text is an absent value.
func (l *List) Add(keys []string, before, after string) {
	l.compare(strings.Join(keys, "."), slices.Clip(keys), before, after, 0)
}

// AddRemoval stands for the elements of a list that have a value under a key.
func (l *List) AddRemoval(list []string, key, value string) {
	l.compare(strings.Join(list, ".")+"[]."+key, append(slices.Clip(list), key), value, "", 0)
}

func (l *List) compare(field string, keys []string, before, after string, depth int) {
	if before == after || isBookkeeping(field) {
		return
	}
	old, next := gjson.Parse(before), gjson.Parse(after)
	hasParts := func(v gjson.Result) bool { return v.Type == gjson.JSON && len(v.Raw) > len("{}") }
	switch {
	case !hasParts(old) && !hasParts(next):
		if before == Unknown || digest(old) != digest(next) {
			l.add(field, keys, old, next, before != Unknown)
		}
	case depth == maxDepth:
		l.Omitted++
	case old.Type != gjson.Null && next.Type != gjson.Null && old.Raw[0] != next.Raw[0]: // the field has changed its type
		l.compare(field, keys, before, "", depth+1)
		l.compare(field, keys, "", after, depth+1)
	case old.IsArray() || next.IsArray():
		l.compareLists(field, keys, old.Array(), next.Array(), lacking(before), depth+1)
	default:
		l.compareObjects(field, keys, old, next, lacking(before), depth+1)
	}
}

// lacking is the earlier value of a part that before does not have.
func lacking(before string) string {
	if before == Unknown {
		return Unknown
	}
	return ""
}

func isBookkeeping(field string) bool {
	return field == "metadata.managedFields" || field == "metadata.resourceVersion" || field == "metadata.generation"
}

func (l *List) compareObjects(field string, keys []string, old, next gjson.Result, absent string, depth int) {
	if field != "" {
		field += "."
	}
	earlier := map[string]string{}
	if old.IsObject() {
		old.ForEach(func(key, value gjson.Result) bool {
			earlier[key.Str] = value.Raw
			return true
		})
	}
	if next.IsObject() {
		next.ForEach(func(key, value gjson.Result) bool {
			before, existed := earlier[key.Str]
			if !existed {
				before = absent
			}
			delete(earlier, key.Str)
			if before != value.Raw {
				l.compare(field+key.Str, append(keys, key.Str), before, value.Raw, depth)
			}
			return true
		})
	}
	if len(earlier) > 0 {
		old.ForEach(func(key, _ gjson.Result) bool {
			l.compare(field+key.Str, append(keys, key.Str), earlier[key.Str], "", depth)
			return true
		})
	}
}

// compareLists passes over the elements that have only moved up or down, because others have come or gone.
func (l *List) compareLists(field string, keys []string, old, next []gjson.Result, absent string, depth int) {
	at := func(index int) string { return field + "[" + strconv.Itoa(index) + "]" }
	for i, j := 0, 0; i < len(old) || j < len(next); {
		surplus := (len(old) - i) - (len(next) - j)
		switch {
		case surplus == 0 || i < len(old) && j < len(next) && digest(old[i]) == digest(next[j]):
			l.compare(at(j), keys, old[i].Raw, next[j].Raw, depth)
			i++
			j++
		case surplus > 0:
			l.compare(at(i), keys, old[i].Raw, "", depth)
			i++
		default:
			l.compare(at(j), keys, absent, next[j].Raw, depth)
			j++
		}
	}
}

// digest is the same for each spelling of a value, and for any order of its keys.
func digest(value gjson.Result) uint64 { return digestWithin(value, maxDepth) }

func digestWithin(value gjson.Result, depth int) (sum uint64) {
	switch {
	case value.Type == gjson.Null:
		return 0
	case value.Type == gjson.String:
		return backoff.Sum(1, value.Str)
	case value.Type != gjson.JSON || depth == 0:
		return backoff.Sum(2, value.Raw)
	}
	value.ForEach(func(key, part gjson.Result) bool {
		if part.Type != gjson.Null {
			sum += backoff.Sum(digestWithin(part, depth-1), key.String())
		}
		return true
	})
	return backoff.Sum(sum, value.Raw[:1])
}

func (l *List) add(field string, keys []string, old, next gjson.Result, isOldKnown bool) {
	if l.Omitted > 0 {
		l.Omitted++
		return
	}
	isHidden := l.Hides(keys)
	if !isHidden {
		// A field that holds a credential now has most likely held an earlier one, which no snapshot has any more.
		sweptOld, sweptNext := l.Sweep(old.Str), l.Sweep(next.Str)
		isHidden = sweptOld != old.Str || sweptNext != next.Str
	}
	start := len(l.text)
	if start > 0 {
		l.text = append(l.text, ',')
	}
	l.text = gjson.AppendJSONString(append(l.text, `{"field":`...), cut(field))
	if isOldKnown {
		l.text = appendValue(append(l.text, `,"old":`...), old, isHidden)
	}
	l.text = append(appendValue(append(l.text, `,"new":`...), next, isHidden), '}')
	if len(l.text) > maxList {
		l.text = l.text[:start]
		l.Omitted++
	}
}

func appendValue(dst []byte, value gjson.Result, isHidden bool) []byte {
	switch {
	case value.Type == gjson.Null:
		return append(dst, "null"...)
	case isHidden:
		return gjson.AppendJSONString(dst, Mask)
	case value.Type == gjson.String:
		return gjson.AppendJSONString(dst, cut(value.Str))
	}
	return append(dst, value.Raw...)
}

func cut(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "..."
}
