package chart

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
)

// sourceFile holds a chart's Source, with the hooks' paths as seen from the chart.
const sourceFile = ".hookctl-source"

// A Source is what a chart is made from.
type Source struct {
	All install.Config `json:"all"`
	// Flags is the part that hookset.yaml has not given, and that therefore stays if that file is read again.
	Flags install.Config `json:"flags"`

	// named is what the present call has given, and earlier is All as it was before.
	named, earlier install.Config
	// lacksValues is set for a chart of 894f275, whose values.yaml alone has the image and the tunable settings.
	lacksValues bool
}

// ReadSource returns an empty one if dir has no chart.
func ReadSource(dir string) (s Source, _ error) {
	text, err := os.ReadFile(filepath.Join(dir, sourceFile))
	if errors.Is(err, fs.ErrNotExist) {
		return sourceInSettings(dir)
	}
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		return s, fmt.Errorf("cannot read what %s was made from in its %s: %w", dir, sourceFile, err)
	}
	s.All.Operator = cmp.Or(s.All.Operator, protocol.ShellOperator) // the default of the releases that have stored none
	return s.moved(dir, ".")
}

// sourceInSettings migrates a chart that has no sourceFile yet.
func sourceInSettings(dir string) (s Source, _ error) {
	text, err := os.ReadFile(filepath.Join(dir, settingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	var stored settings
	if err := cmp.Or(err, json.Unmarshal(text, &stored)); err != nil {
		return s, fmt.Errorf("%s: %w", filepath.Join(dir, settingsFile), err)
	}
	if stored.Variables == nil {
		return s, nil // another program's file, which Write refuses to replace
	}
	// That release has also listed the shipped hooks that are not installed.
	installed := protocol.ListedHooks(stored.Variables[protocol.Only])
	stored.Variables[protocol.Disable] = strings.Join(slices.DeleteFunc(protocol.ListedHooks(stored.Variables[protocol.Disable]), func(entry string) bool {
		return !slices.Contains(installed, entry)
	}), ",")
	s.All.Variables = map[string]install.Variable{}
	for _, name := range stored.Fixed {
		if value := stored.Variables[name]; value != "" && name != protocol.Only {
			s.All.Variables[name] = install.Variable{Value: value}
		}
	}
	s.All.Operator = protocol.ShellOperator
	if stored.Named[protocol.Lease] != "" {
		s.All.Operator = protocol.HooksetOperator
	}
	return Source{All: s.All, Flags: s.All, lacksValues: true}, nil
}

// Then returns the Source after a call with these flags. file is nil if that call has no hookset.yaml.
func (s Source) Then(file *install.Config, flags install.Config) Source {
	next := Source{named: flags, earlier: s.All, lacksValues: s.lacksValues, All: flags.Over(s.All), Flags: flags.Over(s.Flags)}
	if file != nil {
		next.named = flags.Over(*file)
		next.All = next.named.Over(s.Flags)
		next.All.Operator = cmp.Or(next.All.Operator, s.All.Operator)
		maps.DeleteFunc(next.Flags.Variables, func(name string, _ install.Variable) bool {
			origin := next.All.Variables[name].Origin
			return origin == install.FromSettings || origin == install.FromEnv
		})
	}
	return next
}

// withEnvironment adds the settings that an Installation has taken from there, and forgets those that it has left out.
func (s Source) withEnvironment(in install.Installation) Source {
	var exported install.Config
	for name, value := range in.Settings {
		if _, isGiven := s.All.Variables[name]; !isGiven && os.Getenv(name) != "" {
			exported.Set(name + "=" + value)
		}
	}
	s.All, s.Flags, s.named = exported.Over(s.All), exported.Over(s.Flags), exported.Over(s.named)
	maps.DeleteFunc(s.Flags.Variables, func(name string, _ install.Variable) bool {
		_, isKept := s.All.Variables[name]
		return !isKept
	})
	return s
}

func (s Source) moved(from, to string) (_ Source, err error) {
	var flagsErr error
	s.All, err = s.All.MoveHooks(from, to)
	s.Flags, flagsErr = s.Flags.MoveHooks(from, to)
	return s, cmp.Or(err, flagsErr)
}

func (s Source) json(dir string) (string, error) {
	s, err := s.moved(".", dir)
	if err != nil {
		return "", err
	}
	document, err := json.MarshalIndent(s, "", "  ")
	return string(document) + "\n", err
}

// changedValues are the paths in values.yaml that the present call names, and those that nothing names any more.
func (s Source) changedValues() [][]string {
	current := valuesOf(s.All)
	return append(valuesOf(s.named), slices.DeleteFunc(valuesOf(s.earlier), func(path []string) bool {
		return slices.ContainsFunc(current, func(other []string) bool { return slices.Equal(path, other) })
	})...)
}

// changedMetadata are those paths in Chart.yaml.
func (s Source) changedMetadata() [][]string {
	if s.named.Name != "" {
		return [][]string{{"appVersion"}, {"name"}}
	}
	return [][]string{{"appVersion"}}
}

func valuesOf(c install.Config) (paths [][]string) {
	if c.Image != "" {
		paths = append(paths, []string{"image", "repository"}, []string{"image", "tag"}, []string{"image", "digest"})
	}
	if c.Bootstrap != nil {
		paths = append(paths, []string{"bootstrap"})
	}
	if c.CertManager != nil {
		paths = append(paths, []string{"certManager"})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Requests)) {
		paths = append(paths, []string{"resources", "requests", string(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Limits)) {
		paths = append(paths, []string{"resources", "limits", string(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		paths = append(paths, []string{"settings", name}, []string{"env", name})
		if name == install.ListenPortVariable {
			paths = append(paths, []string{"metricsPort"})
		}
	}
	return paths
}
