package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

// A Finder turns what a user calls a hook into a Hook.
type Finder struct {
	// Dir receives what has to be built.
	Dir string
	// BuildFlags and BuildEnv are added to go build.
	BuildFlags, BuildEnv []string
	// OwnFlags are added only for the package in the current folder.
	OwnFlags []string
	// NamesOnly keeps a file in the current folder from being taken for the hook of that name.
	NamesOnly bool
}

// find takes an executable, a folder of hooks, a Go package's folder or import path, DIR/..., or a bare name. A name
// is looked for beside the running program and in the folder hooks there, then under hooks/ in the enclosing Go module, then on PATH.
func (f Finder) find(ctx context.Context, ref string) ([]*Hook, error) {
	var h *Hook
	info, err := os.Stat(ref)
	switch {
	case f.NamesOnly:
		h, err = f.findByName(ctx, ref)
	case err != nil && filepath.Base(ref) == "..." && isFolder(filepath.Dir(ref)):
		return f.buildAll(ctx, filepath.Dir(ref))
	case err == nil && info.IsDir() && !isGoPackage(ref):
		return f.searchFolder(ctx, ref)
	case err == nil && info.IsDir():
		h, err = f.build(ctx, ref, ".")
	case err == nil && filepath.Ext(ref) == ".go":
		h, err = f.build(ctx, filepath.Dir(ref), ".")
	case err == nil:
		h, err = f.file(ctx, ref)
	case !strings.Contains(ref, "/"):
		h, err = f.findByName(ctx, ref)
	case isImportPath(ref):
		h, err = f.build(ctx, ".", ref)
	}
	return []*Hook{h}, err
}

// isImportPath looks for a host's name in front.
func isImportPath(ref string) bool {
	host, _, _ := strings.Cut(ref, "/")
	return strings.Index(host, ".") > 0
}

// FindAll finds the hooks that refs stand for, and refuses one that is given twice.
func (f Finder) FindAll(ctx context.Context, refs []string) (hooks []*Hook, _ error) {
	for _, ref := range refs {
		found, err := f.find(ctx, ref)
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, found...)
	}
	return hooks, distinguish(hooks)
}

// FindOne refuses a folder with several hooks.
func (f Finder) FindOne(ctx context.Context, ref string) (*Hook, error) {
	hooks, err := f.FindAll(ctx, []string{ref})
	if err != nil {
		return nil, err
	}
	if len(hooks) > 1 {
		return nil, fmt.Errorf("%s holds %d hooks; name one of them", ref, len(hooks))
	}
	return hooks[0], nil
}

func (f Finder) findByName(ctx context.Context, name string) (*Hook, error) {
	if self, err := os.Executable(); err == nil {
		// go install leaves the hooks in the first, and a release's archive has them in the second.
		for _, folder := range []string{".", "hooks"} {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), folder, name)); err == nil {
				return f.file(ctx, path)
			}
		}
	}
	if module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output(); err == nil {
		dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "hooks", name)
		if isFolder(dir) {
			return f.build(ctx, dir, ".")
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return f.file(ctx, path)
	}
	return nil, fmt.Errorf("cannot find hook %s beside this program, under hooks/ there or in this Go module, or on PATH", name)
}

func hookAt(path string) *Hook {
	return &Hook{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Path: path, modules: modulesOf(path)}
}

func (f Finder) build(ctx context.Context, dir, pkg string) (*Hook, error) {
	out, err := os.MkdirTemp(f.Dir, "build")
	if err == nil {
		out, err = filepath.Abs(out)
	}
	if err != nil {
		return nil, err
	}
	// A compiler that a signal has ended leaves its work behind.
	work, removeWork, err := host.TempDir()
	if err != nil {
		return nil, err
	}
	defer removeWork()
	args := append([]string{"build", "-o", out + "/"}, f.BuildFlags...)
	if pkg == "." && isCurrentFolder(dir) {
		args = append(args, f.OwnFlags...)
	}
	cmd := exec.CommandContext(ctx, "go", append(args, pkg)...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "TMPDIR=" + work, "GOTMPDIR=" + work}, f.BuildEnv)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot build %s: %w\n%s", filepath.Join(dir, pkg), err, strings.TrimSpace(string(output)))
	}
	built, err := os.ReadDir(out)
	if err != nil || len(built) != 1 {
		return nil, errors.Join(fmt.Errorf("%s must be exactly one main package", filepath.Join(dir, pkg)), err)
	}
	h := hookAt(filepath.Join(out, built[0].Name()))
	h.source.name = pkg
	h.source.dir, err = filepath.Abs(dir)
	return h, err
}

func isCurrentFolder(dir string) bool {
	named, namedErr := os.Stat(dir)
	current, currentErr := os.Stat(".")
	return namedErr == nil && currentErr == nil && os.SameFile(named, current)
}
