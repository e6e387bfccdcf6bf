package hook

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

func TestCommandLine(t *testing.T) {
	call := func(args ...string) outcome { return trial{job: resizeAll, args: args}.run(t) }
	equal(t, call("--version").ok(t).stdout, "sample "+Version()+"\n")
	for _, want := range []string{"Tends widgets.", "HOOKSET_RESYNC (default: */10 * * * *)", "BINDING_CONTEXT_PATH="} {
		contains(t, call("--help").ok(t).stdout, want)
	}
	var description protocol.Description
	must(t, json.Unmarshal([]byte(call("--describe").ok(t).stdout), &description))
	equal(t, description.Watches[0].Kind+" "+strings.Join(description.Watches[0].Verbs, ","), "Widget list,watch")
	for _, args := range [][]string{{"config"}, {"hook", "list"}, {"--config", "--describe"}, {""}} {
		unknown := call(args...)
		equal(t, unknown.exit, 2)
		equal(t, unknown.stdout, "")
		contains(t, unknown.stderr, "Usage:")
	}
}

func TestByHandOperationsGoToStdoutAndLogsToStderr(t *testing.T) {
	got := trial{job: resizeAll, context: oneWidget, env: map[string]string{protocol.OperationsPath: "", protocol.MetricsPath: ""}}.run(t).ok(t)
	equal(t, got.stdout, trial{job: resizeAll, context: oneWidget}.run(t).operations)
	equal(t, gjson.Get(got.stderr, "msg").Str, "requested a write")
	trial{job: resizeAll, env: map[string]string{protocol.ContextPath: ""}}.run(t).failedWith(t, "BINDING_CONTEXT_PATH is not set")
}

func TestBadSettingFailsConfigAndRun(t *testing.T) {
	for _, setting := range []string{
		"HOOKSET_OPERATOR=helm", "HOOKSET_DRY_RUN=maybe", "HOOKSET_RESYNC=hourly", "HOOKSET_RESYNC=*/0 * * * *", "HOOKSET_RESYNC=61 * * * *",
		"HOOKSET_RETRY=soon", "HOOKSET_RESYNC=TZ=Europe/Berlin 0 3 * * *", "HOOKSET_RETRY=TZ=Local * * * * *",
	} {
		name, value, _ := strings.Cut(setting, "=")
		for _, args := range [][]string{nil, {"--config"}} {
			got := trial{job: resizeAll, context: oneWidget, env: map[string]string{name: value}, args: args}.run(t)
			got.failedWith(t, "bad setting "+name)
			equal(t, got.stdout, "")
		}
	}
}

func TestGoodSettingsLeaveTheHookRunning(t *testing.T) {
	for _, env := range []map[string]string{
		{"HOOKSET_ONLY": "other, Sample"},
		{"HOOKSET_ONLY": "hookset/other,hookset/sample"},
		{"HOOKSET_DISABLE": "sample/other,samples,sample.sh"},
		{"HOOKSET_RESYNC": "TZ=UTC 0 3 * * *"},
		{"HOOKSET_RESYNC": "TZ=Local 0 3 * * *", "KUBERNETES_SERVICE_HOST": "127.0.0.1"},
	} {
		got := trial{job: resizeAll, context: oneWidget, env: env}.run(t).ok(t)
		if got.operations == "" {
			t.Fatalf("with %v the hook asks for nothing: %+v", env, got)
		}
	}
}

func TestDryRunAndDisable(t *testing.T) {
	job := widgetJob(func(in *Input, out *Output) {
		for widget := range in.Snapshot(widgets) {
			out.Update(widget, Set(size, "hunter2"))
		}
		out.SetValue(Field("module", "key"), "hunter2")
	})
	for name, value := range map[string]string{"HOOKSET_DRY_RUN": " True\r", "HOOKSET_DISABLE": "other, Sample", "HOOKSET_ONLY": "other,samples"} {
		got := trial{job: job, context: oneWidget, values: "{}", env: map[string]string{name: value}}.run(t).ok(t)
		equal(t, got.operations+got.valuesPatch, "")
		lacks(t, got.stdout, "hunter2")
		if strings.Contains(got.stdout, "Widget a") != (name == "HOOKSET_DRY_RUN") {
			t.Fatalf("a dry run, and no other, should name the Widget; with %s the log is %q", name, got.stdout)
		}
	}
}

