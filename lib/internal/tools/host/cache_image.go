package host

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// operatorModule is the one that go.mod names.
const operatorModule = "github.com/flant/shell-operator@v1.20.2"

// findBubblewrap returns the path of bwrap, from PATH or the cache. With fetch it gets a missing one.
func findBubblewrap(ctx context.Context, fetch bool) (string, error) {
	if path, err := exec.LookPath("bwrap"); err == nil {
		return path, nil
	}
	missing := errors.New("bwrap is not on PATH; install the package bubblewrap")
	prefix, err := cachePath("bubblewrap")
	if err != nil {
		return "", missing
	}
	if !exists(prefix, completeMark) {
		if !fetch || !isOnPath("micromamba") {
			return "", missing
		}
		if err := installFromConda(ctx, "bubblewrap", prefix, "bubblewrap"); err != nil {
			return "", fmt.Errorf("%w (%w)", missing, err)
		}
	}
	return filepath.Join(prefix, "bin", "bwrap"), nil
}

// ModuleCache returns the folder of Go's downloaded modules, or "" without Go.
func ModuleCache(ctx context.Context) string {
	printed, _ := exec.CommandContext(ctx, "go", "env", "GOMODCACHE").Output()
	return strings.TrimSpace(string(printed))
}

// findModule returns the folder of PATH@VERSION, which is fetched if it is not in Go's cache.
func findModule(ctx context.Context, module, purpose string) (string, error) {
	cache := ModuleCache(ctx)
	if cache == "" {
		return "", errors.New("without Go, the operator's module cannot be fetched")
	}
	if exists(cache, module, "go.mod") {
		return filepath.Join(cache, module), nil
	}
	printed, err := download(ctx, module+" "+purpose, "go", "mod", "download", "-json", module)
	if cause := gjson.Get(printed, "Error").Str; cause != "" {
		err = errors.New(strings.Join(strings.Fields(cause), " "))
	}
	if err != nil {
		return "", fmt.Errorf("the operator's module cannot be fetched: %w", err)
	}
	return gjson.Get(printed, "Dir").Str, nil
}
