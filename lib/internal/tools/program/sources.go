package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A goPackage is what go build was given.
type goPackage struct{ dir, name string }

// Sources are the files that programs are made from.
type Sources struct {
	scripts []*Hook
	// folders hold Go packages, and files are what those embed or require.
	folders, files []string
}

// sourceTemplate prints a line for each source of a package that is not in the module cache.
const sourceTemplate = `{{if and .Module (or .Module.Main .Module.Replace)}}folder {{.Dir}}
file {{.Module.GoMod}}
{{range .EmbedFiles}}file {{$.Dir}}/{{.}}
{{end}}{{end}}`

// SourcesOf follows the imports of the programs that were built.
func SourcesOf(ctx context.Context, hooks []*Hook) (sources Sources, _ error) {
	for _, h := range hooks {
		if h.source.name == "" {
			sources.scripts = append(sources.scripts, h)
			continue
		}
		cmd := exec.CommandContext(ctx, "go", "list", "-e", "-deps", "-f", sourceTemplate, h.source.name)
		cmd.Dir = h.source.dir
		listed, err := cmd.Output()
		if err != nil {
			return Sources{}, fmt.Errorf("cannot list the sources of %s: %w", h.Name, err)
		}
		for line := range strings.Lines(string(listed)) {
			switch kind, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); kind {
			case "folder":
				sources.folders = append(sources.folders, path)
			case "file":
				sources.files = append(sources.files, path)
			}
		}
	}
	return sources, nil
}

// Fingerprint changes when a source is edited, added or removed.
func (s Sources) Fingerprint() string {
	paths := slices.Clone(s.files)
	searched := map[string]bool{}
	for _, h := range s.scripts {
		paths = append(paths, h.Path)
		if !searched[h.root] {
			paths = append(paths, h.scripts()...)
		}
		searched[h.root] = true
	}
	for _, folder := range s.folders {
		entries, _ := os.ReadDir(folder) // a folder that is gone has no files
		for _, entry := range entries {
			name := entry.Name()
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, ".") {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	slices.Sort(paths)
	var fingerprint strings.Builder
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&fingerprint, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return fingerprint.String()
}
