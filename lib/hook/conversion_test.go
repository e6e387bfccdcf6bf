package hook

import (
	"errors"
	"fmt"
	"testing"

	"github.com/flant/shell-operator/pkg/webhook/conversion"
)

func moving(from, to Path) func(Draft) error {
	return func(object Draft) error {
		object.Move(from, to)
		return nil
	}
}

var width = Field("spec", "shape", "width")

// widgetVersions have a chain in which the operator's own search would skip a step.
var widgetVersions = Conversion{Group: "example.com", Kind: "Widget", Steps: []ConversionStep{
	{From: "v1alpha1", To: "v1beta1"}, {From: "v1beta1", To: "v1alpha1"},
	{From: "v1beta1", To: "v1", Convert: moving(size, width)}, {From: "v1", To: "v1beta1", Convert: moving(width, size)},
}}

func converting(c Conversion, from, to, objects string) trial {
	return trial{job: Job{Webhooks: []Webhook{c}}, context: fmt.Sprintf(`[{"binding":"convert.widgets.example.com","type":"Conversion",
		"fromVersion":"example.com/%s","toVersion":"example.com/%s","review":{"request":{"objects":[%s]}}}]`, from, to, objects)}
}

func TestEveryPairOfVersionsIsDeclared(t *testing.T) {
	webhook := loadedConfig(t, Job{Webhooks: []Webhook{widgetVersions}}, nil).KubernetesConversion[0].Webhook
	equal(t, webhook.CrdName, "widgets.example.com")
	chain := conversion.NewChainStorage()
	for _, rule := range webhook.Rules {
		chain.Get(webhook.CrdName).Put(rule)
	}
	equal(t, len(chain.Get(webhook.CrdName).PathsCache), 6)
	equal(t, len(chain.FindConversionChain(webhook.CrdName, conversion.Rule{FromVersion: "example.com/v1alpha1", ToVersion: "example.com/v1"})), 1)
}

func TestAChainKeepsUnknownFieldsLargeIntegersAndOtherVersions(t *testing.T) {
	const other = `{"apiVersion":"example.com/v1beta1","z":1,"spec":{"size":2}}`
	got := converting(widgetVersions, "v1alpha1", "v1",
		other+`,{"apiVersion":"example.com/v1alpha1","spec":{"size":9007199254740993,"unknown":[1.50,18446744073709551615]}}`).run(t).ok(t)
	response, err := conversion.ResponseFromBytes([]byte(got.response))
	must(t, err)
	equal(t, len(response.ConvertedObjects), 2)
	if kept := string(response.ConvertedObjects[0].Raw); !sameJSON(kept, other) {
		t.Errorf("an object of the desired version has become %s", kept)
	}
	equal(t, string(response.ConvertedObjects[1].Raw),
		`{"apiVersion":"example.com/v1","spec":{"shape":{"width":9007199254740993},"unknown":[1.50,18446744073709551615]}}`)
	equal(t, got.metrics, "")
}

func withStep(convert func(Draft) error) Conversion {
	c := widgetVersions
	c.Steps = []ConversionStep{{From: "v1", To: "v2", Convert: convert}, {From: "v2", To: "v1"}}
	return c
}

func TestAFailedConversionExitsWithAnError(t *testing.T) {
	const object = `{"apiVersion":"example.com/v1","metadata":{"name":"a","namespace":"n"},"spec":1}`
	for cause, convert := range map[string]func(Draft) error{
		"cannot convert Widget n/a from v1 to v2: too wide": func(Draft) error { return errors.New("too wide") },
		"spec must be an object":                            moving(Field("apiVersion"), size),
		"must stay as they are":                             moving(Field("metadata", "name"), Field("name")),
	} {
		converting(withStep(convert), "v1", "v2", object).run(t).failedWith(t, cause)
	}
	converting(widgetVersions, "v1", "v7", object).run(t).failedWith(t, "not two of the versions v1, v1alpha1, v1beta1")
	converting(widgetVersions, "v1", "v1beta1", "7").run(t).failedWith(t, "must be an object")
}

func TestBadStepsStopTheConfig(t *testing.T) {
	for cause, steps := range map[string][]ConversionStep{
		"no Steps":                    nil,
		"no steps lead from v2 to v1": {{From: "v1", To: "v2"}},
		"declared twice":              {{From: "v1", To: "v2"}, {From: "v2", To: "v1"}, {From: "v1", To: "v2"}},
		"goes nowhere":                {{From: "v1", To: "v1"}},
		"not a group and a version":   {{From: "example.com/v1", To: "v2"}},
	} {
		c := widgetVersions
		c.Steps = steps
		trial{job: Job{Webhooks: []Webhook{c}}, args: []string{"--config"}}.run(t).failedWith(t, cause)
	}
}

func TestARecordedConversionHoldsNoCredential(t *testing.T) {
	old, next := Field("spec", "password"), Field("spec", "auth")
	try := func(convert func(Draft) error) (outcome, string) {
		c := withStep(convert)
		c.Sensitive = Fields{old, next}
		got, recorded := converting(c, "v1", "v2", `{"apiVersion":"example.com/v1","spec":{"password":"`+password+`"}}`).record(t)
		return got, recorded.Get("outputs.response.convertedObjects.0|@ugly").Raw
	}
	_, converted := try(moving(old, next))
	equal(t, converted, `{"apiVersion":"example.com/v2","spec":{"auth":"redacted-1"}}`)
	_, converted = try(func(object Draft) error {
		object.Change(Set(next, "planted-anew"))
		return nil
	})
	equal(t, converted, `{"redacted":true}`)
	got, _ := try(func(object Draft) error { return errors.New("bad " + object.Get(old).Str) })
	got.failedWith(t, "bad ***")
}
