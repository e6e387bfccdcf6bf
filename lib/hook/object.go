package hook

import (
	"iter"
	"slices"

	"github.com/tidwall/gjson"
)

// An Object is one item of a snapshot, or an object of a [Request]. Reading a field that its Watch does not list fails the run.
type Object struct {
	snapshot *snapshot
	row      row
}

// A Ref names an object for an operation. Namespace is empty for a cluster-scoped kind.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// String gives the kind and name, as in "Secret kube-system/token".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Name returns metadata.name, which is never empty in a snapshot.
func (o Object) Name() string { return gjson.Parse(o.raw(nameSlot)).Str }

// Namespace is empty for a cluster-scoped kind.
func (o Object) Namespace() string { return o.Ref().Namespace }

// Labels returns a new map, also for an object without labels. The Watch needs the field metadata.labels.
func (o Object) Labels() map[string]string {
	labels := map[string]string{}
	for key, value := range o.Get(Field("metadata", "labels")).Map() {
		labels[key] = value.Str
	}
	return labels
}

// UID returns metadata.uid. A hand-written context may have none.
func (o Object) UID() string {
	o.needUID()
	return gjson.Parse(o.raw(uidSlot)).Str
}

func (o Object) needUID() {
	if o.snapshot.watch.SkipUID {
		abort("binding %q has SkipUID, but the uid of its objects is needed", o.snapshot.watch.Name)
	}
}

// Ref returns the object's address.
func (o Object) Ref() Ref {
	watch := &o.snapshot.watch
	ref := Ref{watch.APIVersion, watch.Kind, gjson.Parse(o.raw(namespaceSlot)).Str, o.Name()}
	if ref.Namespace == "" && len(watch.Namespaces) == 1 {
		ref.Namespace = watch.Namespaces[0]
	}
	return ref
}

// Get returns a field of any type. A null field does not exist.
//
// The stock operator rounds an integer past 2^53. There, Get and List fail the run at one, and [Decode] returns an error.
func (o Object) Get(field Path) gjson.Result {
	slot := o.slot(field)
	raw := o.raw(slot)
	if len(field.each) > 0 {
		raw = string(o.appendWatched(nil, slot))
	}
	check(o.checkExact(field, raw))
	return parseField(raw)
}

// Text returns a string field, or "" if it is absent. Any other type fails the run.
func (o Object) Text(field Path) string { return gjson.Parse(o.typed(field, '"', "a string")).Str }

// List returns the elements of a list field, or none if it is absent. Any other type fails the run.
// With [Path.Each], an element has only the given keys.
func (o Object) List(field Path) iter.Seq[gjson.Result] {
	raw := o.typed(field, '[', "a list")
	return func(yield func(gjson.Result) bool) {
		if raw == "" {
			return
		}
		var narrowed []byte
		gjson.Parse(raw).ForEach(func(_, element gjson.Result) bool {
			if len(field.each) > 0 {
				narrowed = appendNarrowed(narrowed[:0], element, field.each)
				element = gjson.Result{Type: gjson.JSON, Raw: string(narrowed)}
			}
			check(o.checkExact(field, element.Raw))
			return yield(element)
		})
	}
}

// Deleting reports whether the object has been deleted, and only waits for finalizers.
// The Watch needs a finalizer, children, or the field metadata.deletionTimestamp.
func (o Object) Deleting() bool { return o.Get(deletionField()).Exists() }

func (o Object) typed(field Path, opener byte, want string) string {
	raw := o.raw(o.slot(field))
	if raw != "" && raw[0] != opener {
		abort("wrong shape: %s of %s must be %s", field, o.Ref(), want)
	}
	return raw
}

func (o Object) slot(field Path) int {
	slot := o.snapshot.slot(field)
	if slot < 0 {
		abort("field %q is read but not listed in the Fields of binding %q", field, o.snapshot.watch.Name)
	}
	return slot
}

// slotCovering returns the slot of the watched field that is or holds a field, or -1.
func (o Object) slotCovering(field Path) int {
	return slices.IndexFunc(o.snapshot.fields, func(watched Path) bool { return watched.covers(field) })
}

// within returns a field that may lie inside a watched one. It does not exist if it is not watched.
func (o Object) within(field Path) gjson.Result {
	slot := o.slotCovering(field)
	if slot < 0 {
		return gjson.Result{}
	}
	return parseField(lookup(o.watched(slot), field.keys[len(o.snapshot.fields[slot].keys):]).Raw)
}

func (o Object) raw(slot int) string { return o.snapshot.text[o.row[slot].start:o.row[slot].end] }

// appendWatched writes, as compact JSON, what appendJQRead yields for the same field.
func (o Object) appendWatched(dst []byte, slot int) []byte {
	raw, field := o.raw(slot), o.snapshot.fields[slot]
	if len(field.each) == 0 || raw == "" || raw[0] != '[' {
		return appendCompact(dst, raw)
	}
	dst = append(dst, '[')
	gjson.Parse(raw).ForEach(func(_, element gjson.Result) bool {
		dst = appendNarrowed(appendComma(dst), element, field.each)
		return true
	})
	return append(dst, ']')
}

// appendNarrowed writes an element as the jq filter gives it, even if the context holds more of it.
func appendNarrowed(dst []byte, element gjson.Result, keys []string) []byte {
	dst = append(dst, '{')
	for _, key := range keys {
		dst = gjson.AppendJSONString(appendComma(dst), key)
		dst = append(dst, ':')
		dst = appendCompact(dst, member(element, key).Raw)
	}
	return append(dst, '}')
}
