package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/numbers"
)

// FieldsOf returns the fields that [Decode] reads into the struct T, for [Watch.Fields].
//
// T has the shape of the object, and each of its exported fields needs a json tag. Of a nested struct,
// and of the structs in a slice, only the declared fields are watched. Anything else, such as a map or
// a pointer, is watched whole. A T that breaks these rules fails --config.
//
// A slice of structs can be written back with [Set]. The write is refused if an element has a key that the struct lacks.
func FieldsOf[T any]() Fields {
	t := reflect.TypeFor[T]()
	if !hasMembers(t) {
		return Fields{flawed("FieldsOf needs a struct, and " + t.String() + " is none")}
	}
	return fieldsOf(t, nil)
}

// Decode reads an object into the struct T, whose [FieldsOf] the object's Watch must list.
// An absent field keeps its zero value. In an any, an integer past 2^53 is an int64, and other numbers are
// float64. The error, which quotes no value, is about this object alone:
// return it from the function of a [Reconcile], or log it and go on with the others.
func Decode[T any](object Object) (T, error) {
	object.snapshot.checkDecodable(reflect.TypeFor[T](), FieldsOf[T])
	var value, none T
	shape := object.snapshot.root.appendShape(nil, object.appendWatched)
	if object.snapshot.isRounded && numbers.AnyLarge(string(shape)) {
		if err := object.checkAllExact(FieldsOf[T]()); err != nil {
			return none, err
		}
	}
	err := numbers.Unmarshal(shape, &value)
	if wrongType, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		found, _, _ := strings.Cut(wrongType.Value, " ")
		return none, fmt.Errorf("%s: %s holds a %s that does not fit the type %s", object.Ref(), wrongType.Field, found, wrongType.Type)
	}
	if err != nil {
		return none, fmt.Errorf("%s: a field has a form that its type in %T refuses", object.Ref(), value)
	}
	return value, nil
}

func (n *snapshot) checkDecodable(t reflect.Type, fields func() Fields) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if !slices.Contains(n.decodable, t) {
		n.checkWatched(fields())
		n.decodable = append(n.decodable, t)
	}
}

func (n *snapshot) checkWatched(fields Fields) {
	check(fields.validate())
	for _, field := range fields {
		if !slices.ContainsFunc(n.fields, func(watched Path) bool { return watched.shows(field) }) {
			abort("field %q is read but not listed in the Fields of binding %q", field, n.watch.Name)
		}
	}
}

// shows reports whether watching p gives all of other.
func (p Path) shows(other Path) bool {
	if len(p.each) == 0 {
		return p.covers(other)
	}
	isHidden := func(key string) bool { return !slices.Contains(p.each, key) }
	return slices.Equal(p.keys, other.keys) && len(other.each) > 0 && !slices.ContainsFunc(other.each, isHidden)
}

func fieldsOf(t reflect.Type, at []string) (fields Fields) {
	members, err := membersOf(t)
	if err != nil {
		return Fields{flawed(err.Error())}
	}
	for _, m := range members {
		keys := append(slices.Clip(at), m.key)
		switch {
		case hasMembers(m.of):
			fields = append(fields, fieldsOf(m.of, keys)...)
		case m.of.Kind() == reflect.Slice && !decodesItself(m.of) && hasMembers(m.of.Elem()):
			fields = append(fields, listOf(m.of.Elem(), keys))
		default:
			fields = append(fields, Field(keys...))
		}
	}
	return fields
}

func listOf(element reflect.Type, keys []string) Path {
	members, err := membersOf(element)
	if err != nil {
		return flawed(err.Error())
	}
	var each []string
	for _, m := range members {
		each = append(each, m.key)
	}
	list := Field(keys...).Each(each...)
	list.isOfStructs = true
	return list
}

type structMember struct {
	key string
	of  reflect.Type
}

// membersOf guesses no key from a Go name: a wrong guess would read as an absent field.
func membersOf(t reflect.Type) (members []structMember, _ error) {
	for i := range t.NumField() {
		field := t.Field(i)
		tag := field.Tag.Get("json")
		key, _, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case field.Anonymous && key == "" && hasMembers(field.Type):
			inner, err := membersOf(field.Type)
			if err != nil {
				return nil, err
			}
			members = append(members, inner...)
		case !field.IsExported() && key == "":
		case !field.IsExported():
			return nil, fmt.Errorf("the struct field %s has a json tag but is not exported, so it would stay empty", field.Name)
		case key == "":
			return nil, fmt.Errorf("the struct field %s needs a json tag with its key", field.Name)
		default:
			members = append(members, structMember{key, field.Type})
		}
	}
	return members, nil
}

func hasMembers(t reflect.Type) bool { return t.Kind() == reflect.Struct && !decodesItself(t) }

func decodesItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Unmarshaler, interface{ UnmarshalText([]byte) error }:
		return true
	}
	return false
}

func flawed(flaw string) Path { return Path{&path{flaw: flaw}} }

// decoded is for the library's own reading of a field that may hold anything.
func decoded(field gjson.Result) (value any) {
	_ = numbers.Unmarshal([]byte(field.Raw), &value) // an absent field stays nil
	return value
}
