package bench

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// BenchmarkSeeds is the first sync of 50 Seeds: 10 hang, and 40 share one real API server.
func BenchmarkSeeds(b *testing.B) {
	remote := testcluster.Start(b)
	seeds.DefineKinds(remote)
	healthy, hanging := remote.Kubeconfig("master", "system:masters"), seeds.Kubeconfig(seeds.Serve(b, seeds.Hang), "")
	var seedItems, secretItems []string
	for i := range 50 {
		kubeconfig := healthy
		if i%5 == 0 {
			kubeconfig = hanging
		}
		seedItems = append(seedItems, fmt.Sprintf(`{"object":{"metadata":{"name":"s%d","finalizers":["kubermatic.k8c.io/cleanup-seed-sync"]},
			"spec":{"kubeconfig":{"name":"s%[1]d"}}}}`, i))
		secretItems = append(secretItems, fmt.Sprintf(`{"object":{"metadata":{"name":"s%d"},"data":{"kubeconfig":%q}}}`,
			i, base64.StdEncoding.EncodeToString([]byte(kubeconfig))))
	}
	context := programs.WriteFile(b, filepath.Join(b.TempDir(), "context"), fmt.Sprintf(`[{"binding":"g","snapshots":{
		"seeds":[%s],"secrets":[%s],"kubermaticconfigurations":[{"object":{"metadata":{"name":"kubermatic"},"spec":{}}}]}}]`,
		strings.Join(seedItems, ","), strings.Join(secretItems, ",")))
	hook := programs.Hook(b, "seed-sync")
	var took cost
	for b.Loop() {
		took = measure(b, []string{"BINDING_CONTEXT_PATH=" + context}, hook)
	}
	if copies := len(remote.List(seeds.Seed(""))); copies != 40 {
		b.Fatalf("%d Seeds were copied, want 40", copies)
	}
	b.ReportMetric(float64(took.time), "ns/op")
	b.ReportMetric(took.time.Seconds()/10, "timeouts")
	b.ReportMetric(took.megabytes, "peak-MB")
}
