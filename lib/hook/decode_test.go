package hook

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

type sharedPart struct {
	Size int64 `json:"size"`
}

type gadget struct {
	Metadata struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		sharedPart
		Address netip.Addr  `json:"address,omitzero"`
		Since   time.Time   `json:"since"`
		Spare   *sharedPart `json:"spare"`
		Parts   []struct {
			Name string `json:"name"`
		} `json:"parts"`
		Ignored string `json:"-"`
		cache   int
	} `json:"spec"`
}

var gadgets = Watch{Name: "gadgets", APIVersion: "example.com/v1", Kind: "Gadget", Fields: FieldsOf[gadget]()}

func TestDecodeReadsTheSameFromAnObjectAndAFilterResult(t *testing.T) {
	const object = `{"metadata":{"name":"a","labels":{"k":"v"}},"spec":{"size":1099511627776,"address":"10.0.0.1","since":"2026-01-02T03:04:05Z",
		"spare":{"size":2},"parts":[{"name":"x","weight":1}],"Ignored":"x","cache":1,"unwatched":1}}`
	filtered := applyJQ(t, newProjection(gadgets).jqFilter(), object)
	for _, unwatched := range []string{"weight", "Ignored", "cache", "unwatched"} {
		lacks(t, filtered, unwatched)
	}
	for _, seen := range []Object{see(t, gadgets, "object", object), see(t, gadgets, "filterResult", filtered)} {
		got, err := Decode[gadget](seen)
		must(t, err)
		spec := got.Spec
		equal(t, fmt.Sprintln(got.Metadata, spec.Size, spec.Address, spec.Since.Year(), *spec.Spare, spec.Parts, spec.cache),
			"{a map[k:v]} 1099511627776 10.0.0.1 2026 {2} [{x}] 0\n")
		equal(t, spec.Ignored, "")
	}
	empty, err := Decode[gadget](see(t, gadgets, "object", `{"metadata":{"name":"a"}}`))
	must(t, err)
	if empty.Spec.Spare != nil || empty.Spec.Parts != nil {
		t.Fatalf("want nil for absent fields, got %#v and %#v", empty.Spec.Spare, empty.Spec.Parts)
	}
}

func TestDecodeNamesTheObjectAndQuotesNoValue(t *testing.T) {
	for spec, want := range map[string]string{
		`{"size":"hunter2"}`:    "size holds a string that does not fit the type int64",
		`{"size":1234.5}`:       "size holds a number that does not fit the type int64",
		`{"address":"hunter2"}`: "a field has a form that its type in hook.gadget refuses",
		`{"since":"hunter2"}`:   "a field has a form that its type in hook.gadget refuses",
	} {
		_, err := Decode[gadget](see(t, gadgets, "object", `{"metadata":{"name":"a"},"spec":`+spec+`}`))
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, "Gadget a: ") || !strings.HasSuffix(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "1234") {
			t.Errorf("%s gives %q", spec, got)
		}
	}
}

func TestStructThatWouldReadAsEmptyFailsTheConfig(t *testing.T) {
	for cause, fields := range map[string]Fields{
		"Size needs a json tag":   FieldsOf[struct{ Size int }](),
		"FieldsOf needs a struct": FieldsOf[map[string]string](),
		"Name needs a json tag": FieldsOf[struct {
			Parts []struct{ Name string } `json:"parts"`
		}](),
	} {
		job := resizeAll
		job.Watches = []Watch{{Name: "w", APIVersion: "v1", Kind: "Widget", Fields: fields}}
		trial{job: job, args: []string{"--config"}}.run(t).failedWith(t, cause)
	}
}

func TestDecodeOfUnwatchedFieldsFailsTheRun(t *testing.T) {
	trial{context: oneWidget, job: widgetJob(func(in *Input, _ *Output) {
		for widget := range in.Snapshot(widgets) {
			_, _ = Decode[gadget](widget)
		}
	})}.run(t).failedWith(t, "is read but not listed in the Fields")
}
