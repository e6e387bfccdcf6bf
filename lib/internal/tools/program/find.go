// Package program finds and builds hooks, and runs each as the operator does, within limits.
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

	"github.com/hookset/hookset/lib/internal/tools/cleanup"
	"github.com/hookset/hookset/lib/internal/tools/imageview"
)

// A Program is a hook's executable.
type Program struct {
	// Name is the file's name without its extension, or as much of its path as tells it from the others.
	Name string
	// Path is absolute.
	Path string

	// onLibrary is set if the executable is built on lib/hook.
	onLibrary bool
	// root is the folder that the image would have as /hooks. inFolder is set if the user has named it.
	root     string
	inFolder bool
	mentions imageview.Mentions
	// source is empty unless the program was built.
	source goPackage
}

// A Finder turns what a user calls a hook into a Program.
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

// find takes an executable, a folder of them, a Go package's folder or import path, or a bare name. A name
// is looked for beside the running program, then under hooks/ in the enclosing Go module, then on PATH.
func (f Finder) find(ctx context.Context, ref string) ([]Program, error) {
	var p Program
	info, err := os.Stat(ref)
	switch {
	case f.NamesOnly:
		p, err = f.findByName(ctx, ref)
	case err == nil && info.IsDir() && !isGoPackage(ref):
		return f.search(ctx, ref)
	case err == nil && info.IsDir():
		p, err = f.build(ctx, ref, ".")
	case err == nil && filepath.Ext(ref) == ".go":
		p, err = f.build(ctx, filepath.Dir(ref), ".")
	case err == nil:
		p, err = f.file(ctx, ref)
	case !strings.Contains(ref, "/"):
		p, err = f.findByName(ctx, ref)
	case isImportPath(ref):
		p, err = f.build(ctx, ".", ref)
	}
	return []Program{p}, err
}

// isImportPath looks for a host's name in front.
func isImportPath(ref string) bool {
	host, _, _ := strings.Cut(ref, "/")
	return strings.Index(host, ".") > 0
}

// FindAll finds the hooks that refs stand for, and refuses one that is given twice.
func (f Finder) FindAll(ctx context.Context, refs []string) (programs []Program, _ error) {
	for _, ref := range refs {
		found, err := f.find(ctx, ref)
		if err != nil {
			return nil, err
		}
		programs = append(programs, found...)
	}
	return programs, distinguish(programs)
}

// FindOne refuses a folder with several hooks.
func (f Finder) FindOne(ctx context.Context, ref string) (Program, error) {
	programs, err := f.FindAll(ctx, []string{ref})
	if err != nil {
		return Program{}, err
	}
	if len(programs) > 1 {
		return Program{}, fmt.Errorf("%s holds %d hooks; name one of them", ref, len(programs))
	}
	return programs[0], nil
}

func (f Finder) findByName(ctx context.Context, name string) (Program, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return f.file(ctx, path)
		}
	}
	if module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output(); err == nil {
		dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "hooks", name)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return f.build(ctx, dir, ".")
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return f.file(ctx, path)
	}
	return Program{}, fmt.Errorf("cannot find hook %s beside this program, under hooks/ in this Go module, or on PATH", name)
}

func programAt(path string) Program {
	return Program{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Path: path, onLibrary: callsMain(path)}
}

func (f Finder) build(ctx context.Context, dir, pkg string) (Program, error) {
	out, err := os.MkdirTemp(f.Dir, "build")
	if err == nil {
		out, err = filepath.Abs(out)
	}
	if err != nil {
		return Program{}, err
	}
	// A compiler that a signal has ended leaves its work behind.
	work, removeWork, err := cleanup.TempDir()
	if err != nil {
		return Program{}, err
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
		return Program{}, fmt.Errorf("cannot build %s: %w\n%s", filepath.Join(dir, pkg), err, strings.TrimSpace(string(output)))
	}
	built, err := os.ReadDir(out)
	if err != nil || len(built) != 1 {
		return Program{}, errors.Join(fmt.Errorf("%s must be exactly one main package", filepath.Join(dir, pkg)), err)
	}
	p := programAt(filepath.Join(out, built[0].Name()))
	p.source.name = pkg
	p.source.dir, err = filepath.Abs(dir)
	return p, err
}

func isCurrentFolder(dir string) bool {
	named, namedErr := os.Stat(dir)
	current, currentErr := os.Stat(".")
	return namedErr == nil && currentErr == nil && os.SameFile(named, current)
}
