package hook

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

var (
	color = Field("metadata", "labels", "example.com/color")
	size  = Field("spec", "size")
	parts = Field("spec", "parts").Each("name")

	widgets = Watch{Name: "widgets", APIVersion: "example.com/v1", Kind: "Widget", Fields: Fields{color, size, parts}}
)

const oneWidget = `[{"binding":"g","type":"Group","snapshots":{"widgets":[{"filterResult":{"metadata":{"name":"a","uid":"1"}}}]}}]`

// tester is what testing.T, testing.F and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A trial runs a hook in this process, with real files.
type trial struct {
	job     Job
	context string
	values  string // not empty: a run under addon-operator
	env     map[string]string
	args    []string
	// settings are the hook's own.
	settings []Setting
	// dir stands for the operator's temporary folder. Empty means a new one.
	dir string
}

type outcome struct {
	exit                             int
	stdout, stderr                   string
	operations, valuesPatch, metrics string
	response                         string
}

func widgetJob(run func(*Input, *Output)) Job {
	return Job{Watches: []Watch{widgets}, Run: func(in *Input, out *Output) error {
		run(in, out)
		return nil
	}}
}

// resizeAll asks for one change to every widget.
var resizeAll = widgetJob(func(in *Input, out *Output) {
	for widget := range in.Snapshot(widgets) {
		out.Update(widget, Set(size, 2))
	}
})

func (tr trial) run(t tester) outcome {
	t.Helper()
	dir := tr.dir
	if dir == "" {
		var err error
		dir, err = os.MkdirTemp("", "hook")
		must(t, err)
		defer func() { _ = os.RemoveAll(dir) }()
	}
	files := map[string]string{protocol.ContextPath: tr.context, protocol.OperationsPath: "", protocol.MetricsPath: "", protocol.AdmissionPath: "", protocol.ConversionPath: ""}
	if tr.values != "" {
		files[protocol.ValuesPath] = tr.values
		files[protocol.ValuesPatchPath] = ""
	}
	for variable, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, variable), []byte(content), 0o600))
	}
	getenv := func(variable string) string {
		if value, set := tr.env[variable]; set {
			return value
		}
		if _, isFile := files[variable]; isFile {
			return filepath.Join(dir, variable)
		}
		return ""
	}
	read := func(variable string) string {
		content, _ := os.ReadFile(filepath.Join(dir, variable))
		return string(content)
	}
	var stdout, stderr bytes.Buffer
	h := Hook{Name: "sample", Summary: "Tends widgets.", Settings: tr.settings, Setup: func(Settings) (Job, error) { return tr.job, nil }}
	exit := (&process{h, "/hooks/010-renamed", getenv, &stdout, &stderr}).main(tr.args)
	return outcome{
		exit, stdout.String(), stderr.String(), read(protocol.OperationsPath), read(protocol.ValuesPatchPath), read(protocol.MetricsPath),
		read(protocol.AdmissionPath) + read(protocol.ConversionPath),
	}
}

func (o outcome) ok(t tester) outcome {
	t.Helper()
	if o.exit != 0 {
		t.Fatalf("exit %d: %s", o.exit, o.stderr)
	}
	return o
}

// failedWith checks the whole contract of a failure.
func (o outcome) failedWith(t tester, cause string) {
	t.Helper()
	if o.exit != 1 || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, cause) {
		t.Fatalf("want exit 1 and one line with %q, got exit %d and %q", cause, o.exit, o.stderr)
	}
	if left := o.operations + o.valuesPatch + o.metrics + o.response; left != "" {
		t.Fatalf("a failed run left output: %s", left)
	}
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T comparable](t tester, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got: %v\nwant: %v", got, want)
	}
}

func contains(t tester, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is missing in:\n%s", part, text)
	}
}

func lacks(t tester, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("%q should not be in:\n%s", part, text)
	}
}

func guardedJQ(seen Object, changes []Change) []byte {
	return []byte(gjson.ParseBytes((&operation{seen: seen, changes: changes}).appendGuardedJQ(nil)).Str)
}
