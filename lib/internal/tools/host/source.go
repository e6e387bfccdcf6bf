package host

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
)

// OwnModule is the path of Hookset's Go module.
const OwnModule = "github.com/hookset/hookset"

// OwnOrigin says what this program was built from: a version of the module, or the folder of a clone. It may be neither.
func OwnOrigin() (version, folder string) {
	if info, known := debug.ReadBuildInfo(); known {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == OwnModule && m.Sum != "" && m.Replace == nil {
				return m.Version, ""
			}
		}
	}
	_, source, _, _ := runtime.Caller(0)
	folder = filepath.Join(source, "../../../../..")
	if own, err := os.ReadFile(filepath.Join(folder, "go.mod")); err == nil && filepath.IsAbs(folder) && modfile.ModulePath(own) == OwnModule {
		return "", folder
	}
	return "", ""
}

// OwnSource returns the folder of the module that this program was built from, or else of the one that the current module requires.
func OwnSource(ctx context.Context) (string, error) {
	version, folder := OwnOrigin()
	if version != "" {
		return findModule(ctx, OwnModule+"@"+version, "for the source of its operator")
	}
	if folder == "" {
		printed, _ := exec.CommandContext(ctx, "go", "list", "-mod=readonly", "-m", "-f", "{{.Dir}}", OwnModule).Output()
		folder = strings.TrimSpace(string(printed))
	}
	if folder == "" {
		return "", errors.New("this hookctl does not know its own source; run it in a Go module that requires " + OwnModule + ", after go mod tidy")
	}
	return folder, nil
}
