package hook

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	password = "planted-password"
	token    = "planted-token-in-a-kubeconfig"
)

var (
	secretData = Field("data")
	secrets    = Watch{Name: "secrets", APIVersion: "v1", Kind: "Secret", Fields: Fields{secretData, Field("metadata")}}
)

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var secretContext = `[{"binding":"g","snapshots":{"unwatched":[{"object":"` + password + `"}],"secrets":[{"object":{
	"metadata":{"name":"s","labels":{"echo":"is ` + password + `"},"annotations":{"last-applied":"planted-old-password"}},
	"stringData":{"unwatched":"planted-elsewhere"},
	"data":{"plain":"` + base64Of(password) + `","json":"` + base64Of(`{"pin":987654321,"on":true}`) + `",
		"kubeconfig":"` + base64Of("token: "+token+"\n") + `"}}}]}}]`

// record returns the one recording of a run.
func (tr trial) record(t *testing.T) (outcome, gjson.Result) {
	t.Helper()
	dir := t.TempDir()
	env := map[string]string{"HOOKSET_RECORD_DIR": dir}
	maps.Copy(env, tr.env)
	tr.env = env
	got := tr.run(t)
	files, err := filepath.Glob(filepath.Join(dir, "sample", "*"))
	must(t, err)
	equal(t, len(files), 1)
	info, err := os.Stat(files[0])
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
	content, err := os.ReadFile(files[0])
	must(t, err)
	for _, leak := range []string{"planted", "987654321", base64Of("planted")[:8], base64Of(" planted")[4:8], base64Of("  planted")[4:12]} {
		if strings.Contains(string(content), leak) {
			t.Fatalf("%q has leaked:\n%s", leak, content)
		}
	}
	return got, gjson.ParseBytes(content)
}

func TestRecordingHoldsNoCredentialWhereverItGoes(t *testing.T) {
	secret, configMap := Ref{"v1", "Secret", "n", "s"}, Ref{"v1", "ConfigMap", "n", "c"}
	job := Job{Watches: []Watch{secrets}, Run: func(in *Input, out *Output) error {
		for s := range in.Snapshot(secrets) {
			out.Update(s, Set(Field("data", "copy"), base64Of(password)))
			out.Update(s, Set(Field("data", "new"), base64Of("planted-generated")))
		}
		out.MergePatch(configMap, Document(Set(secretData, []string{"u:" + password + "@host", base64Of("u:" + password), token})), PatchOptions{})
		out.JQPatch(configMap, `.a="`+base64Of(password)+`"`, PatchOptions{})
		out.JQPatch(secret, `.stringData.a="planted-in-jq"`, PatchOptions{})
		out.JSONPatch(secret, []PatchStep{{Op: "add", Path: "/stringData/a", Value: "planted-in-a-step"}}, PatchOptions{})
		out.SetValue(Field("m", "known"), password)
		out.SetValue(Field("m", "derived"), "planted-"+strings.ToUpper(password))
		out.Gauge("g", 1, map[string]string{"label": password})
		return nil
	}}
	got, saved := trial{job: job, context: secretContext, values: `{"m":{"known":"planted-former"},"global":"planted-unread"}`}.record(t)
	got.ok(t)
	equal(t, saved.Get("outputs.operations.#(redacted==true)#.operation").Raw, `["JQPatch","JQPatch","JSONPatch"]`)
	equal(t, saved.Get("outputs.valuesPatch.#(redacted==true)#.path").Raw, `["/m/derived"]`)
	equal(t, saved.Get("values.@keys").Raw, `["m"]`)

	job.Run = func(*Input, *Output) error { return errors.New("cannot use " + password) }
	got, saved = trial{job: job, context: secretContext}.record(t)
	got.failedWith(t, "cannot use ***")
	equal(t, saved.Get("outputs.error").Str, "cannot use ***")

	_, saved = trial{job: job, context: secretContext[:len(secretContext)-1]}.record(t)
	equal(t, saved.Get("context").Raw, "")
	contains(t, saved.Get("outputs.error").Str, "cut off")
}

func TestRecordedInputGivesTheRecordedOutput(t *testing.T) {
	watch := widgets
	watch.Fields = Fields{Field("spec")}
	watch.Sensitive = Fields{Field("spec")}
	watch.Public = Fields{size}
	job := Job{Watches: []Watch{watch}, PublicValues: Fields{Field("m", "size")}, Run: func(in *Input, out *Output) error {
		for widget := range in.Snapshot(watch) {
			out.Update(widget, Set(color, "red"))
			out.SetValue(Field("m", "size"), widget.Get(Field("spec")).Get("size"))
			out.SetValue(Field("m", "same"), widget.Get(Field("spec")).Get("key"))
		}
		return nil
	}}
	context := `[{"binding":"g","snapshots":{"widgets":[{"object":{"metadata":{"name":"a"},"spec":{"size":7,"key":"` + password + `"}}}]}}]`
	_, saved := trial{job: job, context: context, values: `{"m":{"same":"` + password + `"}}`}.record(t)
	replayed := trial{job: job, context: saved.Get("context").Raw, values: saved.Get("values").Raw}.run(t).ok(t)
	equal(t, replayed.operations, saved.Get("outputs.operations.0|@ugly").Raw+"\n")
	equal(t, replayed.valuesPatch, saved.Get("outputs.valuesPatch|@ugly").Raw+"\n")
	equal(t, replayed.valuesPatch, `[{"op":"add","path":"/m/size","value":7}]`+"\n")
}

