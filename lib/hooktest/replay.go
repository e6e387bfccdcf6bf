package hooktest

import (
	"cmp"
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/replay"
)

var update = flag.Bool("hooktest.update", false, "store what the hook gives now in the recordings that differ, and write CRDs")

// Replay runs a hook on each .json recording under a folder, as a subtest that fails unless the
// outputs do what the recorded ones do. With -hooktest.update it rewrites them instead, and turns a bare
// binding context into a recording without replacing any credentials in it.
func Replay(t *testing.T, hook, folder string) {
	t.Helper()
	p := findOne(t, hook)
	paths, err := kube.FilesUnder(folder, ".json")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		name, _ := filepath.Rel(folder, path)
		t.Run(name, func(t *testing.T) {
			if err := replayFile(t, p, path, *update); err != nil {
				t.Error(err)
			}
		})
	}
}

func replayFile(t *testing.T, p *program.Hook, path string, update bool) error {
	recorded, err := replay.ReadRecording(nil, path)
	if err != nil {
		return err
	}
	result, err := replay.Replay{Launch: program.Launch{Hermetic: true}, Hook: p, Recorded: recorded, Dir: t.TempDir()}.Run(t.Context())
	if err != nil {
		return err
	}
	// The file is part of the tests, so it holds nothing that their log may not show.
	logWarnings(t, result.Log, unmasked)
	difference, err := result.Difference(t.Context(), nil)
	if err != nil {
		return err
	}
	switch bare := recorded.FormatVersion == 0; {
	case !bare && difference == "":
		return nil
	case len(result.Lacking) > 0:
		return fmt.Errorf("%s: %s", path, difference)
	case update:
		recorded.ExactNumbers = recorded.ExactNumbers || bare // as in this replay
		recorded.Hook = cmp.Or(recorded.Hook, p.Name)
		recorded.Outputs = result.Outputs
		return recorded.WriteFile(path)
	case bare:
		return fmt.Errorf("%s is a bare context with no outputs to expect; run with -hooktest.update", path)
	}
	return fmt.Errorf("%s: the outputs differ; if that is right, run with -hooktest.update\n%s", path, difference)
}
