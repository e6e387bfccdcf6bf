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
)

// A Program is a hook's executable.
type Program struct {
	// Name is the file's name without its extension.
	Name string
	// Path is absolute.
	Path string
}

// A Finder turns what a user calls a hook into a Program.
type Finder struct {
	// Dir receives what has to be built.
	Dir string
	// BuildFlags and BuildEnv are added to go build.
	BuildFlags, BuildEnv []string
	// NamesOnly keeps a file in the current folder from being taken for the hook of that name.
	NamesOnly bool
}

// Find takes an executable, a Go package's folder or import path, or a bare name. A name is looked
// for beside the running program, then under hooks/ in the enclosing Go module, then on PATH.
func (f Finder) Find(ctx context.Context, ref string) (Program, error) {
	info, err := os.Stat(ref)
	switch {
	case f.NamesOnly:
		return f.findByName(ctx, ref)
	case err == nil && info.IsDir():
		return f.build(ctx, ref, ".")
	case err == nil && filepath.Ext(ref) == ".go":
		return f.build(ctx, filepath.Dir(ref), ".")
	case err == nil && info.Mode()&0o111 == 0:
		return Program{}, fmt.Errorf("%s is not executable; try chmod +x", ref)
	case err == nil:
		return programAt(ref)
	case !strings.Contains(ref, "/"):
		return f.findByName(ctx, ref)
	case isImportPath(ref):
		return f.build(ctx, ".", ref)
	}
	return Program{}, err
}

// isImportPath looks for a host's name in front.
func isImportPath(ref string) bool {
	host, _, _ := strings.Cut(ref, "/")
	return strings.Index(host, ".") > 0
}

// FindAll refuses two hooks of one name, which an operator could not tell apart either.
func (f Finder) FindAll(ctx context.Context, refs []string) (programs []Program, err error) {
	seen := map[string]bool{}
	for _, ref := range refs {
		program, err := f.Find(ctx, ref)
		if err != nil {
			return nil, err
		}
		if seen[program.Name] {
			return nil, fmt.Errorf("two hooks are named %s", program.Name)
		}
		seen[program.Name] = true
		programs = append(programs, program)
	}
	return programs, nil
}

func (f Finder) findByName(ctx context.Context, name string) (Program, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return programAt(path)
		}
	}
	if module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output(); err == nil {
		dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "hooks", name)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return f.build(ctx, dir, ".")
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return programAt(path)
	}
	return Program{}, fmt.Errorf("cannot find hook %s beside this program, under hooks/ in this Go module, or on PATH", name)
}

func programAt(path string) (Program, error) {
	path, err := filepath.Abs(path)
	return Program{strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), path}, err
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
	args := slices.Concat([]string{"build", "-o", out + "/"}, f.BuildFlags, []string{pkg})
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "TMPDIR=" + work, "GOTMPDIR=" + work}, f.BuildEnv)
	if output, err := cmd.CombinedOutput(); err != nil {
		return Program{}, fmt.Errorf("cannot build %s: %w\n%s", filepath.Join(dir, pkg), err, strings.TrimSpace(string(output)))
	}
	built, err := os.ReadDir(out)
	if err != nil || len(built) != 1 {
		return Program{}, errors.Join(fmt.Errorf("%s must be exactly one main package", filepath.Join(dir, pkg)), err)
	}
	return programAt(filepath.Join(out, built[0].Name()))
}
