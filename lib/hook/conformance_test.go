package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	"github.com/flant/addon-operator/pkg/utils"
	operatorhook "github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/config"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestEveryConfigPassesShellOperator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job := arbitraryJob.Draw(t, "job")
		env := map[string]string{"HOOKSET_DISABLE": rapid.SampledFrom([]string{"", "", "", "sample"}).Draw(t, "disabled")}
		var loaded config.HookConfig
		must(t, loaded.LoadAndValidate([]byte(trial{job: job, env: env, args: []string{"--config"}}.run(t).ok(t).stdout)))
		if env["HOOKSET_DISABLE"] != "" {
			equal(t, len(loaded.Bindings()), 0)
			return
		}
		equal(t, len(loaded.Schedules[0].IncludeSnapshotsFrom), len(job.Watches))
		equal(t, loaded.OnStartup != nil, job.OnStartup > 0)
		for i, watch := range job.Watches {
			binding := loaded.OnKubernetesEvents[i]
			equal(t, binding.Monitor.JqFilter, newProjection(watch).jqFilter())
			equal(t, len(binding.Monitor.EventTypes), 3)
			equal(t, len(binding.IncludeSnapshotsFrom), len(job.Watches))
			equal(t, binding.KeepFullObjectsInMemory, false)
			equal(t, binding.ExecuteHookOnSynchronization, !job.SkipSynchronization)
			equal(t, binding.Monitor.LabelSelector != nil, len(watch.LabelSelector) > 0)
			equal(t, binding.Monitor.FieldSelector != nil, len(watch.FieldSelector) > 0)
			equal(t, binding.Monitor.NameSelector != nil, len(watch.Names) > 0)
			equal(t, binding.Monitor.NamespaceSelector != nil, len(watch.Namespaces) > 0)
		}
	})
}

func TestEveryConfigPassesAddonOperator(t *testing.T) {
	dir := t.TempDir()
	script := filepath.Join(dir, "sample.hook")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\nexec cat \"$0.json\"\n"), 0o700))
	rapid.Check(t, func(t *rapid.T) {
		job := arbitraryJob.Draw(t, "job")
		printed := trial{job: job, env: map[string]string{"HOOKSET_OPERATOR": "addon-operator"}, args: []string{"--config"}}.run(t).ok(t)
		must(t, os.WriteFile(script+".json", []byte(printed.stdout), 0o600))
		loaded := kind.NewShellHook("sample", script, "module", false, false, log.NewNop())
		_, err := loaded.GetConfigForModule("embedded")
		must(t, err)
		equal(t, loaded.GetBeforeAll() != nil, job.BeforeHelm > 0)
		equal(t, loaded.GetAfterAll() != nil, job.AfterHelm > 0)
		equal(t, loaded.GetAfterDeleteHelm() != nil, job.AfterDeleteHelm > 0)
	})
}

func TestEveryOperationPassesTheParser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ref := Ref{"v1", "Secret", rapid.SampledFrom([]string{"", "space"}).Draw(t, "namespace"), awkwardText.Draw(t, "name")}
		options := PatchOptions{
			rapid.SampledFrom([]string{"", "status"}).Draw(t, "subresource"), rapid.Bool().Draw(t, "missing"), rapid.Bool().Draw(t, "error"),
		}
		value := arbitraryJSON(2).Draw(t, "value")
		object := Document(Set(Field("apiVersion"), "v1"), Set(Field("kind"), "Secret"), Set(Field("metadata", "name"), ref.Name), Set(size, value))
		got := trial{context: oneWidget, job: widgetJob(func(in *Input, out *Output) {
			out.Create(object)
			out.CreateIfNotExists(object)
			out.CreateOrUpdate(object)
			out.Delete(ref)
			out.DeleteInBackground(ref)
			out.DeleteNonCascading(ref)
			out.MergePatch(ref, Document(Set(size, value), Remove(color)), options)
			out.JSONPatch(ref, []PatchStep{{Op: "remove", Path: "/spec"}, {Op: "add", Path: "/a", Value: value}}, options)
			out.JQPatch(ref, ".", options)
			for widget := range in.Snapshot(widgets) {
				out.Update(widget, Set(size, value))
			}
		})}.run(t).ok(t)
		parsed, err := objectpatch.ParseOperations([]byte(got.operations))
		must(t, err)
		equal(t, len(parsed), 10)
		var names []string
		for line := range strings.Lines(got.operations) {
			var spec objectpatch.OperationSpec
			must(t, json.Unmarshal([]byte(line), &spec))
			names = append(names, string(spec.Operation))
			if spec.Operation == objectpatch.MergePatch {
				equal(t, Ref{spec.ApiVersion, spec.Kind, spec.Namespace, spec.Name}, ref)
				equal(t, PatchOptions{spec.Subresource, spec.IgnoreMissingObject, spec.IgnoreHookError}, options)
			}
		}
		equal(t, fmt.Sprint(names),
			"[Create CreateIfNotExists CreateOrUpdate Delete DeleteInBackground DeleteNonCascading MergePatch JSONPatch JQPatch JQPatch]")
	})
}

