package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
)

// BenchmarkHookctl runs both Node hooks on 5,000 Nodes and CSINodes. Every Node needs both changes.
func BenchmarkHookctl(b *testing.B) {
	const nodes = 5000
	var items []any
	for i := range nodes {
		items = append(items, fleet.Node(i, true), fleet.CSINode(i, fleet.UID(i)))
	}
	asJSON, err := json.MarshalIndent(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, "", "    ")
	must(b, err)
	asYAML, err := yaml.JSONToYAML(asJSON)
	must(b, err)
	for format, state := range map[string][]byte{"json": asJSON, "yaml": asYAML} {
		b.Run(format, func(b *testing.B) {
			command := []string{
				programs.Build(b, "cmd/hookctl"), "run", programs.Hook(b, "set-provider-id"), programs.Hook(b, "remove-csi-taints"),
				"--state", programs.WriteFile(b, filepath.Join(b.TempDir(), "state"), string(state)),
			}
			var took cost
			for b.Loop() {
				took = measure(b, nil, command...)
			}
			if set, removed := strings.Count(took.printed, "+  providerID"), strings.Count(took.printed, "-    key: "+fleet.CSITaint); set != nodes || removed != nodes {
				b.Fatalf("%d IDs were set and %d taints removed", set, removed)
			}
			b.ReportMetric(float64(took.time), "ns/op")
			b.ReportMetric(took.megabytes, "peak-MB")
			b.ReportMetric(float64(len(state))/1e6, "state-MB")
		})
	}
}

// BenchmarkReal compares hookctl run --real on the example cluster with the start-up of the two servers alone.
func BenchmarkReal(b *testing.B) {
	const rounds = 5
	command := []string{programs.Build(b, "cmd/hookctl"), "run", "--real", "--state", programs.Root("cmd/hookctl/demo.yaml")}
	for _, name := range programs.HooksOnByDefault {
		command = append(command, programs.Hook(b, name))
	}
	var servers, runs []float64
	for range rounds {
		b.Run("servers", func(b *testing.B) {
			began := time.Now()
			hooktest.StartServer(b)
			servers = append(servers, time.Since(began).Seconds())
		})
		took := measure(b, []string{"KUBEBUILDER_ASSETS=" + os.Getenv("KUBEBUILDER_ASSETS")}, command...)
		if !strings.Contains(took.printed, "8 changes.") {
			b.Fatal(took.printed)
		}
		runs = append(runs, took.time.Seconds())
	}
	b.Run("median", func(b *testing.B) {
		b.ReportMetric(median(servers), "servers-s")
		b.ReportMetric(median(runs), "run-s")
	})
}
