package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// These are the paths in the operator's Pod.
const (
	HooksPath     = "/hooks"
	ShellLibPath  = "/shell_lib.sh"
	FrameworkPath = "/frameworks/shell"
	AccountPath   = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// Mounts hold, for each path that a program shall see beside this machine's own files, the path on this machine.
// They use bubblewrap, and confine nothing.
type Mounts map[string]string

// The answers are kept, since a hook runs many times and a download should fail only once.
var (
	bubblewrap        = sync.OnceValues(func() (string, error) { return workingBubblewrap(false) })
	fetchedBubblewrap = sync.OnceValues(func() (string, error) { return workingBubblewrap(true) })
	operatorSource    = sync.OnceValues(func() (string, error) {
		return findModule(context.Background(), operatorModule, "for its shell library")
	})
)

func workingBubblewrap(fetch bool) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("that takes bubblewrap, which runs only on Linux")
	}
	path, err := findBubblewrap(context.Background(), fetch)
	if err != nil {
		return "", err
	}
	if output, err := exec.Command(path, "--dev-bind", "/", "/", "true").CombinedOutput(); err != nil {
		return "", fmt.Errorf("bubblewrap does not work here, as in most containers (%w: %s)", err, strings.Join(strings.Fields(string(output)), " "))
	}
	return path, nil
}

// AddShellLib takes the operator's shell library from a folder, or with "" from the operator's Go module.
func (m Mounts) AddShellLib(folder string) (err error) {
	if folder == "" {
		if folder, err = operatorSource(); err != nil {
			return fmt.Errorf("%w; name a folder with shell_lib.sh in --shell-lib", err)
		}
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	m[ShellLibPath] = filepath.Join(folder, ShellLibPath)
	m[FrameworkPath] = filepath.Join(folder, FrameworkPath)
	return nil
}

// CheckShellLib refuses a folder that AddShellLib could not use.
func CheckShellLib(folder string) error {
	for _, path := range []string{ShellLibPath, FrameworkPath} {
		if _, err := os.Stat(filepath.Join(folder, path)); err != nil {
			return fmt.Errorf("the folder must hold shell_lib.sh and frameworks/shell, as shell-operator's source does: %w", err)
		}
	}
	return nil
}

// Command returns what to put in front of a command line. With fetch it gets bubblewrap if that is missing.
func (m Mounts) Command(fetch bool) ([]string, error) {
	find := bubblewrap
	if fetch {
		find = fetchedBubblewrap
	}
	bwrap, err := find()
	if err != nil {
		return nil, err
	}
	mounts := Mounts{}
	for target, source := range m {
		mounts[throughLinks(target)] = source
	}
	command := mounts.appendRebuilt([]string{bwrap}, "/")
	// A folder comes before what is mounted inside it.
	for _, target := range slices.Sorted(maps.Keys(mounts)) {
		command = append(command, "--bind", mounts[target], target)
	}
	return append(command, "--"), nil
}

// throughLinks resolves the parents of a path that need not exist. /var/run is a link on most systems.
func throughLinks(path string) string {
	parent := filepath.Dir(path)
	if resolved, err := filepath.EvalSymlinks(parent); err == nil {
		return filepath.Join(resolved, filepath.Base(path))
	}
	return filepath.Join(throughLinks(parent), filepath.Base(path))
}

// appendRebuilt binds a folder entry by entry. To bind it whole would make the mount points on this
// machine's own disk.
func (m Mounts) appendRebuilt(command []string, dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read looks empty
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		link, linkErr := os.Readlink(path)
		switch {
		case m[path] != "":
		case m.hasTargetUnder(path):
			command = m.appendRebuilt(command, path)
		case linkErr == nil:
			command = append(command, "--symlink", link, path)
		default:
			command = append(command, "--dev-bind-try", path, path)
		}
	}
	return command
}

func (m Mounts) hasTargetUnder(dir string) bool {
	for target := range m {
		if strings.HasPrefix(target, dir+"/") {
			return true
		}
	}
	return false
}
