package install

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ettle/strcase"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/safeyaml"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// generatedMark is how a later run knows the launchers that it may remove.
const generatedMark = "# Written by hookctl module."

// A Module is an addon-operator module of hooks.
type Module struct {
	Name  string
	Hooks []*program.Hook
	// Executables has the path of each hook's binary for the image.
	Executables []string
	Settings    map[string]string
}

// Load fills in the Hooks and the Settings.
func (m *Module) Load(ctx context.Context, launch program.Launch, hooks []*program.Hook, note func(string)) (err error) {
	credentials := Credentials{Advice: "give it to addon-operator's own Deployment", Note: note}
	if launch, err = credentials.Describe(ctx, launch, hooks, describeAll); err != nil {
		return err
	}
	m.Hooks = hooks
	m.Settings, err = settingsOf(launch, hooks, note)
	return err
}

// describeAll refuses a script.
func describeAll(ctx context.Context, launch program.Launch, hooks []*program.Hook) (program.Launch, error) {
	err := launch.Describe(ctx, hooks...)
	for _, h := range hooks {
		err = cmp.Or(err, h.CheckDescribed())
	}
	return launch, err
}

// DefaultName is shippedName for shipped hooks.
// Any other module is named after the values that it sets, since it may set no others, or after its first hook of its own.
func (m Module) DefaultName(shippedName string, shipped []string) string {
	first := slices.IndexFunc(m.Hooks, func(h *program.Hook) bool { return !slices.Contains(shipped, h.Description.Name) })
	if first < 0 {
		return shippedName
	}
	for _, h := range m.Hooks {
		if len(h.Description.Values) > 0 {
			return strcase.ToKebab(h.Description.Values[0][0])
		}
	}
	return m.Hooks[first].Description.Name
}

// Write makes the module in dir, and replaces the hooks that an earlier call wrote. People edit the
// other files, so it keeps any that exists, and returns those that differ from what it would write.
func (m Module) Write(dir string) (kept []string, err error) {
	files, err := m.chartFiles()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		existing, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			err = host.WriteFile(filepath.Join(dir, name), files[name], 0o644)
		} else if !bytes.Equal(existing, files[name]) {
			kept = append(kept, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return kept, m.writeHooks(filepath.Join(dir, "hooks"))
}

// Switch is the line that enables the module. addon-operator reads it from the values.yaml beside
// the modules or from its ConfigMap, and never from the module's own folder.
func (m Module) Switch() string { return m.switchKey() + ": true" }

func (m Module) switchKey() string { return strcase.ToCamel(m.Name) + program.EnabledSuffix }

// Enable writes the Switch into a modules folder that has no values.yaml yet, and reports whether
// that file now has it.
func (m Module) Enable(modulesDir string) (bool, error) {
	path := filepath.Join(modulesDir, "values.yaml")
	existing, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, host.WriteFile(path, []byte(m.Switch()+"\n"), 0o644)
	}
	if err != nil {
		return false, err
	}
	// Like addon-operator, this reads only the first document.
	var values map[string]any
	root, err := safeyaml.NewStream(existing).Next()
	if err == nil {
		err = safeyaml.Censor(root.Decode(&values))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return false, fmt.Errorf("addon-operator cannot read %s: %w", path, err)
	}
	return values[m.switchKey()] == true, nil
}

func (m Module) chartFiles() (map[string][]byte, error) {
	if len(validation.IsDNS1035Label(m.Name)) > 0 {
		return nil, fmt.Errorf("the module's name %q must be lower-case letters, digits and hyphens", m.Name)
	}
	key := strcase.ToCamel(m.Name)
	values := &valuesSchema{Type: "object", Extend: map[string]string{"schema": "config-values.yaml"}}
	for _, h := range m.Hooks {
		for _, path := range h.Description.Values {
			if path[0] != key {
				return nil, fmt.Errorf("%s sets %s, but the module %s may change only %s", h.Description.Name, strings.Join(path, "."), m.Name, key)
			}
			values.allow(path[1:])
		}
	}
	valuesSchema, err := yaml.Marshal(values)
	return map[string][]byte{
		"Chart.yaml":                 fmt.Appendf(nil, "apiVersion: v2\nname: %q\nversion: 0.1.0\n", m.Name),
		".helmignore":                []byte("# With the hooks in it, the release would be too large to store.\nhooks\nopenapi\n"),
		"openapi/config-values.yaml": []byte("type: object\nproperties: {}\n"),
		"openapi/values.yaml":        valuesSchema,
	}, err
}

type valuesSchema struct {
	Type                 string                   `json:"type,omitempty"`
	Extend               map[string]string        `json:"x-extend,omitempty"`
	Default              *struct{}                `json:"default,omitempty"`
	Properties           map[string]*valuesSchema `json:"properties,omitempty"`
	AdditionalProperties bool                     `json:"additionalProperties,omitempty"`
}

// allow lets a path hold anything. Its parents get a default, so that templates can rely on them.
func (s *valuesSchema) allow(path []string) {
	if len(path) == 0 {
		s.AdditionalProperties = true
		return
	}
	if s.Properties == nil {
		s.Properties = map[string]*valuesSchema{}
	}
	if s.Properties[path[0]] == nil {
		s.Properties[path[0]] = &valuesSchema{}
	}
	child := s.Properties[path[0]]
	if len(path) > 1 {
		child.Type = "object"
		child.Default = &struct{}{}
	}
	child.allow(path[1:])
}

// writeHooks puts each binary in lib, which the operator does not search, behind a launcher that
// carries the settings. Its extension keeps addon-operator from probing it as a batch hook.
func (m Module) writeHooks(dir string) error {
	exports := "export " + protocol.Operator + "=" + protocol.AddonOperator + "\n"
	for _, name := range slices.Sorted(maps.Keys(m.Settings)) {
		exports += "export " + host.ShellQuote(name+"="+m.Settings[name]) + "\n"
	}
	for i, h := range m.Hooks {
		binary, err := os.ReadFile(m.Executables[i])
		if err != nil {
			return err
		}
		launcher := fmt.Sprintf("#!/bin/sh\n%s\n%sexec \"${0%%/*}/lib/%s\" \"$@\"\n", generatedMark, exports, h.Description.Name)
		if err := errors.Join(
			host.WriteFile(filepath.Join(dir, "lib", h.Description.Name), binary, 0o755),
			host.WriteFile(filepath.Join(dir, h.Description.Name+".hook"), []byte(launcher), 0o755),
		); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, isLauncher := strings.CutSuffix(entry.Name(), ".hook")
		if !isLauncher || slices.ContainsFunc(m.Hooks, func(h *program.Hook) bool { return h.Description.Name == name }) {
			continue
		}
		if content, _ := os.ReadFile(filepath.Join(dir, entry.Name())); bytes.HasPrefix(content, []byte("#!/bin/sh\n"+generatedMark)) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())), os.RemoveAll(filepath.Join(dir, "lib", name)))
		}
	}
	return err
}

// RunsInImage reports whether a file is a static Linux binary for the given architecture.
func RunsInImage(path, arch string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	machine, known := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]
	isDynamic := slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
	isForLinux := file.OSABI == elf.ELFOSABI_NONE || file.OSABI == elf.ELFOSABI_LINUX
	return isForLinux && !isDynamic && (!known || file.Machine == machine)
}
