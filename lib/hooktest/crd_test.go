package hooktest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestAStaleCRDFails(t *testing.T) {
	const template = "../internal/tools/scaffold/website"
	path := filepath.Join(t.TempDir(), "crd.yaml")
	check := func() string {
		firstLine, _, _ := strings.Cut(fmt.Sprint(checkCRD(template, "Website", path, false)), "\n")
		return strings.TrimPrefix(firstLine, path)
	}
	tooltest.Equal(t, check(), " must hold the CRD of Website, and nothing else; run go generate")
	tooltest.Equal(t, checkCRD(template, "Website", path, true), "<nil>")
	generated, err := os.ReadFile(path)
	tooltest.Equal(t, err, "<nil>")
	for edited, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(string(generated), "\n", "\r\n") + "---\r\n": "<nil>",
		strings.Replace(string(generated), "minimum: 0", "minimum: 1", 1):          " is out of date; run go generate",
	} {
		tooltest.Equal(t, os.WriteFile(path, []byte(edited), 0o600), "<nil>")
		tooltest.Equal(t, check(), want)
	}
}
