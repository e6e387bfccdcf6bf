package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

func blocking(job Job) Job {
	job.Blocking = true
	return job
}

func triggeredBy(binding, context string) string {
	return strings.Replace(context, `"binding":"g"`, `"binding":"`+binding+`"`, 1)
}

func TestOnlyABlockingJobAllowsNoFailures(t *testing.T) {
	config := func(job Job, env map[string]string) string {
		printed := trial{job: job, env: env, args: []string{"--config"}}.run(t).ok(t).stdout
		return gjson.Get(printed, "[schedule.#.name,schedule.#.allowFailure,kubernetes.#.allowFailure]|@ugly").Raw
	}
	addon := map[string]string{"HOOKSET_OPERATOR": "addon-operator"}
	withValues := resizeAll
	withValues.Values = Fields{Field("m")}
	withValues.Writes = []Permission{widgets.Permit("update")}

	equal(t, config(blocking(resizeAll), nil), `[["resync"],[],[]]`)
	equal(t, config(resizeAll, nil), `[["resync","retry","report"],[true,true,true],[true]]`)
	equal(t, config(resizeAll, addon), `[["resync","retry"],[true,true],[true]]`)
	equal(t, config(withValues, addon), `[["resync","retry","retry-values"],[true,true,true],[true]]`)
	equal(t, config(resizeAll, map[string]string{"HOOKSET_DRY_RUN": "true"}), `[["resync"],[true],[true]]`)
}

func TestQueueIsNamedAfterTheHook(t *testing.T) {
	queues := func(job Job) string {
		return gjson.Get(trial{job: job, args: []string{"--config"}}.run(t).ok(t).stdout, "[schedule.0.queue,kubernetes.0.queue]").Raw
	}
	equal(t, queues(resizeAll), `["sample","sample"]`)
	equal(t, queues(blocking(resizeAll)), `[]`)
	named := resizeAll
	named.Queue = "shared"
	equal(t, queues(named), `["shared","shared"]`)
}

func TestRunsThatMustNotFailLeaveOperationsToTheNext(t *testing.T) {
	job := widgetJob(func(_ *Input, out *Output) {
		out.Delete(Ref{"v1", "Node", "", "a"})
		out.SetValue(Field("m", "key"), 1)
	})
	for binding, deferred := range map[string]bool{
		"beforeHelm": true, "afterHelm": true, "retry-values": true, "retry": false, "onStartup": false, "afterDeleteHelm": false,
	} {
		run := trial{job: job, context: triggeredBy(binding, oneWidget), values: "{}"}
		got := run.run(t).ok(t)
		if (got.operations == "") != deferred {
			t.Fatalf("%s: want deferred=%v, got the operations %q", binding, deferred, got.operations)
		}
		if got.valuesPatch == "" {
			t.Fatalf("%s patches no values: %+v", binding, got)
		}
		contains(t, got.metrics, `"hookset_pending_operations","value":1`)

		run.job = blocking(job)
		got = run.run(t).ok(t)
		if got.operations == "" {
			t.Fatalf("%s of a blocking job asks for nothing: %+v", binding, got)
		}
		lacks(t, got.metrics, "pending")
	}
}

func TestReportRepeatsTheGaugesOfARunWithOperations(t *testing.T) {
	dir := t.TempDir()
	// As the operator does, each run gets a file of its own, which is removed afterwards.
	gauges := func(context string) string {
		path := filepath.Join(dir, "metrics")
		must(t, os.WriteFile(path, nil, 0o600))
		got := trial{job: resizeAll, context: context, env: map[string]string{protocol.MetricsPath: path}}.run(t).ok(t)
		if (got.operations != "") != (context == oneWidget) {
			t.Fatalf("got the operations %q for %s", got.operations, context)
		}
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, os.Remove(path))
		return string(content)
	}
	const report = `[{"binding":"report","type":"Schedule"}]`
	equal(t, gauges(report), "")
	refused := gauges(oneWidget)
	equal(t, gauges(report), refused)
	gauges("[" + group() + "]")
	equal(t, gauges(report), "")

	gauges(oneWidget)
	halfWritten := strings.Replace(string(frameGauges([]byte(refused))), `"value":1`, `"value":7`, 1)
	must(t, os.WriteFile(filepath.Join(dir, "hookset-sample-gauges"), []byte(halfWritten), 0o600))
	equal(t, gauges(report), "")
}

func TestDryRunIsRecordedWithWhatItWouldChange(t *testing.T) {
	dir := t.TempDir()
	trial{job: resizeAll, context: oneWidget, env: map[string]string{"HOOKSET_RECORD_DIR": dir, "HOOKSET_DRY_RUN": "true"}}.run(t).ok(t)
	files, err := filepath.Glob(filepath.Join(dir, "sample", "*-changed.json"))
	must(t, err)
	equal(t, len(files), 1)
	content, err := os.ReadFile(files[0])
	must(t, err)
	equal(t, gjson.GetBytes(content, "outputs.[operations,withheld.reason,withheld.operations.0.name]").Raw, `["dry run","a"]`)
}

func TestOnlyARealRunUnderAnOperatorHasAScratchDir(t *testing.T) {
	dir := t.TempDir()
	for variable, want := range map[string]string{"UNRELATED": dir, "HOOKSET_DRY_RUN": "", protocol.Sandbox: ""} {
		got := "not run"
		job := widgetJob(func(in *Input, _ *Output) { got = in.ScratchDir() })
		trial{job: job, context: oneWidget, env: map[string]string{protocol.MetricsPath: filepath.Join(dir, "metrics"), variable: "true"}}.run(t).ok(t)
		equal(t, got, want)
	}
}
