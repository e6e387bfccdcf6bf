package bench

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

// BenchmarkRecording is what HOOKSET_RECORD_DIR adds to a run of seed-sync beside 20 Secrets of 1 MB
// that no Seed names.
func BenchmarkRecording(b *testing.B) {
	const size = 1_000_000
	source := rand.NewChaCha8([32]byte{})
	random := func(length int) []byte {
		content := make([]byte, length)
		_, _ = source.Read(content) // it cannot fail
		return content
	}
	repeat := func(part func() string) string {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(part())
		}
		return text.String()
	}
	for shape, content := range map[string]func() string{
		"binary": func() string { return string(random(size)) },
		"PEM": func() string {
			return repeat(func() string { return base64.StdEncoding.EncodeToString(random(48)) + "\n" })
		},
		"JSON": func() string {
			return "[" + repeat(func() string { return `{"size":1,"title":"` + hex.EncodeToString(random(12)) + `"},` }) + "0]"
		},
	} {
		b.Run(shape, func(b *testing.B) {
			var secrets []string
			for i := range 20 {
				secrets = append(secrets, fmt.Sprintf(`{"filterResult":{"metadata":{"name":"s%d"},"type":"Opaque","data":{"a":%q}}}`,
					i, base64.StdEncoding.EncodeToString([]byte(content()))))
			}
			context := `[{"binding":"g","snapshots":{"seeds":[],"kubermaticconfigurations":[],"secrets":[` + strings.Join(secrets, ",") + `]}}]`
			compareWithRecording(b, "BINDING_CONTEXT_PATH="+programs.WriteFile(b, filepath.Join(b.TempDir(), "context"), context))
		})
	}
}

func compareWithRecording(b *testing.B, context string) {
	const rounds = 7
	hook, dir := programs.Hook(b, "seed-sync"), b.TempDir()
	figures := map[string][]float64{}
	for range rounds {
		plain := measure(b, []string{context}, hook)
		recorded := measure(b, []string{context, "HOOKSET_RECORD_DIR=" + dir, "HOOKSET_RECORD_LIMIT=1Gi"}, hook)
		for unit, figure := range map[string]float64{
			"plain-CPU-s": plain.cpu.Seconds(), "times-CPU": recorded.cpu.Seconds() / plain.cpu.Seconds(),
			"plain-MB": plain.megabytes, "times-MB": recorded.megabytes / plain.megabytes,
		} {
			figures[unit] = append(figures[unit], figure)
		}
	}
	if saved, _ := filepath.Glob(filepath.Join(dir, "seed-sync", "*.json")); len(saved) != rounds {
		b.Fatalf("%d runs were recorded", len(saved))
	}
	for unit, values := range figures {
		b.ReportMetric(median(values), unit)
	}
}
