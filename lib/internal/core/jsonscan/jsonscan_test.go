package jsonscan

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzCheckAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[]`, `{"a":[1,-0.5e+3,true,false,null,"\u00e9\n"]}`, "[\n        1\r\n]", `[1,]`, `{"a":1,}`, `{"a"}`, `{1:2}`,
		`01`, `-`, `1.`, `1e`, `tru`, `"\x"`, `"\u12"`, "\"\t\"", `[1 2]`, `[}`, `1 1`, "\x00", "[]\x00", "\"\xff\"",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		err := Check(text)
		if err != nil && strings.Contains(err.Error(), "limit") {
			return
		}
		if valid := json.Valid([]byte(text)); valid != (err == nil) {
			t.Fatalf("%q: json.Valid says %v, Check says %v", text, valid, err)
		}
	})
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	if err := Check("[" + nested(MaxDepth-1) + "," + nested(MaxDepth-1) + "]"); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := Check(nested(MaxDepth + 1)); err == nil || !strings.Contains(err.Error(), "limit of 1000") {
		t.Errorf("past the limit: %v", err)
	}
}
