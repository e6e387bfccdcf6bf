package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// explain runs a hook that gives each of count widgets the message, beside the given Events. It returns the operations.
func explain(t *testing.T, count int, message string, events ...string) (operations []gjson.Result) {
	t.Helper()
	watch := widgets.WithLastingEvents("Stuck", "default")
	job := Job{Watches: []Watch{watch}, Run: func(in *Input, out *Output) error {
		for widget := range in.Snapshot(watch) {
			out.Event(widget, Event{Reason: "Stuck", Message: message})
		}
		return nil
	}}
	var items, stored []string
	for i := range count {
		items = append(items, fmt.Sprintf(`{"object":{"metadata":{"name":"w%d","uid":"u%[1]d"}}}`, i))
	}
	for _, event := range events {
		stored = append(stored, `{"object":`+event+`}`)
	}
	context := `[{"binding":"g","snapshots":{"widgets":[` + strings.Join(items, ",") + `],"widgets-events":[` + strings.Join(stored, ",") + `]}}]`
	got := trial{job: job, context: context, env: map[string]string{protocol.Now: "2026-01-01T12:00:00Z"}}.run(t).ok(t)
	for line := range strings.Lines(got.operations) {
		operations = append(operations, gjson.Parse(line))
	}
	return operations
}

func TestALastingEventIsWrittenOnlyWhenItDiffers(t *testing.T) {
	own := explain(t, 1, "why")[0].Get("object").Raw
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(own) }
	foreign := edited(`"sample-`, `"other-`)
	oldForeign := edited(`"sample-`, `"other-`, "12:00:00", "11:59:00")
	for name, test := range map[string]struct {
		widgets              int
		message, event, want string
	}{
		"it stands":                          {1, "why", own, ""},
		"another reason":                     {1, "now", own, "CreateOrUpdate"},
		"an earlier object of that name":     {1, "why", edited(`"u0"`, `"old"`), "CreateOrUpdate"},
		"the state has ended":                {0, "", own, "DeleteInBackground"},
		"another installation's is recent":   {1, "now", foreign, ""},
		"another installation's is old":      {1, "now", oldForeign, "CreateOrUpdate"},
		"another installation says the same": {1, "why", oldForeign, ""},
		"another installation's object":      {0, "", oldForeign, ""},
	} {
		var got string
		for _, operation := range explain(t, test.widgets, test.message, test.event) {
			got += operation.Get("operation").Str
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLastingEventsAreBounded(t *testing.T) {
	operations := explain(t, 100, "x"+strings.Repeat("é", 1000))
	equal(t, len(operations), 10)
	equal(t, operations[0].Get("object.message").Str, "x"+strings.Repeat("é", 511))
}

func TestLastingEventsOfNamedObjectsNeedNoWiderRights(t *testing.T) {
	watch := widgets
	watch.Namespaces = []string{"ops"}
	watch.Names = []string{"a"}
	job := resizeAll
	job.Watches = []Watch{watch.WithLastingEvents("Stuck")}
	loadedConfig(t, job, nil)
	description := trial{job: job, args: []string{"--describe"}}.run(t).ok(t).stdout
	want := `[["ops"],["` + lastingEventName(Ref{"example.com/v1", "Widget", "ops", "a"}, "Stuck") + `"]]`
	equal(t, gjson.Get(description, "watches.1.[namespaces,names]|@ugly").Raw, want)
	equal(t, gjson.Get(description, "writes.0.[namespaces,names]|@ugly").Raw, want)
}
