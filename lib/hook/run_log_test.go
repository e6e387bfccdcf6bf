package hook

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// logged returns some fields of each line that has a message.
func logged(got outcome, message, fields string) string {
	return gjson.Get(got.stdout, `..#(msg=="`+message+`")#.`+fields).Raw
}

func TestEachOperationIsLoggedWithItsValues(t *testing.T) {
	other := Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "b", Name: "c"}
	job := widgetJob(func(in *Input, out *Output) {
		for widget := range in.Snapshot(widgets) {
			out.Update(widget, Set(size, 2), Remove(color), Set(Field("spec", "unwatched"), true), RemoveWhere(parts, "name", "wheel"))
		}
		out.MergePatch(other, Document(Remove(Field("data", "a")), Set(Field("data", "b"), strings.Repeat("é", 500))), PatchOptions{})
		out.JSONPatch(other, []PatchStep{{Op: "test", Path: "/data/a", Value: "1"}, {Op: "add", Path: "/data/a", Value: "2"}}, PatchOptions{})
		out.Delete(other)
	})
	context := strings.Replace(oneWidget, `"uid":"1"}`, `"uid":"1","labels":{"example.com/color":"red"}},"spec":{"size":1}`, 1)
	want := `[["Widget a",[{"field":"spec.size","old":1,"new":2},{"field":"metadata.labels.example.com/color","old":"red","new":null},{"field":"spec.unwatched","new":true},` +
		`{"field":"spec.parts[].name","old":"wheel","new":null}]],` +
		`["ConfigMap b/c",[{"field":"data.a","new":null},{"field":"data.b","new":"` + strings.Repeat("é", 100) + `..."}]],` +
		`["ConfigMap b/c",[{"field":"data.a","new":"2"}]],["ConfigMap b/c",[]]]`
	equal(t, logged(trial{job: job, context: context}.run(t).ok(t), protocol.RequestedMessage, "[object,changes]"), want)

	underOurs := map[string]string{protocol.NotesPath: filepath.Join(t.TempDir(), "notes")}
	equal(t, trial{job: job, context: context, env: underOurs}.run(t).ok(t).stdout, "")
	underOurs[protocol.DryRun] = "true"
	equal(t, logged(trial{job: job, context: context, env: underOurs}.run(t).ok(t), "dry run: would apply an operation", "[object,changes]"), want)
}

func TestLoggedWritesHoldNoCredential(t *testing.T) {
	const madeUp = "planted-new-password"
	job := Job{Watches: []Watch{secrets}, Run: func(in *Input, out *Output) error {
		for s := range in.Snapshot(secrets) {
			out.Update(s, Set(Field("data", "pin"), base64Of("12")))
			out.JSONPatch(s.Ref(), []PatchStep{{Op: "add", Path: "/data", Value: map[string]string{"a": "planted"}}}, PatchOptions{})
			out.Waiting(s.Ref(), "it has "+password, time.Time{})
		}
		out.Create(map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]string{"name": "new"}, "stringData": map[string]string{"a": madeUp}})
		out.MergePatch(Ref{APIVersion: "v1", Kind: "ConfigMap", Name: "c"}, Document(Set(Field("data", "url"), "db://u:"+password), Set(Field("data", "b"), base64Of(madeUp))), PatchOptions{})
		return nil
	}}
	context := `[{"binding":"g","snapshots":{"secrets":[{"object":{"metadata":{"name":"a"},"data":{"pin":"` + base64Of("34") + `","key":"` + base64Of(password) + `"}}}]}}]`
	got := trial{job: job, context: context}.run(t).ok(t)
	expectNothingPlanted(t, got)
	contains(t, got.stdout, `{"field":"data.pin","old":"***","new":"***"}`)
	contains(t, got.stdout, `{"field":"data.url","new":"***"},{"field":"data.b","new":"***"}`)
}

func TestProblemsAreLoggedInLinesThatAPipeKeepsWhole(t *testing.T) {
	job := widgetJob(func(_ *Input, out *Output) {
		for i := range 300 {
			out.Waiting(Ref{Kind: "Node", Name: fmt.Sprint("n", i)}, strings.Repeat("x", 1+3*i), time.Unix(0, 0))
		}
	})
	got, listed := trial{job: job, context: oneWidget}.run(t).ok(t), 0
	for line := range strings.Lines(got.stdout) {
		equal(t, len(line) <= 4096, true)
		equal(t, gjson.Get(line, "[count,problems.0.state,problems.0.since]").Raw, `[300,"waiting","1970-01-01T00:00:00Z"]`)
		listed += int(gjson.Get(line, "problems.#").Int())
	}
	equal(t, listed, maxLoggedProblems)
}

func TestDryRunNamesHooks(t *testing.T) {
	isDry := func(value string) bool {
		env := map[string]string{protocol.DryRun: value, protocol.Only: "sample,other"}
		return trial{job: resizeAll, context: oneWidget, env: env}.run(t).ok(t).operations == ""
	}
	for value, want := range map[string]bool{"sample": true, "Other, hookset/sample.hook": true, "010-renamed": true, "other": false, "yes": true, "off": false} {
		equal(t, fmt.Sprint(value, isDry(value)), fmt.Sprint(value, want))
	}
	for _, typo := range []string{"ture", "sample,othre", "..", "/"} {
		env := map[string]string{protocol.DryRun: typo, protocol.Only: "sample,other"}
		trial{job: resizeAll, context: oneWidget, env: env}.run(t).failedWith(t, "bad setting HOOKSET_DRY_RUN")
	}
}
