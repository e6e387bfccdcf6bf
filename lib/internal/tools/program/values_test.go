package program

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestValuesPatchesHaveAddonOperatorsOutcome(t *testing.T) {
	ask := tooltest.AskAddonOperator(t)
	const before, add = `{"m":{"a":1,"list":[1,2]}}`, `{"op":"add","path":"/m/b","value":{"z":9007199254740993,"a":"<"}}`
	for _, file := range []string{
		"", " \r\n", add, "[" + add + "]\n" + `{"op":"remove","path":"/m/b/a"}`, `1 "text" null [] ` + add,
		`{"op":"add","path":"/m/a","value":1}`, `{"op":"add","path":"/m/a","value":null}`, `{"op":"add","path":"/m/a"}`,
		`{"op":"add","path":"/m/list/-","value":3}`, `{"op":"remove","path":"/m/list/0"}`, `{"OP":"add","Path":"/m/~1","value":1}`,
		`{"op":"remove","path":"/m/missing"}`, `{"op":"add","path":"/m/no/parent","value":1}`,
		`[1]`, `[[]]`, `{"op":1}`, `{}`, add + "]", add + "{", "op: add", "\ufeff" + add,
	} {
		var values map[string]any
		tooltest.Must(t, json.Unmarshal([]byte(before), &values))
		patch, err := ParseValuesPatch([]byte(file))
		if err == nil {
			values, _, err = patch.Apply(values)
		}
		got, _ := json.Marshal(values)
		want := ask(tooltest.AddonQuestion{Values: json.RawMessage(before), Patch: file})
		if isRefused := strings.HasPrefix(want, "refused: "); isRefused != (err != nil) || !isRefused && string(got) != want {
			t.Errorf("%q gives %s and the error %v, and in addon-operator %s", file, got, err, want)
		}
	}
}
