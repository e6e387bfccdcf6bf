// Package scaffold writes a new hook, and a Go module around it if there is none.
//
// Each template is a package beside this one, so that it is built, linted and tested like any other.
package scaffold

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
)

// These are the templates.
const (
	Reconciler = "reconciler"
	Operator   = "operator"
	Webhook    = "webhook"
)

// placeholder is the hook's name in a template.
const placeholder = "my-hook"

// longestName is that of a Helm release, which the next commands name after the hook.
const longestName = 53

//go:embed reconciler website webhook all:module
var templates embed.FS

// folders has the folder of each template. The operator is that of the tutorial, for the kind Website.
var folders = map[string]string{Reconciler: "reconciler", Operator: "website", Webhook: "webhook"}

// A Project is what hookctl new is asked for.
type Project struct {
	Name, Template string
	// Module is the path of a new module. Empty means an existing module, or a default path.
	Module string
	Kind   Kind
}

// Write works in the current folder. It returns what it has done, and the commands to run next.
func (p Project) Write() (summary string, _ error) {
	// Go's ./... passes over a folder with one of the last two names.
	if len(validation.IsDNS1035Label(p.Name)) > 0 || len(p.Name) > longestName || p.Name == "testdata" || p.Name == "vendor" {
		return "", fmt.Errorf("the name %q must be at most %d lower-case letters, digits and hyphens, start with a letter, and not be testdata or vendor", p.Name, longestName)
	}
	if err := p.Kind.check(p.Template); err != nil {
		return "", err
	}
	root, err := p.moduleRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "hooks", p.Name)
	if _, err := os.Lstat(dir); err == nil {
		return "", fmt.Errorf("%s exists already; choose another name", dir)
	}
	files, err := p.read(folders[p.Template], dir)
	if err != nil {
		return "", err
	}
	var library library
	if root == "" {
		library = findLibrary()
		if err := p.addModule(files, library); err != nil {
			return "", err
		}
	}
	config, err := install.FindFile(cmp.Or(root, "."))
	if err != nil {
		return "", err
	}
	files[cmp.Or(config, filepath.Join(root, install.FileName))] = p.config(root)
	summary, err = writeMissing(files)
	return summary + library.note() + "\n" + p.commands(root, config != "").text(), err
}

// read returns a folder of templates by the paths that they get under dir.
func (p Project) read(folder, dir string) (map[string]string, error) {
	sources, err := host.ReadTree(templates, folder)
	files := map[string]string{}
	for path, content := range sources {
		files[filepath.Join(dir, path)] = p.rewrite(content)
	}
	return files, err
}

func (p Project) addModule(files map[string]string, library library) error {
	more, err := p.read("module", "")
	if err != nil {
		return err
	}
	more["README.md"] += "\n" + p.commands("", false).markdown()
	more["go.mod"], err = library.goMod(cmp.Or(p.Module, "example.com/"+p.Name))
	maps.Copy(files, more)
	return err
}

func writeMissing(files map[string]string) (summary string, _ error) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		err := writeNew(path, files[path])
		switch {
		case errors.Is(err, fs.ErrExist):
			summary += "Kept your " + path + "\n"
		case err != nil:
			return "", err
		default:
			summary += "Wrote " + path + "\n"
		}
	}
	return summary, nil
}

func writeNew(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("cannot make the folder of %s: %s", path, err.Error()) // never fs.ErrExist, which would read as a kept file
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