func TestAHookIsDisabledByTheNameInTheOperatorsLog(t *testing.T) {
	for _, list := range []string{"hookset/sample", "/hooks/hookset/sample", "001-module/hooks/sample.hook", "010-renamed", "other sample", "other;sample\r\n"} {
		if got := (trial{job: resizeAll, context: oneWidget, env: map[string]string{"HOOKSET_DISABLE": list}}).run(t).ok(t); got.operations != "" {
			t.Errorf("HOOKSET_DISABLE=%q leaves the hook running", list)
		}
	}
}

func TestFailedRunLeavesNoOutput(t *testing.T) {
	ref := Ref{"v1", "Node", "", "a"}
	for cause, fail := range map[string]func(*Input, *Output){
		"panic at main_test.go":   func(*Input, *Output) { panic("boom") },
		"not listed in Watches":   func(in *Input, _ *Output) { in.Snapshot(Watch{Name: "x"}) },
		"needs an apiVersion":     func(_ *Input, out *Output) { out.Delete(Ref{Name: "a"}) },
		"not empty":               func(_ *Input, out *Output) { out.MergePatch(ref, Document(), PatchOptions{}) },
		"has no steps":            func(_ *Input, out *Output) { out.JSONPatch(ref, nil, PatchOptions{}) },
		"cannot be written":       func(_ *Input, out *Output) { out.Create(func() {}) },
		"would lose data":         func(*Input, *Output) { Set(parts, nil) },
		"not a finite number":     func(_ *Input, out *Output) { out.Gauge("g", math.NaN(), nil) },
		"must be letters, digits": func(_ *Input, out *Output) { out.Gauge("a-b", 1, nil) },
	} {
		job := widgetJob(func(in *Input, out *Output) {
			out.Delete(ref)
			out.SetValue(Field("module", "key"), 1)
			fail(in, out)
		})
		trial{job: job, context: oneWidget, values: "{}"}.run(t).failedWith(t, cause)
	}
	refuse := Job{Run: func(_ *Input, out *Output) error {
		out.Delete(ref)
		return errors.New("two\nlines")
	}}
	trial{job: refuse, context: oneWidget}.run(t).failedWith(t, "two lines")
}

func TestFullDiskLeavesNoOutput(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	job := widgetJob(func(_ *Input, out *Output) {
		out.Delete(Ref{"v1", "Node", "", "a"})
		out.SetValue(Field("module", "key"), 1)
	})
	for _, variable := range []string{protocol.OperationsPath, protocol.ValuesPatchPath, protocol.MetricsPath} {
		trial{job: job, context: oneWidget, values: "{}", env: map[string]string{variable: "/dev/full"}}.run(t).failedWith(t, "no space left")
	}
}

func TestInvalidJobFailsConfig(t *testing.T) {
	for cause, spoil := range map[string]func(*Watch){
		"is taken":          func(w *Watch) { w.Name = "resync" },
		"needs a Name":      func(w *Watch) { w.Kind = "" },
		"not an API":        func(w *Watch) { w.APIVersion = "a/b/c" },
		"select everything": func(w *Watch) { w.Namespaces = []string{""} },
		"label rule":        func(w *Watch) { w.LabelSelector = []LabelRule{{Key: "a", Operator: "In"}} },
		"field rule":        func(w *Watch) { w.FieldSelector = []FieldRule{{Field: "a", Operator: "~"}} },
		"without its group": func(w *Watch) { w.Resource = "*" },
		"has no keys":       func(w *Watch) { w.Fields = Fields{Field()} },
		"must not overlap":  func(w *Watch) { w.Fields = Fields{parts, Field("spec")} },
	} {
		job, watch := resizeAll, widgets
		spoil(&watch)
		job.Watches = []Watch{watch}
		trial{job: job, args: []string{"--config"}}.run(t).failedWith(t, cause)
	}
}
