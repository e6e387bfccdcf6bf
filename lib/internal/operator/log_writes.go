package operator

import (
	"encoding/json"
	"io"
	"log/slog"
	"strings"
	"time"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/fielddiff"
)

// LogWritesTo must come before Start. The operator's own logger would round large integers, and parses each line again.
func (o *Operator) LogWritesTo(out io.Writer) {
	o.writeLines = &lineBuffer{out: out}
	o.writeLog = slog.New(slog.NewJSONHandler(o.writeLines, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.LevelKey:
			return slog.String(a.Key, strings.ToLower(a.Value.String()))
		case slog.TimeKey:
			return slog.String(a.Key, a.Value.Time().Format(time.RFC3339))
		}
		return a
	}}))
}

// objectName is as a hook has it, as in "Secret kube-system/token".
func objectName(kind, namespace, name string) string {
	if namespace == "" {
		return kind + " " + name
	}
	return kind + " " + namespace + "/" + name
}

// noteWrite follows a request that the server has taken. It logs nothing if the object is as it was.
func (op *operation) noteWrite(to target, compare func(*fielddiff.List)) {
	b, kind := op.batch, op.kind()
	object := objectName(kind, to.Namespace, to.Name)
	b.noteWritten(object)
	if b.operator.writeLog == nil || !b.logger.Enabled(b.ctx, slog.LevelInfo) {
		return
	}
	changes := fielddiff.List{Hides: b.operator.policiesFor(to.resource.GroupVersion().String(), kind).hides, Sweep: b.mask}
	if b.operator.descriptions[b.hook].isOlder { // it has not said where its credentials are
		changes.Hides = func([]string) bool { return true }
	}
	compare(&changes)
	if changes.IsEmpty() && !op.isDelete() {
		return
	}
	attributes := []slog.Attr{
		slog.String("hook", b.hook), slog.String("operation", string(op.Operation)), slog.String("object", object), slog.Any("changes", json.RawMessage(changes.JSON())),
	}
	if changes.Omitted > 0 {
		attributes = append(attributes, slog.Int("omitted", changes.Omitted))
	}
	b.operator.writeLog.LogAttrs(b.ctx, slog.LevelInfo, "made a write", attributes...)
}

// noteUpdate compares the whole objects, so that it shows what a webhook has made of the write too.
func (op *operation) noteUpdate(to target, before, after string) {
	op.noteWrite(to, func(changes *fielddiff.List) { changes.Add(nil, before, after) })
}

// notePatch takes the watches' copy, if they have one. That may be out of date, so only the fields that the patch names count.
func (op *operation) notePatch(to target, cached, patch, answer string) {
	op.noteWrite(to, func(changes *fielddiff.List) {
		if hasSameVersion(cached, answer) {
			return
		}
		isSameKind := gjson.Get(cached, "kind").Str == gjson.Get(answer, "kind").Str // a Scale is not
		compare := func(keys []string) {
			before := fielddiff.Unknown
			if cached != "" && isSameKind {
				before = valueAt(cached, keys)
			}
			changes.Add(keys, before, valueAt(answer, keys))
		}
		if op.Operation == objectpatch.MergePatch {
			eachMergedField(gjson.Parse(patch), nil, compare)
		} else {
			eachPointedField(gjson.Parse(patch), compare)
		}
	})
}

func valueAt(object string, keys []string) string {
	value := gjson.Parse(object)
	for _, key := range keys {
		value = value.Get(gjson.Escape(key))
	}
	return value.Raw
}

// eachMergedField goes no deeper than a label, and leaves the rest to the comparison.
func eachMergedField(patch gjson.Result, keys []string, visit func([]string)) {
	const deepest = 3
	if !patch.IsObject() || len(keys) == deepest {
		visit(keys)
		return
	}
	for key, value := range patch.ForEach {
		name := key.Str
		if len(keys) == 0 && name == "stringData" { // the server moves it
			name = "data"
		}
		eachMergedField(value, append(keys, name), visit)
	}
}

// eachPointedField stops at a list, since a step moves the elements after it.
func eachPointedField(steps gjson.Result, visit func([]string)) {
	isVisited := map[string]bool{}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range steps.Array() {
		pointers := []string{step.Get("path").Str}
		switch step.Get("op").Str {
		case "test":
			continue
		case "move":
			pointers = append(pointers, step.Get("from").Str)
		}
		for _, pointer := range pointers {
			var keys []string
			for _, key := range strings.Split(pointer, "/")[1:] {
				if strings.Trim(key, "-0123456789") == "" {
					break
				}
				keys = append(keys, unescape.Replace(key))
			}
			if field := strings.Join(keys, "/"); !isVisited[field] {
				isVisited[field] = true
				visit(keys)
			}
		}
	}
}
