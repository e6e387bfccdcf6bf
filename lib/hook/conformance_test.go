package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	sdk "github.com/deckhouse/module-sdk/pkg/utils"
	operatorhook "github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/config"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/hookset/hookset/lib/internal/tooltest"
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
		if (loaded.OnStartup != nil) != (job.OnStartup > 0) {
			t.Fatalf("OnStartup %d is loaded as %v", job.OnStartup, loaded.OnStartup)
		}
		for i, watch := range job.Watches {
			binding := loaded.OnKubernetesEvents[i]
			equal(t, binding.Monitor.JqFilter, newProjection(watch).jqFilter())
			equal(t, len(binding.Monitor.EventTypes), 3)
			equal(t, len(binding.IncludeSnapshotsFrom), len(job.Watches))
			const flags = "full objects: %t, first run: %t, selects labels: %t, fields: %t, names: %t, namespaces: %t"
			m := binding.Monitor
			equal(t, fmt.Sprintf(flags, binding.KeepFullObjectsInMemory, binding.ExecuteHookOnSynchronization,
				m.LabelSelector != nil, m.FieldSelector != nil, m.NameSelector != nil, m.NamespaceSelector != nil),
				fmt.Sprintf(flags, false, !job.SkipSynchronization,
					len(watch.LabelSelector) > 0, len(watch.FieldSelector) > 0, len(watch.Names) > 0, len(watch.Namespaces) > 0))
		}
	})
}

func TestEveryConfigPassesAddonOperator(t *testing.T) {
	ask := tooltest.AskAddonOperator(t)
	script := tooltest.Write(t, "sample.hook", "#!/bin/sh\nexec cat \"$0.json\"\n")
	rapid.Check(t, func(t *rapid.T) {
		job := arbitraryJob.Draw(t, "job")
		printed := trial{job: job, env: map[string]string{"HOOKSET_OPERATOR": "addon-operator"}, args: []string{"--config"}}.run(t).ok(t)
		must(t, os.WriteFile(script+".json", []byte(printed.stdout), 0o600))
		equal(t, ask(tooltest.AddonQuestion{Hook: script}), fmt.Sprint([]int{job.BeforeHelm, job.AfterHelm, job.AfterDeleteHelm}))
	})
}

func TestEveryOperationPassesTheParser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ref := Ref{"v1", "Secret", rapid.SampledFrom([]string{"", "space"}).Draw(t, "namespace"), awkwardText.Draw(t, "name")}
		options := PatchOptions{
			rapid.SampledFrom([]string{"", "status"}).Draw(t, "subresource"), rapid.Bool().Draw(t, "missing"),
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
				equal(t, PatchOptions{spec.Subresource, spec.IgnoreMissingObject}, options)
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

// applyValuesPatch uses the library with which addon-operator applies a patch.
func applyValuesPatch(t *testing.T, values, patch string) string {
	steps, err := sdk.DecodePatch([]byte(cmp.Or(patch, "[]")))
	must(t, err)
	patched, err := steps.Apply([]byte(values))
	must(t, err)
	return encode(gjson.ParseBytes(patched).Value())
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
			if test.before == test.after {
				equal(t, got.valuesPatch, "")
			}
			equal(t, applyValuesPatch(t, test.before, got.valuesPatch), test.after)
		})
	}
	trial{job: widgetJob(set), context: oneWidget, values: `{"module":[]}`}.run(t).failedWith(t, "module is not an object")
	trial{job: widgetJob(set), context: oneWidget, values: `{"module":`}.run(t).failedWith(t, "cut off")
	trial{job: widgetJob(set), context: oneWidget, values: `[]`}.run(t).failedWith(t, "must be a JSON object")
	trial{job: widgetJob(set), context: oneWidget}.run(t).failedWith(t, "only addon-operator has values")
}
