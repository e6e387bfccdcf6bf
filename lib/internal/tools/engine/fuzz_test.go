package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// Any recording that can be read can be listed, equals itself, and survives being saved.
func FuzzRecording(f *testing.F) {
	f.Add(`[{"binding":"b"}]`)
	f.Add(`{"formatVersion":1,"time":"2026-01-02T03:04:05Z","settings":{"A":"b"},"context":[],"values":{},"outputs":{
		"operations":[{"operation":"Create","object":{"apiVersion":"v1","kind":"Secret","data":{"a":"Yg=="}}},
			{"operation":"Create","object":"kind: Node"},{"operation":"JQPatch","kind":"Node","jqFilter":".","redacted":true}],
		"valuesPatch":[{"op":"add","path":"/a","value":[1]}],"metrics":[{"name":"a","set":1,"labels":{"b":"c"}}],"error":"e"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		recorded, err := ReadRecording(strings.NewReader(text), statefile.Stdin)
		if err != nil {
			return
		}
		Listing(recorded.Outputs, newMasker(), true)
		path := filepath.Join(t.TempDir(), "saved.json")
		if recorded.WriteFile(path) != nil {
			return // such as a time that can be read but not written
		}
		saved, err := ReadRecording(nil, path)
		if err != nil && !strings.Contains(err.Error(), "limit") {
			t.Fatal(err)
		}
		if difference := (Replay{Recorded: recorded}).Difference(t.Context(), saved.Outputs, nil); err == nil && difference != "" {
			t.Fatal(difference)
		}
	})
}

func FuzzStateFile(f *testing.F) {
	f.Add("apiVersion: v1\nkind: Secret\nmetadata: &m {name: a}\nstringData: *m\n---\n[]")
	f.Add(`{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"a"},"spec":{"taints":[{"key":"k"}]}}]}`)
	f.Add(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {versions: [{name: v1}], names: {kind: A}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var sim Simulation
		if sim.Load(Files{State: []string{statefile.Stdin}}, strings.NewReader(text), nil) != nil {
			return
		}
		result := Result{Cluster: sim.Cluster, values: newValues(nil)}
		YAML(result.Masker().Objects(sim.Cluster))
		if diffs := result.Diffs(nil); len(diffs) > 0 {
			t.Fatalf("loading alone changed something: %v", diffs)
		}
	})
}
