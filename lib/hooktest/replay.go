package hooktest

import (
	"cmp"
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/engine"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

var update = flag.Bool("hooktest.update", false, "store what the hook gives now in the recordings that differ")

// Replay runs a hook on each .json recording under a folder, as a subtest that fails unless the
// outputs do what the recorded ones do. With -hooktest.update it rewrites them instead, and turns a bare
// binding context into a recording without replacing any credentials in it.
func Replay(t *testing.T, hook, folder string) {
	t.Helper()
	program := find(t, hook)[0]
	paths, err := statefile.Under(folder, ".json")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		name, _ := filepath.Rel(folder, path)
		t.Run(name, func(t *testing.T) {
			if err := replay(t, program, path, *update); err != nil {
				t.Error(err)
			}
		})
	}
}

func replay(t *testing.T, program engine.Program, path string, update bool) error {
	recorded, err := engine.ReadRecording(nil, path)
	if err != nil {
		return err
	}
	r := engine.Replay{Launch: engine.Launch{Hermetic: true}, Hook: program, Recorded: recorded, Dir: t.TempDir()}
	replayed, err := r.Run(t.Context())
	if err != nil {
		return err
	}
	difference := r.Difference(t.Context(), replayed.Outputs, nil)
	switch bare := recorded.FormatVersion == 0; {
	case !bare && difference == "":
		return nil
	case update:
		recorded.Hook, recorded.Outputs = cmp.Or(recorded.Hook, program.Name), replayed.Outputs
		return recorded.WriteFile(path)
	case bare:
		return fmt.Errorf("%s is a bare context with no outputs to expect; run with -hooktest.update", path)
	}
	return fmt.Errorf("%s: the outputs differ; if that is right, run with -hooktest.update\n%s", path, difference)
}
