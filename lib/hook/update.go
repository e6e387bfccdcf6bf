package hook

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// A Change is one edit of a field.
type Change struct {
	field    Path
	value    string // JSON; empty removes the field
	whereKey string // for RemoveWhere, whose value is what to match
}

// Set gives a field a value: anything that encoding/json can marshal. A gjson.Result, also inside it, stands for its JSON.
func Set(field Path, value any) Change { return Change{field: whole(field), value: encode(value)} }

// Remove deletes a field.
func Remove(field Path) Change { return Change{field: whole(field)} }

// RemoveWhere deletes each element of a list whose key has the given value.
// The other elements stay, whole and in order.
func RemoveWhere(list Path, key string, value any) Change {
	check(Fields{list, Field(key)}.validate())
	return Change{field: list, value: encode(value), whereKey: key}
}

func whole(field Path) Path {
	check(field.validate())
	if len(field.each) > 0 && !field.isOfStructs {
		abort("field %q is watched in part, so replacing it would lose data", field)
	}
	return field
}

// Document builds a JSON object from changes, for Create or MergePatch. Remove writes a null,
// which deletes the field in a merge patch. The result reads the same as YAML.
func Document(changes ...Change) json.RawMessage {
	document := "{}"
	for _, change := range changes {
		if change.whereKey != "" {
			abort("RemoveWhere on %q works only with Update", change.field)
		}
		document = setRaw(document, change.field.keys, string(appendCompact(nil, change.value)))
	}
	return json.RawMessage(yamlSafe(document))
}

// Update changes an object only if its uid and watched fields are still as the hook saw them, and
// it still matches the watch's selectors. Otherwise, or if the object is gone, nothing happens and
// nothing fails: the difference itself makes the operator run the hook again. [Watch.Unguarded] lists exceptions.
//
// The guard compares values, so it also passes for fields that have changed and changed back.
//
// All of a run's Updates to one object are one write, with their changes in order. The same holds for each
// subresource, and conditions are a part of the write to "status". Most kinds ignore a change to their status; see [Output.UpdateSubresource].
//
// The stock operator would round an integer past 2^53 anywhere in the object, so there such a write is refused.
func (out *Output) Update(object Object, changes ...Change) {
	out.update(object, "", changes)
}

// UpdateSubresource is [Output.Update] through a subresource that takes the whole object, such as
// "status" or "approval". Fields are still named from the object's root.
func (out *Output) UpdateSubresource(object Object, subresource string, changes ...Change) {
	if subresource == "" || !isWord(subresource) {
		abort("%q is not the name of a subresource, such as status", subresource)
	}
	out.update(object, subresource, changes)
}

// updateFor takes at least one change. Its intent tells a repeat of this write from a new one.
func (out *Output) updateFor(intent string, object Object, subresource string, changes []Change) {
	out.update(object, subresource, changes)
	out.operations[len(out.operations)-1].intent = intent
}

func (out *Output) update(object Object, subresource string, changes []Change) {
	out.checkOpen()
	if len(changes) == 0 {
		return
	}
	if object.snapshot.watch.inRequest {
		abort("the object of a request cannot be updated; change it in the webhook's Mutate")
	}
	object.needUID()
	for _, change := range changes {
		check(change.field.validate())
		object.snapshot.checkNothingUnseenIsReplaced(change)
	}
	out.operations = append(out.operations, operation{
		name: "JQPatch", ref: object.Ref(), options: PatchOptions{Subresource: subresource, IgnoreMissingObject: true},
		seen: object, changes: slices.Clone(changes), isRounded: out.in.isRounded && !out.in.replay.isOfEarlierRelease(),
	})
}

// mergeUpdates makes one write of the Updates to one subresource of one object, in the place of the last.
// Otherwise the first would void the guard of the next, and the server would store a part of the run's result.
// It also drops the operations on postponed objects.
func (out *Output) mergeUpdates() {
	type target struct {
		ref         Ref
		subresource string
	}
	last := make(map[target]*operation, len(out.operations))
	for i := range out.operations {
		op := &out.operations[i]
		if op.changes == nil {
			continue
		}
		key := target{op.ref, op.options.Subresource}
		if earlier := last[key]; earlier != nil {
			op.absorb(earlier)
		}
		last[key] = op
	}
	kept := 0
	for i := range out.operations {
		if op := &out.operations[i]; op.name != "" && !out.postponed[op.ref] {
			out.operations[kept] = out.operations[i]
			kept++
		}
	}
	out.operations = out.operations[:kept]
}

// absorb leaves the earlier Update empty.
func (op *operation) absorb(earlier *operation) {
	if op.intent != "" || earlier.intent != "" {
		op.intent = strconv.FormatUint(op.addTo(earlier.addTo(0)), 16)
	}
	op.changes = append(earlier.changes, op.changes...)
	for _, object := range append(earlier.alsoSeen, earlier.seen) {
		if object.snapshot != op.seen.snapshot {
			op.alsoSeen = append(op.alsoSeen, object)
		}
	}
	*earlier = operation{}
}

// checkNothingUnseenIsReplaced refuses to set a list that the hook has narrowed with Each, or any of its parents.
// A list from FieldsOf may be set, and the write itself checks that the elements have no other keys.
func (n *snapshot) checkNothingUnseenIsReplaced(change Change) {
	for _, list := range n.fields {
		if change.replaces(list) && !list.isOfStructs {
			abort("binding %q watches only part of each element of %q, so setting %q would lose data; watch the list without Each",
				n.watch.Name, list, change.field)
		}
	}
}

// replaces reports whether the change sets a narrowed list, or any of its parents.
func (c Change) replaces(list Path) bool {
	return len(list.each) > 0 && c.whereKey == "" && c.value != "" && c.field.covers(list)
}

func undeclaredKeysReason(list Path) string {
	return "an element of " + list.String() + " has a key that the hook's struct lacks, which the write would lose; add it to the struct"
}

func (c Change) appendJQ(dst []byte) []byte {
	if c.whereKey == "" && c.value != "" {
		dst = appendJQPath(dst, c.field.keys...)
		dst = append(dst, '=')
		return append(dst, c.value...)
	}
	dst = append(dst, "del("...)
	dst = appendJQPath(dst, c.field.keys...)
	if c.whereKey != "" {
		dst = append(dst, "|arrays[]|select(objects["...)
		dst = gjson.AppendJSONString(dst, c.whereKey)
		dst = append(dst, "]=="...)
		dst = append(dst, c.value...)
		dst = append(dst, ')')
	}
	return append(dst, ')')
}
