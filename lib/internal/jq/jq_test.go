package jq

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	operatorjq "github.com/flant/shell-operator/pkg/filter/jq"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestFilterAgreesWithTheOperators(t *testing.T) {
	objects := []map[string]any{
		{},
		{"a": nil, "list": []any{}},
		{"a": int64(1<<53 - 1), "list": []any{int64(1), 2.5, "<é>", map[string]any{"b": true}}},
		{"a": map[string]any{"b": int64(-7)}, "list": []any{nil}},
	}
	for _, text := range []string{
		".", ".a", ".a.b", ".a + 1", ".a | tostring", ".list[]", ".list[]?", "empty", "1, halt, 2", "halt", "halt_error", `error("x")`, "error(null)",
		".list[0] = 3", "del(.list[1])", "{a, n: (.list | length)}", "nan", "env", "$ENV", "input", "$missing", "unknown(1)", ".[",
	} {
		filter := Compile(text)
		for _, object := range objects {
			before := runtime.DeepCopyJSON(object)
			got, gotErr := filter.Apply(t.Context(), time.Minute, object)
			want, wantErr := operatorjq.NewFilter().ApplyFilter(text, before)
			if string(got) != string(want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
				t.Errorf("%s on %v gives %s, %v; the operator's gives %s, %v", text, object, got, gotErr, want, wantErr)
			}
			if !reflect.DeepEqual(object, before) {
				t.Errorf("%s changed its input to %v", text, object)
			}
		}
	}
}
