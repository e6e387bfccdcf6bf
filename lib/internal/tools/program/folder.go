package program

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	operatorfiles "github.com/flant/shell-operator/pkg/utils/file"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

const (
	// maxRootDistance is how far above a script its folder "hooks" is looked for.
	maxRootDistance = 3
	// maxScripts bounds the search of a folder for the files that hooks may source.
	maxScripts = 2000
)

// scriptExtensions are those of files that a hook may source or import.
var scriptExtensions = []string{".sh", ".bash", ".jq", ".py", ".rb", ".js", ".mjs", ".ts", ".pl", ".lua", ".php"}

func isGoPackage(dir string) bool {
	entries, _ := os.ReadDir(dir) // the search for executables reports it
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return filepath.Ext(entry.Name()) == ".go" })
}

// search finds the hooks in a folder with the operator's own code, in the operator's order.
func (f Finder) search(ctx context.Context, folder string) (hooks []*Hook, err error) {
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if root, err = f.runnable(ctx, root); err != nil {
		return nil, err
	}
	paths, err := searchEntries(root)
	if err != nil {
		return nil, err
	}
	mentioned := searchMentions(scriptsUnder(root)...)
	for _, path := range paths {
		h := hookAt(path)
		h.root = root
		h.inFolder = true
		h.mentions = mentioned
		hooks = append(hooks, h)
	}
	return hooks, nil
}

// searchEntries starts below the root, whose own name would otherwise count: the image calls it /hooks.
func searchEntries(root string) (paths []string, _ error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		found, err := operatorfiles.RecursiveGetExecutablePaths(filepath.Join(root, entry.Name()))
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	slices.Sort(paths)
	return paths, nil
}

// file makes a Hook of one executable. Its /hooks is the nearest folder of that name, or else its own.
func (f Finder) file(ctx context.Context, ref string) (*Hook, error) {
	path, err := filepath.Abs(ref)
	if err != nil {
		return nil, err
	}
	original := rootOf(path)
	root, err := f.runnable(ctx, original)
	if err != nil {
		return nil, err
	}
	path = filepath.Join(root, strings.TrimPrefix(path, original))
	if info, err := os.Stat(path); err == nil && info.Mode()&0o111 == 0 {
		return nil, fmt.Errorf("%s is not executable; try chmod +x", ref)
	}
	h := hookAt(path)
	h.root = root
	if !h.usesModule(host.OwnModule) {
		h.mentions = searchMentions(h.scripts()...)
	}
	return h, nil
}

func rootOf(path string) string {
	dir := path
	for range maxRootDistance {
		dir = filepath.Dir(dir)
		if filepath.Base(dir) == "hooks" {
			return dir
		}
	}
	return filepath.Dir(path)
}

// scripts are the program and what it may source. A folder that only happens to hold it is not searched.
func (h *Hook) scripts() []string {
	if h.inFolder || filepath.Base(h.root) == "hooks" {
		return append(scriptsUnder(h.root), h.Path)
	}
	return []string{h.Path}
}

// scriptsUnder leaves out data, such as a log that a hook writes beside itself.
func scriptsUnder(root string) (paths []string) {
	visited := 0
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, walkErr error) error {
		visited++
		if visited > maxScripts {
			return fs.SkipAll
		}
		if walkErr != nil {
			return fs.SkipDir // hooks cannot read it either
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := os.Stat(filepath.Join(root, path))
		isFile := err == nil && info.Mode().IsRegular()
		if isFile && !hidden && (info.Mode()&0o111 != 0 || slices.Contains(scriptExtensions, filepath.Ext(path))) {
			paths = append(paths, filepath.Join(root, path))
		}
		return nil
	})
	return paths
}

// runnable copies a folder out of Go's module cache, which keeps no file executable, and makes each
// file with a #! line executable again. Any other folder is used as it is.
func (f Finder) runnable(ctx context.Context, root string) (string, error) {
	if !strings.Contains(root, "@v") {
		return root, nil
	}
	if cache := host.ModuleCache(ctx); cache == "" || !strings.HasPrefix(root, cache+"/") {
		return root, nil
	}
	parent, err := os.MkdirTemp(f.Dir, "copy")
	if err != nil {
		return "", err
	}
	copied, err := filepath.Abs(filepath.Join(parent, filepath.Base(root)))
	if err != nil {
		return "", err
	}
	// A process that is forked meanwhile would hold a script open, and running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.CopyFS(copied, os.DirFS(root)); err != nil {
		return "", err
	}
	return copied, filepath.WalkDir(copied, restoreExecutable)
}

func restoreExecutable(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil || !bytes.HasPrefix(content, []byte("#!")) {
		return err
	}
	return os.Chmod(path, 0o755)
}
