package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

const (
	libraryPath = host.OwnModule
	// goVersion and toolchain are those of the library's go.mod. A test holds them together.
	goVersion = "1.26.8"
	toolchain = "go1.26.10"
)

// moduleRoot returns the folder of the module that gets the hook, or "" if a new one is to begin here.
func (p Project) moduleRoot() (string, error) {
	if own, err := os.ReadFile("go.mod"); err == nil {
		if path := modfile.ModulePath(own); p.Module != "" && p.Module != path {
			return "", fmt.Errorf("this folder is the module %s already; leave out --module", path)
		}
		return ".", nil
	}
	entries, err := os.ReadDir(".")
	if err != nil {
		return "", err
	}
	isEmpty := !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") })
	if isEmpty || p.Module != "" {
		return "", nil
	}
	here, err := os.Getwd()
	for up := ".."; err == nil && here != filepath.Dir(here); up = filepath.Join(up, "..") {
		here = filepath.Dir(here)
		if _, err := os.Stat(filepath.Join(here, "go.mod")); err == nil {
			return up, nil
		}
	}
	return "", err
}

// A library is the one that this program was built with, so that the template fits it. The zero value
// leaves the choice to go mod tidy.
type library struct {
	// version is set for a release, and folder for a clone.
	version, folder string
}

func findLibrary() library {
	version, folder := host.OwnOrigin()
	return library{version, folder}
}

func (l library) goMod(path string) (string, error) {
	if err := module.CheckImportPath(path); err != nil {
		return "", fmt.Errorf("--module: %w", err)
	}
	var file modfile.File
	err := errors.Join(file.AddModuleStmt(path), file.AddGoStmt(goVersion), file.AddToolchainStmt(toolchain))
	switch {
	case l.version != "":
		err = errors.Join(err, file.AddRequire(libraryPath, l.version))
	case l.folder != "":
		err = errors.Join(err, file.AddRequire(libraryPath, "v0.0.0"), file.AddReplace(libraryPath, "", l.folder, ""))
	}
	return string(modfile.Format(file.Syntax)), err
}

func (l library) note() string {
	if l.folder == "" {
		return ""
	}
	return "This hookctl was built from a clone, so go.mod takes the library from " + l.folder + ".\n"
}
