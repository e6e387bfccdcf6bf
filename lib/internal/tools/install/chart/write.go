package chart

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"
	// checksumsFile is how a later call knows the files that nobody has edited.
	checksumsFile = ".hookctl-checksums"
)

// Write makes the chart in dir, and replaces or removes the files of an earlier call. It keeps an edited
// Chart.yaml or values.yaml, and returns their names. Any other edited or foreign file in its way is an
// error, and nothing is written: keeping that file could leave a hook without its RBAC.
func (c Chart) Write(dir string) (kept []string, _ error) {
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	earlier, err := readChecksums(dir)
	if err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(earlier)))))
	for _, name := range names {
		existing, err := os.ReadFile(filepath.Join(dir, name))
		switch sum := checksum(string(existing)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case sum == earlier[name] || sum == checksum(files[name]):
		case earlier[name] != "" && (name == chartFile || name == valuesFile):
			kept = append(kept, name)
		default:
			return nil, fmt.Errorf("%s is not as hookctl chart has written it, so nothing is written; move it away, or choose another --out", filepath.Join(dir, name))
		}
	}
	var checksums strings.Builder
	for _, name := range names {
		content, stays := files[name]
		if stays {
			checksums.WriteString(checksum(content) + "  " + name + "\n")
		}
		switch path := filepath.Join(dir, name); {
		case slices.Contains(kept, name):
		case stays:
			err = host.WriteFile(path, []byte(content), 0o644)
		default:
			err = os.RemoveAll(path) // it is a file, or missing
		}
		if err != nil {
			return nil, err
		}
	}
	return kept, os.WriteFile(filepath.Join(dir, checksumsFile), []byte(checksums.String()), 0o644)
}

func readChecksums(dir string) (map[string]string, error) {
	text, err := os.ReadFile(filepath.Join(dir, checksumsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	checksums := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if sum, name, found := strings.Cut(strings.TrimSpace(line), "  "); found && filepath.IsLocal(name) {
			checksums[name] = sum
		}
	}
	return checksums, nil
}

// checksum is the same for a checkout with CRLF.
func checksum(content string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(content, "\r\n", "\n"))))
}
