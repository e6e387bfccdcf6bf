package process

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

// The files named after a format stand for what users have stored. A new one needs a line in tests/released.sha256.
func TestFilesOfReleasesAreUnedited(t *testing.T) {
	pinned := map[string]string{}
	for line := range strings.Lines(programs.ReadFile(t, programs.Root("tests/released.sha256"))) {
		sum, path, _ := strings.Cut(strings.TrimSpace(line), "  ")
		pinned[path] = sum
	}
	isReleased := regexp.MustCompile(`/testdata/.*format-\d`)
	for _, path := range repositoryFiles(t) {
		if !isReleased.MatchString(path) {
			continue
		}
		if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(programs.ReadFile(t, programs.Root(path))))); sum != pinned[path] {
			t.Errorf("%s has been edited, or is not pinned", path)
		}
		delete(pinned, path)
	}
	for path := range pinned {
		t.Errorf("%s is gone", path)
	}
}
