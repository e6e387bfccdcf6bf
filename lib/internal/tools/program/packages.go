package program

import (
	"context"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

// searchFolder takes the executables that the operator would, and the Go packages under the folder that import
// lib/hook. Any other Go program there is more likely a script's tool than a hook.
func (f Finder) searchFolder(ctx context.Context, folder string) ([]*Hook, error) {
	hooks, err := f.search(ctx, folder)
	if err != nil {
		return nil, err
	}
	for _, pkg := range mainPackages(folder) {
		dir, err := filepath.Abs(pkg.Dir)
		if err != nil {
			return nil, err
		}
		// The operator would run the executable that has been built from it.
		isBuilt := slices.ContainsFunc(hooks, func(h *Hook) bool { return h.inFolder && h.usesModule(host.OwnModule) && h.Name == filepath.Base(dir) })
		if isBuilt || !slices.Contains(pkg.Imports, host.OwnModule+"/lib/hook") {
			continue
		}
		built, err := f.build(ctx, pkg.Dir, ".")
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, built)
	}
	if len(hooks) == 0 {
		return nil, fmt.Errorf("%s holds no Go files and no hook; the operator takes the executable files that are not hidden or under lib", folder)
	}
	return hooks, nil
}

// buildAll takes every main package under a folder, as go build takes DIR/... .
func (f Finder) buildAll(ctx context.Context, folder string) (hooks []*Hook, _ error) {
	for _, pkg := range mainPackages(folder) {
		h, err := f.build(ctx, pkg.Dir, ".")
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, h)
	}
	if len(hooks) == 0 {
		return nil, fmt.Errorf("%s/... matches no main package of Go; for scripts, name the folder alone", folder)
	}
	return hooks, nil
}

// mainPackages passes over the folders that the go command does. It returns a broken package too, for the compiler to explain.
func mainPackages(root string) (found []*build.Package) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // a folder that cannot be read holds no package
		}
		if name := entry.Name(); path != "." && (name == "testdata" || name == "vendor" || strings.IndexAny(name, "._") == 0) {
			return fs.SkipDir
		}
		if pkg, _ := build.ImportDir(filepath.Join(root, path), 0); pkg.IsCommand() {
			found = append(found, pkg)
		}
		return nil
	})
	return found
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
