package hook

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/selectable"
)

// appendGuardedJQ writes the filter of an Update. It cannot fail, because the operator would then
// log the whole object: a change that does not fit the object's shape leaves it as it is.
func appendGuardedJQ(dst []byte, seen Object, changes []Change) []byte {
	dst = append(dst, "if "...)
	for slot := uidSlot; slot < len(seen.row); slot++ {
		if !seen.snapshot.guards(seen.snapshot.fields[slot]) {
			continue
		}
		if slot > uidSlot {
			dst = append(dst, " and "...)
		}
		dst = append(appendJQRead(dst, seen.snapshot.fields[slot]), "=="...)
		dst = seen.appendWatched(dst, slot)
	}
	dst = seen.snapshot.appendSelectorGuards(dst)
	dst = append(dst, " then (try ("...)
	for i, change := range changes {
		if i > 0 {
			dst = append(dst, '|')
		}
		dst = change.appendJQ(dst)
	}
	return append(dst, ")) // . else . end"...)
}

// appendSelectorGuards demands that the object is still selected. A rule on a guarded field needs
// no guard of its own: the value that was seen met the rule, and must not have changed.
func (n *snapshot) appendSelectorGuards(dst []byte) []byte {
	for _, rule := range n.watch.LabelSelector {
		label := []string{"metadata", "labels", rule.Key}
		if !n.guardsWhole(label) {
			dst = appendLabelGuard(append(dst, " and "...), label, rule)
		}
	}
	for _, rule := range n.watch.FieldSelector {
		field := selectable.Lookup(n.watch.APIVersion, rule.Field)
		if slices.ContainsFunc(field.Paths, func(keys []string) bool { return !n.guardsWhole(keys) }) {
			dst = appendFieldGuard(append(dst, " and "...), field, rule)
		}
	}
	return dst
}

func (n *snapshot) guards(watched Path) bool {
	return !slices.ContainsFunc(n.watch.Unguarded, watched.equal)
}

func (n *snapshot) guardsWhole(keys []string) bool {
	field := Path{&path{keys: keys}}
	return slices.ContainsFunc(n.fields, func(watched Path) bool {
		return len(watched.each) == 0 && watched.covers(field) && n.guards(watched)
	})
}

func appendLabelGuard(dst []byte, label []string, rule LabelRule) []byte {
	dst = appendJQTry(dst, label...)
	dst = append(dst, " catch null|"...)
	switch rule.Operator {
	case "Exists":
		dst = append(dst, ".!=null"...)
	case "DoesNotExist":
		dst = append(dst, ".==null"...)
	default:
		for i, value := range rule.Values {
			if i > 0 {
				dst = append(dst, " or "...)
			}
			dst = gjson.AppendJSONString(append(dst, ".=="...), value)
		}
		if rule.Operator == "NotIn" {
			dst = append(dst, "|not"...)
		}
	}
	return append(dst, ')')
}

func appendFieldGuard(dst []byte, field selectable.Field, rule FieldRule) []byte {
	dst = append(dst, "(["...)
	for _, keys := range field.Paths {
		dst = appendJQTry(dst, keys...)
		dst = append(dst, "|values),"...)
	}
	dst = append(gjson.AppendJSONString(dst, field.Absent), "][0]|tostring)"...)
	if rule.Operator == "Equals" {
		dst = append(dst, "=="...)
	} else {
		dst = append(dst, "!="...)
	}
	return gjson.AppendJSONString(dst, rule.Value)
}
