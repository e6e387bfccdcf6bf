package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// needsServers is start for a test whose servers hookctl or hooktest starts.
func needsServers(t *testing.T) {
	t.Helper()
	t.Parallel()
	testcluster.SkipUnlessSetUp(t)
}

// usersHookctl has the whole environment, as a user's has. It checks at the end that hookctl has left nothing.
func usersHookctl(t *testing.T, args ...string) *exec.Cmd {
	tmp, err := os.MkdirTemp("", "tmp") // short enough for a socket, unlike t.TempDir
	programs.Must(t, err)
	t.Cleanup(func() {
		if err := os.Remove(tmp); err != nil {
			t.Errorf("hookctl has left files: %v", err)
		}
		testcluster.Eventually(t, "the end of hookctl's processes", func() bool { return len(processesUnder(tmp)) == 0 })
	})
	cmd := exec.CommandContext(t.Context(), programs.Build(t, "cmd/hookctl"), append(args, "--timeout=2m")...)
	cmd.Env = append(os.Environ(), "TMPDIR="+tmp)
	return cmd
}

// processesUnder returns the /proc folders of the processes that work in dir.
func processesUnder(dir string) (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, dir+"/") {
			found = append(found, filepath.Dir(link))
		}
	}
	return found
}

func runHookctl(t *testing.T, args ...string) programs.Result {
	t.Helper()
	return programs.Finish(t, usersHookctl(t, args...))
}

func bashHook(t *testing.T, bindings, body string) string {
	return programs.WriteFile(t, filepath.Join(t.TempDir(), "hook"),
		"#!/usr/bin/env bash\nif [[ $1 == --config ]]; then echo '{configVersion: v1, "+bindings+"}'; exit; fi\nset -e\n"+body+"\n")
}

func expectEqual(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("\n got: %v\nwant: %s", got, want)
	}
}
