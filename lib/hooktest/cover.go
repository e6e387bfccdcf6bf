package hooktest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

// finder builds the package under test with counters. Its runs write to GOCOVERDIR, which go test sets,
// and reads at the end. go test takes only the counts of a program that covers the same packages as the test.
func finder(t testing.TB) program.Finder {
	f := program.Finder{Dir: t.TempDir()}
	if dir := os.Getenv("GOCOVERDIR"); dir != "" && testing.CoverMode() != "" {
		f.OwnFlags = []string{"-cover", "-covermode=" + testing.CoverMode(), "-coverpkg=" + coveredPackages(dir)}
	}
	return f
}

// coveredPackages reads the list that go test leaves for -coverpkg. Without that flag there is none.
func coveredPackages(dir string) string {
	list, err := os.ReadFile(filepath.Join(dir, "metafiles.txt"))
	if err != nil {
		return "."
	}
	var paths []string
	for _, path := range gjson.GetBytes(list, "ImportPaths").Array() {
		paths = append(paths, path.Str)
	}
	return strings.Join(paths, ",")
}
