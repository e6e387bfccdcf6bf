package hook

import (
	"fmt"
	"testing"
)

func TestTriggeredBy(t *testing.T) {
	for context, want := range map[string]string{
		`[{"binding":"onStartup"}]`:                                           "true false false",
		`[{"binding":"afterDeleteHelm","snapshots":{"widgets":[]}}]`:          "false true false",
		`[{"binding":"onStartup"},{"binding":"widgets","snapshots":{}}]`:      "true false true",
		`[{"binding":"ONSTARTUP","snapshots":{"widgets":[],"onStartup":[]}}]`: "false false false",
	} {
		var got string
		job := widgetJob(func(in *Input, _ *Output) {
			got = fmt.Sprint(in.TriggeredBy("onStartup"), in.TriggeredBy("afterDeleteHelm"), in.TriggeredBy("widgets"))
		})
		trial{job: job, context: context}.run(t).ok(t)
		equal(t, got, want)
	}
}

func TestValue(t *testing.T) {
	dotted := Field("m", "a.b*")
	job := widgetJob(func(in *Input, out *Output) {
		equal(t, in.Value(dotted).Int(), 1)
		equal(t, in.Value(Field("m", "a")).Get("b").Int(), 2)
		for _, absent := range []Path{Field("other"), Field("m", "null"), Field("m", "list", "0"), Field("m", "a.b*", "c")} {
			if got := in.Value(absent); got.Exists() {
				t.Fatalf("want no value at %v, got %s", absent, got.Raw)
			}
		}
		out.SetValue(dotted, "new")
		equal(t, in.Value(dotted).Str, "new")
		out.RemoveValue(dotted)
		if got := in.Value(dotted); got.Exists() {
			t.Fatalf("the removed value is still %s", got.Raw)
		}
	})
	trial{job: job, context: oneWidget, values: `{"m":{"a":{"b":2},"a.b*":1,"null":null,"list":[3]}}`}.run(t).ok(t)

	withoutValues := widgetJob(func(in *Input, _ *Output) {
		if got := in.Value(dotted); got.Exists() {
			t.Fatalf("a run without values has the value %s", got.Raw)
		}
	})
	trial{job: withoutValues, context: oneWidget}.run(t).ok(t)

	withoutKeys := widgetJob(func(in *Input, _ *Output) { in.Value(Field()) })
	trial{job: withoutKeys, context: oneWidget, values: "{}"}.run(t).failedWith(t, "has no keys")
}

func TestValueThatWasReadIsRecorded(t *testing.T) {
	job := widgetJob(func(in *Input, _ *Output) {
		in.Value(Field("m", "size"))
		in.Value(Field("m", "key"))
	})
	job.PublicValues = Fields{Field("m", "size")}
	_, saved := trial{job: job, context: oneWidget, values: `{"m":{"size":7,"key":"` + password + `","unread":1}}`}.record(t)
	equal(t, saved.Get("values|@ugly").Raw, `{"m":{"size":7,"key":"redacted-1"}}`)
}
