package jq

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	operatorjq "github.com/flant/shell-operator/pkg/filter/jq"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/tidwall/gjson"
	k8sjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
)

// TestMain seeds the property test. -rapid.seed and -rapid.checks still override it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// filterForms take a filter for each F, and a path for each P.
var filterForms = []string{
	"P", "P", "P?", "P[]?", "P[F]", "(F).a", "(F)?", "F|F", "F,F", "(F)//F", "(F)==(F)", "(F)+(F)", "(F) and (F)", "-(F)",
	`P=="x"`, `P==["x",{"a":1}]`, `P={"b":"#"}`, `P="=\"[{"`, `P=[.a]`, `P=="x"[0:1]`, "P=(F)", "P|=(F)", "P+=(F)", "P//=(F)", "(F)=1", "del(P)", "del(F)", "select(F)",
	"(try (F))", "(try (F) catch null)", "(if F then F else F end)", "(if F then F end)", "(if F then F elif F then F else F end)",
	"[F]", "{a:(F)}", "{a}", `{"b"}`, "{(F):1}", `"\(F)"`, `."\(F)"`, "(P as $x|F)", "((F) as $x|[$x,F])", "((F) as {a:$x}|$x)", "(reduce (F) as $x (F;F))",
	"(def del(f): keys; F)", "keys", "length", "tojson", "@json", "has(\"b\")", "(F) # =\"x\"\n",
}

func drawFilter(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{".", ".", ".a", ".b.a", `"a"`, "1", "null", "empty", "{}"}).Draw(t, "leaf")
	}
	var filter strings.Builder
	for _, letter := range rapid.SampledFrom(filterForms).Draw(t, "form") {
		switch letter {
		case 'F':
			filter.WriteString(drawFilter(t, rapid.IntRange(0, depth-1).Draw(t, "depth")))
		case 'P':
			filter.WriteString(strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{".a", ".b", `."<c>"`}), 1, 3).Draw(t, "path"), ""))
		default:
			filter.WriteRune(letter)
		}
	}
	return filter.String()
}

func drawObject(t *rapid.T, depth int) map[string]any {
	object := map[string]any{}
	for _, key := range []string{"a", "b", "<c>", "other"} {
		switch choice := rapid.IntRange(0, 3).Draw(t, "choice"); {
		case choice > 1 && depth > 0:
			object[key] = drawObject(t, depth-1)
		case choice > 0:
			object[key] = rapid.SampledFrom([]any{nil, false, 2.5, 3.0, "a", "x", "é\"\n", []any{"x", map[string]any{"a": 1.0}}}).Draw(t, "value")
		}
	}
	return object
}

func TestFilterOnTextAgreesWithTheOperators(t *testing.T) {
	var cache Cache
	rapid.Check(t, func(t *rapid.T) {
		object := drawObject(t, 2)
		text, _ := json.Marshal(object)
		for range 30 {
			filter := drawFilter(t, 3)
			want, wantErr := operatorjq.NewFilter().ApplyFilter(filter, object)
			wanted := gjson.ParseBytes(want).Value()
			for name, run := range map[string]func(string) (string, error){"Select": Compile(filter).Select, "Patch": cache.Compile(filter).Patch} {
				got, err := run(string(text))
				isRight := json.Valid([]byte(got)) && reflect.DeepEqual(gjson.Parse(got).Value(), wanted)
				if _, isList := wanted.([]any); isList && name == "Patch" { // which is no object, whatever it holds
					isRight = gjson.Parse(got).IsArray()
				}
				if (err == nil) != (wantErr == nil) || err == nil && !isRight {
					t.Fatalf("%s: %s on %s gives %s, %v; the operator's gives %s, %v", name, filter, text, got, err, want, wantErr)
				}
			}
		}
	})
}

func TestPatchesOfOneRunAreCompiledOnceAndDecodeLittle(t *testing.T) {
	const object = `{"metadata":{"uid":"1","z":1.50},"status":{"b":1,"a":2},"spec":{"n":9007199254740993}}`
	var cache Cache
	var filters []Filter
	for uid, want := range []string{object, strings.Replace(object, "993}", `993,"id":[9007199254740995]}`, 1)} {
		filter := cache.Compile(fmt.Sprintf(`if (try .metadata.uid catch null)=="%d" and .spec.n>1 then (try (.spec.id=[9007199254740995])) // . else . end`, uid))
		if got, err := filter.Patch(object); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		filters = append(filters, filter)
	}
	if filters[0].code != filters[1].code {
		t.Error("each filter has been compiled")
	}
}

func TestSelectGivesTheTextOfTheStockOperatorsContexts(t *testing.T) {
	const object = `{"kind":"Widget","apiVersion":"v1","spec":{"big":9007199254740991,"whole":3.0,"small":1e-7,"huge":1e30,"text":"<é\u2028\"\n","list":[1,{},[],null,true]}}`
	for _, filter := range []string{
		".", ".spec", ".spec.text", ".spec.list[]", "empty", "null", "{}", "[]", "1, halt, 2", ".spec.big + 1", ".spec | map_values(tojson)",
		".spec.whole / 2", ".spec.list | length", "9007199254740991", "-0", "$ENV", "del(.spec.list[0])", ".spec.list[0] = 5",
		"nan", "infinite", `error("x")`, `"x" | halt_error`, "broken(", "unknown", ".spec.text | keys", "input",
	} {
		var parsed map[string]any
		_ = k8sjson.Unmarshal([]byte(object), &parsed)
		result, wantErr := operatorjq.NewFilter().ApplyFilter(filter, parsed)
		item := eventtypes.ObjectAndFilterResult{FilterResult: string(result)}
		item.Metadata.JqFilter = filter
		item.RemoveFullObject()
		want, _ := item.MarshalJSON()
		got, err := Compile(filter).Select(object)
		if (err == nil) != (wantErr == nil) || err == nil && `{"filterResult":`+got+"}" != strings.ReplaceAll(string(want), "1e-07", "1e-7") { // the same number
			t.Errorf("%s gives %s, %v; the operator has %s, %v", filter, got, err, want, wantErr)
		}
	}
	if _, err := Compile(".data | error").Select(`{"kind":"Secret","data":"planted"}`); err == nil || strings.Contains(err.Error(), "planted") {
		t.Errorf("a filter on a Secret gives %v", err)
	}
}
