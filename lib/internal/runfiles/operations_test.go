package runfiles

import (
	"fmt"
	"strings"
	"testing"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
)

func TestTheSameOperationsAreAccepted(t *testing.T) {
	const good = `{"operation":"JQPatch","kind":"Secret","name":"a","jqFilter":"."}`
	for _, file := range []string{
		"", " \n", good + good, "operation: Delete\nkind: a\nname: b\n---\n" + good, "---\n", "[" + good + "]", good + "{", "\ufeff" + good, good + "\r\n" + good,
		good + `{"operation":"JQPatch","kind":"Secret","jqFilter":"."}`, good + `{"operation":"JQPatch","kind":"Secret","name":"a"}`,
		good + `{"operation":"JqPatch","kind":"Secret","name":"a","jqFilter":"."}`, good + `{"operation":"JQPatch","name":"a","jqFilter":"."}`,
		`{"operation":"MergePatch","kind":"Secret","name":"a","mergePatch":{"a":1}}{"operation":"MergePatch","kind":"Secret","name":"a","mergePatch":{}}`,
		`{"operation":"Creat","object":{"kind":"Secret","data":{"a":"planted"}}}`, `{"operation":"Create","object":"kind: Secret"}`,
		`{"operation":"JSONPatch","kind":"Secret","name":"a","jsonPatch":[{"op":"add","value":"planted"}]}`,
		"operation: Delete\nkind: a\nname: b\nignoreMissingObject: planted\n",
	} {
		want, wantErr := objectpatch.ParseOperations([]byte(file))
		got, err := ParseOperations([]byte(file))
		if (err == nil) != (wantErr == nil) || err == nil && len(got) != len(want) || strings.Contains(fmt.Sprint(err), "planted") {
			t.Errorf("%q gives %d operations and %v, and not %d and %v", file, len(got), err, len(want), wantErr)
		}
	}
}
