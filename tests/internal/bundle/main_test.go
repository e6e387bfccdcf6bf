package main

import (
	"slices"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

// The state is what the release bde78a8 left on an API server.
func TestChildrenOfAReleaseAreStillOwned(t *testing.T) {
	const owner = `{apiVersion: example.com/v1, kind: Bundle, metadata: {name: all, namespace: default}, spec: `
	result := hooktest.Scenario{
		State: []string{"testdata/format-1-children.json"},
		Then: []hooktest.Step{
			{Apply: owner + `{password: made-up-password, children: [{apiVersion: v1, kind: ConfigMap, data: {a: ""}}]}}`},
		},
	}.Run(t)
	if operations := result.After(0).Operations(); len(operations) > 0 {
		t.Errorf("an upgrade writes %v", operations)
	}
	// Only the stored hookset.io/fields says that the other key was the hook's.
	if data := result.Object("ConfigMap default/all").Get("data").Raw; data != `{"a":""}` {
		t.Errorf("the ConfigMap has %s", data)
	}
	for _, kind := range children() {
		child := result.Object(kind.Kind + " default/all")
		if stays := child.Exists() && !child.Get("metadata.deletionTimestamp").Exists(); stays != slices.Contains([]string{"ConfigMap", "Secret"}, kind.Kind) {
			t.Errorf("that the %s stays is %v", kind.Kind, stays)
		}
	}
}
