package hook

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// A Change is one edit of a field.
type Change struct {
	field    Path
	value    string // JSON; empty removes the field
	whereKey string // for RemoveWhere, whose value is what to match
}

// Set gives a field a value: a gjson.Result, or anything that encoding/json can marshal.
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
	if len(field.each) > 0 {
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

// Update changes an object only if its uid and watched fields are still as the hook saw them.
// Otherwise, or if the object is gone, nothing happens and nothing fails: the difference itself
// makes the operator run the hook again.
//
// Give all changes to one object in one call. A second Update would find the first one's result,
// and wait for the next run.
func (out *Output) Update(object Object, changes ...Change) {
	if len(changes) == 0 {
		return
	}
	object.needUID()
	for _, change := range changes {
		check(change.field.validate())
	}
	out.operations = append(out.operations, operation{
		name: "JQPatch", ref: object.Ref(), options: PatchOptions{IgnoreMissingObject: true},
		seen: object, changes: slices.Clone(changes),
	})
}

// appendGuardedJQ writes the filter of an Update. It cannot fail, because the operator would then
// log the whole object: a change that does not fit the object's shape leaves it as it is.
func appendGuardedJQ(dst []byte, seen Object, changes []Change) []byte {
	dst = append(dst, "if "...)
	for slot := uidSlot; slot < len(seen.row); slot++ {
		if slot > uidSlot {
			dst = append(dst, " and "...)
		}
		dst = append(appendJQRead(dst, seen.snapshot.fields[slot]), "=="...)
		dst = seen.appendWatched(dst, slot)
	}
	dst = append(dst, " then (try ("...)
	for i, change := range changes {
		if i > 0 {
			dst = append(dst, '|')
		}
		dst = change.appendJQ(dst)
	}
	return append(dst, ")) // . else . end"...)
}

func (c Change) appendJQ(dst []byte) []byte {
	switch {
	case c.whereKey != "":
		dst = append(appendJQPath(append(dst, "del("...), c.field.keys...), "|arrays[]|select(objects["...)
		dst = append(gjson.AppendJSONString(dst, c.whereKey), "]=="...)
		return append(append(dst, c.value...), "))"...)
	case c.value == "":
		return append(appendJQPath(append(dst, "del("...), c.field.keys...), ')')
	default:
		return append(append(appendJQPath(dst, c.field.keys...), '='), c.value...)
	}
}
