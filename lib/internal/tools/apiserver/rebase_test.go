package apiserver

import (
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestRebaseShowsAChangeWithoutTheDefaults(t *testing.T) {
	for name, c := range map[string]struct{ given, before, after, want string }{
		"a new field":       {`{a: 1}`, `{a: 1, d: 0}`, `{a: 1, d: 0, b: 2}`, `{a: 1, b: 2}`},
		"a removed field":   {`{a: 1, b: 2}`, `{a: 1, b: 2, d: 0}`, `{a: 1, d: 0}`, `{a: 1}`},
		"a changed default": {`{}`, `{s: {d: 0, e: 0}}`, `{s: {d: 1, e: 0}}`, `{s: {d: 1}}`},
		"a named item": {
			`[{name: a}, {name: b, v: 1}]`, `[{name: a, d: 0}, {name: b, v: 1, d: 0}]`,
			`[{name: c, d: 0}, {name: b, v: 2, d: 0}]`, `[{name: c, d: 0}, {name: b, v: 2}]`,
		},
		"an item in its place": {`[{p: 1}]`, `[{p: 1, d: 0}]`, `[{p: 2, d: 0}]`, `[{p: 2}]`},
		"a shorter list":       {`[{k: a}, {k: b}]`, `[{k: a}, {k: b}]`, `[{k: b}]`, `[{k: b}]`},
		"items of one name":    {`[{name: a, v: 1}, {name: a}]`, `[{name: a, v: 1}, {name: a}]`, `[{name: a, v: 2}, {name: a}]`, `[{name: a, v: 2}, {name: a}]`},
		"another type":         {`{a: {b: 1}}`, `{a: {b: 1}}`, `{a: [1]}`, `{a: [1]}`},
	} {
		decode := func(text string) (value any) {
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				t.Fatal(err)
			}
			return value
		}
		given := decode(c.given)
		if got := rebase(given, decode(c.before), decode(c.after)); !reflect.DeepEqual(got, decode(c.want)) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
		if !reflect.DeepEqual(given, decode(c.given)) {
			t.Errorf("%s: the given object has become %v", name, given)
		}
	}
}
