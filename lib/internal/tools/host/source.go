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
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hookset/hookset/lib/hook"
)

// OwnModule is the path of Hookset's Go module.
const OwnModule = "github.com/hookset/hookset"

// OwnFiles, followed by a path in the repository, is the address of that file.
const OwnFiles = "https://" + OwnModule + "/blob/main/"

// OwnOrigin says what this program was built from: a version of the module, or the folder of a clone. It may be neither.
func OwnOrigin() (version, folder string) {
	info, known := debug.ReadBuildInfo()
	if known {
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
	// The programs of a release have neither a checksum nor paths, but are stamped with its tag.
	if known && info.Main.Path == OwnModule && isTag(hook.Version()) {
		return hook.Version(), ""
	}
	return "", ""
}

// isTag is false for the versions that Go gives to a commit without a tag, and to an edited clone.
func isTag(version string) bool {
	return semver.IsValid(version) && semver.Build(version) == "" && !module.IsPseudoVersion(version)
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
