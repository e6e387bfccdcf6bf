package report

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/memory"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

func FuzzStateFile(f *testing.F) {
	f.Add("apiVersion: v1\nkind: Secret\nmetadata: &m {name: a}\nstringData: *m\n---\n[]")
	f.Add(`{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"a"},"spec":{"taints":[{"key":"k"}]}}]}`)
	f.Add(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {versions: [{name: v1}], names: {kind: A}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var sim simulate.Simulation
		if _, err := sim.Load(t.Context(), simulate.Files{State: []string{kube.Stdin}}, strings.NewReader(text), nil); err != nil {
			return
		}
		result, err := sim.Run(t.Context(), new(memory.Engine))
		if err != nil {
			t.Fatal(err)
		}
		kube.YAML(printableObjects(result.Cluster, result.Masker()))
		if changed := diffs(result.Outcome, nil); len(changed) > 0 {
			t.Fatalf("loading alone changed something: %v", changed)
		}
	})
}
