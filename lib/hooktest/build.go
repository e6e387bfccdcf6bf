package hooktest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Build builds a Go package, so that several scenarios can share the executable.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return findOne(t, pkg).Path
}

func findOne(t testing.TB, hook string) *program.Hook {
	t.Helper()
	h, err := finder(t).FindOne(t.Context(), hook)
	if err != nil {
		t.Fatal(err)
	}
	statSources(t, h)
	return h
}

func find(t testing.TB, refs ...string) []*program.Hook {
	t.Helper()
	if len(refs) == 0 {
		refs = []string{"."}
	}
	hooks, err := finder(t).FindAll(t.Context(), refs)
	if err != nil {
		t.Fatal(err)
	}
	statSources(t, hooks...)
	return hooks
}

// statted holds the origin of each hook that statSources has seen.
var statted sync.Map

// statSources tells go test which files the hooks are made from. It takes a result from its cache only if the files
// that the test has looked at are unchanged, and it does not know what a build or a script has read.
func statSources(t testing.TB, hooks ...*program.Hook) {
	t.Helper()
	sources, err := program.SourcesOf(t.Context(), slices.DeleteFunc(slices.Clone(hooks), func(h *program.Hook) bool {
		_, seen := statted.LoadOrStore(h.Origin(), true)
		return seen
	}))
	if err != nil {
		t.Fatal(err)
	}
	sources.Fingerprint()
}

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
