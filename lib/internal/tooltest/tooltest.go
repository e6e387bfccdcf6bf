// Package tooltest has the helpers that the tests of the tools share.
package tooltest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Write puts an executable file into a folder of its own, and returns its path.
func Write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	// A process that is forked meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// Script writes a hook with some bindings, given as the members of a YAML object.
func Script(t testing.TB, name, bindings, body string) string {
	t.Helper()
	return Write(t, name, "#!/bin/sh\nif [ $# = 1 ]; then echo '{configVersion: v1, "+bindings+"}'; exit; fi\n"+body+"\n")
}

// Asks is the body of a Script that asks for operations, each given as YAML.
func Asks(operations ...string) string {
	return "cat >$KUBERNETES_PATCH_PATH <<'END'\n" + strings.Join(operations, "\n---\n") + "\nEND"
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares a value as it is printed.
func Equal[T any](t testing.TB, got T, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("\n got: %v\nwant: %s", got, want)
	}
}

// Contains looks for each text in a value as it is printed.
func Contains[T any](t testing.TB, got T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("%q is missing in:\n%v", text, got)
		}
	}
}