func TestGaugesPassTheParser(t *testing.T) {
	got := trial{context: oneWidget, job: widgetJob(func(_ *Input, out *Output) {
		out.Gauge("widgets_total", 1.5, map[string]string{"color": `"red"`})
	})}.run(t).ok(t)
	parsed, err := operatorhook.MetricOperationsFromBytes([]byte(got.metrics), "")
	must(t, err)
	must(t, operatorhook.ValidateOperations(parsed))
	equal(t, fmt.Sprint(parsed[0].Action, " ", parsed[0].Group), "expire sample")
	equal(t, fmt.Sprintf("%s %v %v", parsed[1].Name, *parsed[1].Value, parsed[1].Labels), `widgets_total 1.5 map[color:"red"]`)
}

func TestValuesPatchesApplyInAddonOperator(t *testing.T) {
	path := Field("module", "a/b~.c", "0")
	set := func(_ *Input, out *Output) { out.SetValue(path, map[string]int{"x": 1}) }
	remove := func(_ *Input, out *Output) { out.RemoveValue(path) }
	const full = `{"module":{"a/b~.c":{"0":{"x":1}}}}`
	for name, test := range map[string]struct {
		before, after string
		run           func(*Input, *Output)
	}{
		"parents are added": {`{}`, full, set},
		"a null parent":     {`{"module":{"a/b~.c":null}}`, full, set},
		"replaced whole":    {`{"module":{"a/b~.c":{"0":{"y":2}}}}`, full, set},
		"siblings stay":     {`{"module":{"z":1}}`, `{"module":{"a/b~.c":{"0":{"x":1}},"z":1}}`, set},
		"equal":             {full, full, set},
		"removed":           {full, `{"module":{"a/b~.c":{}}}`, remove},
		"nothing to remove": {`{"module":1}`, `{"module":1}`, remove},
		"sees its own steps": {`{}`, `{"module":{"a/b~.c":{}}}`, func(in *Input, out *Output) {
			set(in, out)
			remove(in, out)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got := trial{job: widgetJob(test.run), context: oneWidget, values: test.before}.run(t).ok(t)
			equal(t, got.valuesPatch == "", test.before == test.after)
			patch, err := utils.ValuesPatchFromBytes([]byte(got.valuesPatch))
			must(t, err)
			must(t, utils.ValidateHookValuesPatch(*patch, "module"))
			after, _, err := utils.ApplyValuesPatch(gjson.Parse(test.before).Value().(map[string]any), *patch, utils.Strict)
			must(t, err)
			equal(t, encode(after), test.after)
		})
	}
	trial{job: widgetJob(set), context: oneWidget, values: `{"module":[]}`}.run(t).failedWith(t, "module is not an object")
	trial{job: widgetJob(set), context: oneWidget, values: `{"module":`}.run(t).failedWith(t, "cut off")
	trial{job: widgetJob(set), context: oneWidget, values: `[]`}.run(t).failedWith(t, "must be a JSON object")
	trial{job: widgetJob(set), context: oneWidget}.run(t).failedWith(t, "only addon-operator has values")
}
