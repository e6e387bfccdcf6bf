package hook

import (
	"encoding/json"
	"maps"
	"reflect"
)

// SetStatus gives an object's status the fields of a struct, whose [FieldsOf] the Watch must list under "status".
// It is so if the struct that [Decode] reads has this one as its status.
//
// Only fields that differ are written, in one guarded write with the conditions. A field that encoding/json omits, or
// writes as null, is removed. Fields that the struct lacks stay, and "conditions" is left to [Output.SetCondition].
func (out *Output) SetStatus(object Object, status any) {
	value := reflect.Indirect(reflect.ValueOf(status))
	if !value.IsValid() || !hasMembers(value.Type()) {
		abort("SetStatus needs a struct, but has %T", status)
	}
	fields, encoded := fieldsOf(value.Type(), []string{"status"}), encode(status)
	object.snapshot.checkWatched(fields)
	var changes []Change
	for _, field := range fields {
		wanted := parseField(lookup(encoded, field.keys[1:]).Raw)
		switch {
		case conditionsField().covers(field):
		case reflect.DeepEqual(withoutNulls(decoded(wanted)), withoutNulls(decoded(object.within(field)))):
		case wanted.Exists():
			changes = append(changes, Set(field, json.RawMessage(wanted.Raw)))
		default:
			changes = append(changes, Remove(field))
		}
	}
	out.update(object, "status", changes)
}

// withoutNulls changes decoded JSON in place. The API server drops a null, and a narrowed list has one for each absent key.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return withoutNulls(member) == nil })
	case []any:
		for _, element := range value {
			withoutNulls(element)
		}
	}
	return value
}
