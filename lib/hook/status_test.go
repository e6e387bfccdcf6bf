package hook

import (
	"testing"
	"time"
)

type endpoint struct {
	Name string `json:"name"`
	Port int    `json:"port,omitempty"`
}

type crateStatus struct {
	Count      int         `json:"count"`
	Phase      string      `json:"phase,omitempty"`
	Since      time.Time   `json:"since,omitzero"`
	Endpoints  []endpoint  `json:"endpoints"`
	Conditions []Condition `json:"conditions"`
	Usage      struct {
		Bytes *int `json:"bytes"`
	} `json:"usage"`
}

func TestSetStatus(t *testing.T) {
	watch := Watch{Name: "crates", APIVersion: "example.com/v1", Kind: "Crate", Fields: FieldsOf[struct {
		Status crateStatus `json:"status"`
	}]()}.WithConditions()
	var status any = crateStatus{}
	s := newStore(t, Job{Watches: []Watch{watch}, Run: func(in *Input, out *Output) error {
		for object := range in.Snapshot(watch) {
			out.SetStatus(object, status)
			out.SetCondition(object, notReady("Filling", ""))
		}
		return nil
	}}, `{kind: Crate, metadata: {name: a}, status: {theirs: 1}}`)
	expect := func(want string) {
		t.Helper()
		equal(t, s.run(), "JQPatch Crate a status")
		equal(t, applyJQ(t, ".status | .conditions |= length", s.objects["Crate a"]), want)
		equal(t, s.run(), "")
	}
	expect(`{"conditions":1,"count":0,"theirs":1}`)

	full := &crateStatus{Count: 2, Phase: "Full", Since: noon, Endpoints: []endpoint{{Name: "a"}, {"b", 80}}}
	full.Usage.Bytes = new(0)
	status = full
	expect(`{"conditions":1,"count":2,"endpoints":[{"name":"a"},{"name":"b","port":80}],"phase":"Full","since":"2030-01-01T12:00:00Z","theirs":1,"usage":{"bytes":0}}`)

	status = crateStatus{Endpoints: []endpoint{}}
	expect(`{"conditions":1,"count":0,"endpoints":[],"theirs":1,"usage":{}}`)

	for wrong, cause := range map[any]string{"Full": "needs a struct", (*crateStatus)(nil): "needs a struct", endpoint{}: `field "status.name" is read but not listed`} {
		status = wrong
		s.try().failedWith(t, cause)
	}
}
