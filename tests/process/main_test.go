// Package process tests the built executables from outside, with no cluster.
package process

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/flant/shell-operator/pkg/filter/jq"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/tests/internal/programs"
)

var must = programs.Must

func TestMain(m *testing.M) { os.Exit(programs.Main(m)) }

// repositoryFiles leaves out what a release has written.
func repositoryFiles(t *testing.T) (files []string) {
	must(t, fs.WalkDir(os.DirFS(programs.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == ".git" || name == "dist"):
			return fs.SkipDir
		case !entry.IsDir():
			files = append(files, name)
		}
		return nil
	}))
	return files
}

// snapshots holds each binding's objects.
type snapshots map[string][]map[string]any

func parseSnapshots(t testing.TB, text string) (parsed snapshots) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

// contexts returns the two forms of a Group context: with full objects, and with the results of
// the hook's own filters.
func (s snapshots) contexts(t testing.TB, binary string, env []string) (full, filtered string) {
	t.Helper()
	objects, results := map[string][]any{}, map[string][]any{}
	for _, binding := range gjson.Get(programs.Exec(t, env, binary, "--config").OK(t), "kubernetes").Array() {
		name := binding.Get("name").Str
		objects[name] = []any{}
		results[name] = []any{}
		for _, object := range s[name] {
			result, err := jq.NewFilter().ApplyFilter(binding.Get("jqFilter").Str, object)
			must(t, err)
			objects[name] = append(objects[name], map[string]any{"object": object})
			results[name] = append(results[name], map[string]json.RawMessage{"filterResult": result})
		}
	}
	group := func(items map[string][]any) string {
		encoded, err := json.Marshal([]map[string]any{{"binding": "g", "type": "Group", "snapshots": items}})
		must(t, err)
		return string(encoded)
	}
	return group(objects), group(results)
}

// decide runs a hook on both forms of a context, and demands one result that the operator accepts.
func decide(t testing.TB, hook string, s snapshots, run programs.Run) programs.Outcome {
	t.Helper()
	binary := programs.Hook(t, hook)
	full, filtered := s.contexts(t, binary, run.Env)
	run.Context = full
	fromObjects := run.Do(t, binary)
	run.Context = filtered
	got := run.Do(t, binary)
	if got.Exit != fromObjects.Exit || got.Operations != fromObjects.Operations || got.ValuesPatch != fromObjects.ValuesPatch {
		t.Fatalf("%s\nfrom filterResult: %+v\nfrom object: %+v", full, got, fromObjects)
	}
	_, err := objectpatch.ParseOperations([]byte(got.Operations))
	must(t, err)
	return got
}

// summary lists operations as "JQPatch a, Delete b".
func summary(operations string) string {
	var parts []string
	for line := range strings.Lines(operations) {
		parts = append(parts, gjson.Get(line, "operation").Str+" "+gjson.Get(line, "name").Str+gjson.Get(line, "object.metadata.name").Str)
	}
	return strings.Join(parts, ", ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got: %v\nwant: %v", got, want)
	}
}
