package replay

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/report"
)

// Any recording that can be read can be listed, equals itself, and survives being saved.
func FuzzRecording(f *testing.F) {
	f.Add(`[{"binding":"b"}]`)
	f.Add(`{"formatVersion":1,"time":"2026-01-02T03:04:05Z","settings":{"A":"b"},"context":[],"values":{},"outputs":{
		"operations":[{"operation":"Create","object":{"apiVersion":"v1","kind":"Secret","data":{"a":"Yg=="}}},
			{"operation":"Create","object":"kind: Node"},{"operation":"JQPatch","kind":"Node","jqFilter":".","redacted":true}],
		"valuesPatch":[{"op":"add","path":"/a","value":[1]}],"metrics":[{"name":"a","set":1,"labels":{"b":"c"}}],"error":"e"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		recorded, err := ReadRecording(strings.NewReader(text), kube.Stdin)
		if err != nil {
			return
		}
		m := mask.New()
		m.GuardValues(redact.AllValues, nil)
		if _, err := report.NewPrinter(io.Discard, io.Discard).Replay(recorded, recorded.Outputs, nil, "", m); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "saved.json")
		if recorded.WriteFile(path) != nil {
			return // such as a time that can be read but not written
		}
		saved, err := ReadRecording(nil, path)
		if err != nil && !strings.Contains(err.Error(), "limit") {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		result := newResult(t.Context(), Replay{Hook: &program.Hook{}, Recorded: recorded})
		result.Outputs = saved.Outputs
		if difference, err := result.Difference(t.Context(), nil); err != nil || difference != "" {
			t.Fatal(difference, err)
		}
	})
}
