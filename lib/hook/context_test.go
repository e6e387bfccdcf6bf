package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

func item(key, name string) string { return fmt.Sprintf(`%q:{"metadata":{"name":%q}}`, key, name) }

func group(names ...string) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = "{" + item("filterResult", name) + "}"
	}
	return `{"binding":"g","type":"Group","snapshots":{"other":[1],"widgets":[` + strings.Join(items, ",") + `]}}`
}

func watchEvent(kind, name string) string {
	return `{"binding":"widgets","type":"Event","watchEvent":"` + kind + `",` + item("object", name) + `}`
}

func TestContextShapes(t *testing.T) {
	synchronization := `{"binding":"widgets","type":"Synchronization","objects":[{` + item("object", "a") + `}]}`
	for name, test := range map[string]struct{ contexts, want string }{
		"group":                 {group("a", "b"), "a b"},
		"empty snapshot":        {group(), ""},
		"newest snapshot wins":  {group("a") + "," + group("b"), "b"},
		"beforeHelm":            {`{"binding":"beforeHelm","snapshots":{"widgets":[{` + item("filterResult", "a") + `}]}}`, "a"},
		"onStartup, then group": {`{"binding":"onStartup"},` + group("a"), "a"},
		"synchronization":       {synchronization, "a"},
		"added":                 {watchEvent("Added", "a"), "a"},
		"deleted":               {watchEvent("Deleted", "a"), ""},
		"deleted, no object":    {`{"binding":"widgets","type":"Event","watchEvent":"Deleted"}`, ""},
		"queued events":         {synchronization + "," + watchEvent("Added", "b") + "," + watchEvent("Modified", "b") + "," + watchEvent("Deleted", "a"), "b"},
		"snapshot after events": {watchEvent("Added", "b") + "," + group("a"), "a"},
		"own snapshot wins":     {`{"binding":"widgets","type":"Event",` + item("object", "x") + `,"snapshots":{"widgets":[]}}`, ""},
		"object wins":           {`{"binding":"g","snapshots":{"widgets":[{` + item("object", "a") + `,` + item("filterResult", "x") + `}]}}`, "a"},
		"null object":           {`{"binding":"g","snapshots":{"widgets":[{"object":null,` + item("filterResult", "a") + `}]}}`, "a"},
		"escaped keys":          {`{"binding":"g","snapshots":{"w\u0069dgets":[{"object":{"met\u0061data":{"name":"\u0061"}}}]}}`, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			var names []string
			trial{context: "[" + test.contexts + "]", job: widgetJob(func(in *Input, _ *Output) {
				for widget := range in.Snapshot(widgets) {
					names = append(names, widget.Name())
				}
			})}.run(t).ok(t)
			equal(t, strings.Join(names, " "), test.want)
		})
	}
}

func TestBadContexts(t *testing.T) {
	inSnapshot := func(items string) string { return `[{"binding":"g","snapshots":{"widgets":` + items + `}}]` }
	for name, test := range map[string]struct{ context, cause string }{
		"empty":            {"", "it is empty"},
		"blank":            {" \r\n", "it is empty"},
		"YAML":             {"- binding: widgets", "not JSON at line 1"},
		"comment":          {"[\n// note\n" + group("a") + "]", "not JSON at line 2"},
		"UTF-16":           {"\xff\xfe[\x00]\x00", "expected UTF-8"},
		"two documents":    {oneWidget + oneWidget, "more text follows"},
		"no array":         {group("a"), "must be an array"},
		"no context":       {"[]", "holds no context"},
		"number":           {"[1]", "must be an object"},
		"no binding":       {`[{"snapshots":{}}]`, `"binding"`},
		"list of snapshot": {`[{"binding":"g","snapshots":[]}]`, `"snapshots" must be an object`},
		"missing snapshot": {`[{"binding":"g","snapshots":{}}]`, `no snapshot of binding "widgets"`},
		"onStartup":        {`[{"binding":"onStartup"}]`, `no snapshot of binding "widgets"`},
		"null snapshot":    {inSnapshot(`null`), "must be an array"},
		"nameless item":    {inSnapshot(`[{"filterResult":{"metadata":{}}}]`), "metadata.name"},
		"foreign filter":   {inSnapshot(`[{"filterResult":"a"}]`), "metadata.name"},
		"too deep":         {inSnapshot(strings.Repeat("[", 1001)), "limit of 1000 levels"},
	} {
		t.Run(name, func(t *testing.T) {
			trial{job: resizeAll, context: test.context}.run(t).failedWith(t, test.cause)
		})
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for length := 1; length < len(oneWidget); length++ {
		trial{job: resizeAll, context: oneWidget[:length]}.run(t).failedWith(t, "cut off")
	}
}

func TestCRLFAndByteOrderMarkMakeNoDifference(t *testing.T) {
	context := "[{\"binding\":\"g\",\"snapshots\":{\"widgets\":[{\"object\":{\"metadata\":{\"name\":\"a\"},\"spec\":{\"size\":{\n\"x\": 1\n}}}}]}}]\n"
	clean := trial{job: resizeAll, context: context, values: "{}"}.run(t).ok(t)
	saved := trial{job: resizeAll, context: "\ufeff" + strings.ReplaceAll(context, "\n", "\r\n"), values: "\ufeff{}\r\n"}.run(t).ok(t)
	equal(t, saved.operations, clean.operations)
	equal(t, strings.Count(clean.operations, "\n"), 1)
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse")
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, maxFileSize+1))
	for _, variable := range []string{protocol.ContextPath, protocol.ValuesPath} {
		trial{job: resizeAll, context: oneWidget, env: map[string]string{variable: path}}.run(t).failedWith(t, "limit of 512 MiB")
	}
}

func TestFieldOfAnotherTypeFailsTheRun(t *testing.T) {
	context := `[{"binding":"g","snapshots":{"widgets":[{"object":{"metadata":{"name":"a"},"spec":{"size":1,"parts":"x"}}}]}}]`
	for cause, read := range map[string]func(Object){
		"spec.size of Widget a must be a string": func(o Object) { o.Text(size) },
		"spec.parts of Widget a must be a list":  func(o Object) { o.List(parts) },
		`"spec.other" is read but not listed`:    func(o Object) { o.Get(Field("spec", "other")) },
	} {
		trial{context: context, job: widgetJob(func(in *Input, _ *Output) {
			for widget := range in.Snapshot(widgets) {
				read(widget)
			}
		})}.run(t).failedWith(t, cause)
	}
}