func TestRecordingsAreBoundedBySize(t *testing.T) {
	dir := t.TempDir()
	env := map[string]string{"HOOKSET_RECORD_DIR": dir, "HOOKSET_RECORD_LIMIT": "320Ki"} // ten small ones
	count := func(pattern string) int {
		files, _ := filepath.Glob(filepath.Join(dir, "*", pattern))
		return len(files)
	}
	counts := func() string {
		return fmt.Sprint(count("*Z-idle.json"), count("*Z-changed.json"), count("0-mine*"), count("*"))
	}
	trial{job: resizeAll, context: oneWidget, env: env}.run(t).ok(t)
	must(t, os.WriteFile(filepath.Join(dir, "sample", "0-mine-idle.json"), nil, 0o600))
	for range 15 {
		trial{job: resizeAll, context: "[" + group() + "]", env: env}.run(t).ok(t)
	}
	equal(t, counts(), "9 1 1 11")

	// The limit is for all hooks together, and idle runs give way.
	must(t, os.Rename(filepath.Join(dir, "sample"), filepath.Join(dir, "other")))
	for range 15 {
		trial{job: resizeAll, context: oneWidget, env: env}.run(t).ok(t)
	}
	equal(t, counts(), "0 10 1 11")

	large := strings.Replace(oneWidget, `"uid":"1"}`, `"uid":"1"},"spec":{"size":"`+strings.Repeat("a", 400<<10)+`"}`, 1)
	contains(t, trial{job: resizeAll, context: large, env: env}.run(t).ok(t).stdout, "larger than the limit")
	equal(t, counts(), "0 10 1 11")
	for _, size := range []string{"100", "lots", "-1Mi", "1Ki", "0.5Gi"} {
		trial{job: resizeAll, context: oneWidget, env: map[string]string{"HOOKSET_RECORD_LIMIT": size}}.run(t).failedWith(t, "bad setting HOOKSET_RECORD_LIMIT")
	}
	for _, size := range []string{"1gi", "64 MB", "500M", "64MiB"} {
		trial{job: resizeAll, context: oneWidget, env: map[string]string{"HOOKSET_RECORD_LIMIT": size}}.run(t).ok(t)
	}
}

func TestFailureToRecordDoesNotFailTheRun(t *testing.T) {
	got := trial{job: resizeAll, context: oneWidget, env: map[string]string{"HOOKSET_RECORD_DIR": os.DevNull}}.run(t).ok(t)
	contains(t, got.stdout, "cannot record")
	equal(t, strings.Count(got.operations, "\n"), 1)
}

func TestNamesStayWholeThoughASecretHoldsAPartOfThem(t *testing.T) {
	finalizers := Field("metadata", "finalizers")
	job := Job{Watches: []Watch{secrets}, Run: func(in *Input, out *Output) error {
		for s := range in.Snapshot(secrets) {
			out.Update(s, Set(finalizers, []string{"example.com/europe"}))
			out.Gauge("europe_secrets", 1, map[string]string{"secret": s.Name()})
		}
		return nil
	}}
	context := `[{"binding":"g","snapshots":{"secrets":[{"object":{"metadata":{"name":"europe-west"},
		"data":{"config":"` + base64Of(`{"cluster":"europe","user":"sample","token":"`+password+`"}`) + `"}}}]}}]`
	_, saved := trial{job: job, context: context}.record(t)
	replayed := trial{job: job, context: saved.Get("context").Raw}.run(t).ok(t)
	equal(t, replayed.operations, saved.Get("outputs.operations.0|@ugly").Raw+"\n")
	equal(t, "["+strings.ReplaceAll(strings.TrimSpace(replayed.metrics), "\n", ",")+"]", saved.Get("outputs.metrics|@ugly").Raw)
}

func TestDescriptionCarriesThePolicy(t *testing.T) {
	custom := widgets
	custom.Sensitive = Fields{Field("spec")}
	custom.Public = Fields{parts}
	nodes := Watch{Name: "nodes", APIVersion: "v1", Kind: "Node"}
	job := Job{Watches: []Watch{custom, secrets, nodes}, PublicValues: Fields{Field("m", "size")}, Run: resizeAll.Run}
	description := gjson.Parse(trial{job: job, args: []string{"--describe"}}.run(t).ok(t).stdout)
	for path, want := range map[string]string{
		"watches.0.sensitive": `[["spec"],["metadata","annotations"]]`,
		"watches.0.public":    `[["spec","parts","name"]]`,
		"watches.1.sensitive": `[["data"],["stringData"],["metadata","annotations"]]`,
		"watches.2.sensitive": ``,
		"publicValues":        `[["m","size"]]`,
	} {
		equal(t, description.Get(path+"|@ugly").Raw, want)
	}
}

func TestPublicPartOfAListKeepsNoOtherPart(t *testing.T) {
	watch := widgets
	watch.Fields = Fields{Field("spec")}
	watch.Sensitive = watch.Fields
	watch.Public = Fields{parts}
	context := `[{"binding":"g","snapshots":{"widgets":[{"object":{"metadata":{"name":"a"},"spec":{"parts":[{"name":"n","key":"` + password + `"}]}}}]}}]`
	_, saved := trial{job: Job{Watches: []Watch{watch}, Run: func(*Input, *Output) error { return nil }}, context: context}.record(t)
	equal(t, saved.Get("context.0.snapshots.widgets.0.filterResult.spec.parts.0.name").Str, "n")
}
