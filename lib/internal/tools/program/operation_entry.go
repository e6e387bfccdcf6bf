package program

import (
	"encoding/json"
	"fmt"
	"strings"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/runfiles"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// An Entry is an operation, a step of a values patch or a metric, as a recording holds it.
type Entry map[string]any

// DecodeEntry returns nil for anything but an object.
func DecodeEntry(raw json.RawMessage) (fields Entry) {
	_ = numbers.Unmarshal(raw, &fields)
	return fields
}

// Subject returns the object that an operation creates, or else a stub of the one that it names.
func (e Entry) Subject() kube.Object {
	text := func(key string) string {
		value, _ := e[key].(string)
		return value
	}
	return runfiles.Subject(objectpatch.OperationSpec{
		Object: e["object"], ApiVersion: text("apiVersion"), Kind: text("kind"), Namespace: text("namespace"), Name: text("name"),
	})
}

// Target names what an operation or a values step acts on, as in "JQPatch Node a" or "add /a/b".
func (e Entry) Target() string {
	if e["op"] != nil {
		return fmt.Sprint(e["op"], " ", e["path"])
	}
	return fmt.Sprint(e["operation"], " ", kube.KeyOf(e.Subject()))
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// PointerKeys splits the JSON pointer of a values step.
func PointerKeys(pointer string) []string {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		keys[i] = pointerUnescaper.Replace(key)
	}
	return keys
}
