// Package runfiles makes the files through which an operator and a hook speak in one run, and parses the hook's operations.
// hookset-operator and the tools share it.
package runfiles

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

var names = map[string]string{
	protocol.ContextPath:           "context.json",
	protocol.OperationsPath:        "operations.json",
	protocol.MetricsPath:           "metrics.json",
	protocol.AdmissionPath:         "admission-response.json",
	protocol.ConversionPath:        "conversion-response.json",
	protocol.ValuesPath:            "values.json",
	protocol.ValuesPatchPath:       "values-patch.json",
	protocol.ConfigValuesPath:      "config-values.json",
	protocol.ConfigValuesPatchPath: "config-values-patch.json",
	protocol.NotesPath:             "notes.json",
	protocol.ReplayPath:            "replay.json",
}

// Files has the path of each file of a run, by the variable that gives it to the hook.
type Files map[string]string

// Create writes the files of every run, empty unless given has their content, and the further files in given.
// Each name starts with prefix. After an error, the result has those that may exist.
func Create(dir, prefix string, given map[string][]byte) (Files, error) {
	contents := map[string][]byte{
		protocol.ContextPath: nil, protocol.OperationsPath: nil, protocol.MetricsPath: nil, protocol.AdmissionPath: nil, protocol.ConversionPath: nil,
	}
	maps.Copy(contents, given)
	files := Files{}
	for variable, content := range contents {
		files.Offer(dir, prefix, variable)
		if err := os.WriteFile(files[variable], content, 0o600); err != nil {
			return files, err
		}
	}
	return files, nil
}

// Offer names a file without creating it.
func (f Files) Offer(dir, prefix, variable string) {
	f[variable] = filepath.Join(dir, prefix+names[variable])
}

// Notes returns nil if the run has written none.
func (f Files) Notes() (notes *protocol.Notes) {
	content, _ := f.Read(protocol.NotesPath)
	_ = json.Unmarshal(content, &notes) // only the library writes the file
	return notes
}

// Variables returns NAME=PATH for each file.
func (f Files) Variables() []string {
	variables := []string{protocol.ValidatingPath + "=" + f[protocol.AdmissionPath]}
	for variable, path := range f {
		variables = append(variables, variable+"="+path)
	}
	slices.Sort(variables)
	return variables
}

// Read returns nil for a file that the run was not given. As in the operators, one that the hook has removed is an error.
func (f Files) Read(variable string) ([]byte, error) {
	if f[variable] == "" {
		return nil, nil
	}
	return os.ReadFile(f[variable])
}

// Remove deletes the files.
func (f Files) Remove() {
	for _, path := range f {
		_ = os.Remove(path) // the hook may have done so
	}
}

// RemoveAll deletes the files that killed runs have left in a folder, whose prefixes have started with the given one.
func RemoveAll(dir, prefix string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		for _, name := range names {
			if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), "-"+name) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return err
}
