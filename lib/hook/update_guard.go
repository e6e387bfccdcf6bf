package hook

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/selectable"
)

// appendGuardedJQ writes the filter of an Update as a JSON string. It cannot fail, because the operator would then
// log the whole object: a change that does not fit the object's shape leaves it as it is.
func (op *operation) appendGuardedJQ(dst []byte) []byte {
	dst = op.seen.appendGuard(append(dst, `"if `...))
	for _, object := range op.alsoSeen {
		dst = object.appendGuard(append(dst, " and "...))
	}
	start := len(dst)
	return append(escapeFrom(op.appendNumberCheck(op.appendBranches(dst)), start), '"')
}

// appendBranches writes what follows the guard.
func (op *operation) appendBranches(dst []byte) []byte {
	replaced := op.seen.snapshot.appendReplacedLists(nil, op.changes)
	for _, object := range op.alsoSeen {
		replaced = object.snapshot.appendReplacedLists(replaced, op.changes)
	}
	dst = append(dst, " then "...)
	for _, list := range replaced {
		dst = appendJQTry(append(dst, "if (["...), list.keys...)
		dst = append(dst, "|arrays[]|objects|keys[])]-"+encode(list.each)+")==[] then "...)
	}
	dst = append(dst, "(try ("...)
	for i, change := range op.changes {
		if i > 0 {
			dst = append(dst, '|')
		}
		dst = change.appendJQ(dst)
	}
	dst = append(dst, ")) // ."...)
	for _, list := range slices.Backward(replaced) {
		dst = appendRefusal(dst, undeclaredKeysReason(list))
	}
	return append(dst, " else . end"...)
}

// appendGuard writes the condition that an object is still as it was seen, escaped for a JSON string.
func (o Object) appendGuard(dst []byte) []byte {
	for slot := range o.snapshot.fields {
		// Since shell-operator v1.16.5, jq sees the exact integer, of which the snapshot has a rounded one.
		if o.snapshot.isRounded && numbers.AnyLarge(o.raw(slot)) {
			return append(o.appendComparisons(append(dst, "(((..|numbers)|=.+0.0)|"...)), ')')
		}
	}
	return o.appendComparisons(dst)
}

func (o Object) appendComparisons(dst []byte) []byte {
	n := o.snapshot
	if n.guardTexts == nil {
		n.prepareGuard()
	}
	for slot, text := range n.guardTexts {
		if text == "" {
			continue
		}
		dst = append(dst, text...)
		if start := len(dst); o.raw(slot) == "" {
			dst = append(dst, "null"...)
		} else {
			dst = escapeFrom(o.appendWatched(dst, slot), start)
		}
	}
	if n.watch.selectsInFilter() && o.Deleting() {
		return dst // it is shown whether it is selected or not
	}
	return append(dst, n.selectorGuard...)
}

// prepareGuard writes once what is the same for each object, which is most of a large run's output.
func (n *snapshot) prepareGuard() {
	n.guardTexts = make([]string, len(n.fields))
	joint := ""
	for slot := uidSlot; slot < len(n.fields); slot++ {
		if n.guards(n.fields[slot]) {
			n.guardTexts[slot] = joint + string(escapeFrom(appendJQRead(nil, n.fields[slot]), 0)) + "=="
			joint = " and "
		}
	}
	n.selectorGuard = escapeFrom(n.appendSelectorGuards(nil), 0)
}

func (n *snapshot) appendReplacedLists(lists Fields, changes []Change) Fields {
	for _, list := range n.fields {
		if list.isOfStructs && slices.ContainsFunc(changes, func(c Change) bool { return c.replaces(list) }) {
			lists = append(lists, list)
		}
	}
	return lists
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

// appendRefusal ends an if. Its text is no object, so the operator writes nothing, and logs the text without the object.
func appendRefusal(dst []byte, reason string) []byte {
	return append(gjson.AppendJSONString(append(dst, " else "...), protocol.Refused+reason), " end"...)
}
