package chart

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// settings sort the operator's variables by who may change them. The chart reads them from a file
// that is no template, so that their text stays text.
type settings struct {
	// Variables are what the operator gets unless the values say otherwise.
	Variables map[string]string `json:"variables"`
	// Named are variables with the release's {name} and {namespace} in them.
	Named map[string]string `json:"named"`
	// Fixed are the names that the values must not have, since the RBAC may depend on them.
	Fixed []string `json:"fixed"`
	// Tunable are the declared settings that the values may have.
	Tunable []string `json:"tunable"`
	// Secret are the credentials, which the values may only take from a Secret.
	Secret []string `json:"secret"`
	// Hooks are those that the values may disable, or put into a dry run.
	Hooks []string `json:"hooks"`
	// HasScripts is set if a hook may read settings that it has not declared.
	HasScripts bool `json:"hasScripts"`

	declared map[string]protocol.Setting
	// given are the defaults of the values.
	given map[string]string
}

var commonTunable = []string{protocol.Disable, protocol.DryRun, protocol.RecordDir, protocol.RecordLimit, protocol.Resync, protocol.Retry}

func (c Chart) settings() settings {
	in := c.Installation
	s := settings{Variables: in.Variables(), HasScripts: program.HasScripts(in.Hooks), declared: map[string]protocol.Setting{}, given: map[string]string{}}
	fixed := map[string]bool{protocol.Only: true, protocol.Operator: true}
	in.Name = "{name}"
	in.Namespace = "{namespace}"
	s.Named = in.NamedVariables()
	for name := range s.Named {
		fixed[name] = true
		delete(s.Variables, name)
	}
	if in.HooksetOperator {
		s.declared[protocol.HookTimeout] = protocol.Setting{Help: "kill a hook that runs longer than this", Default: operator.DefaultLimits.HookTimeout.String()}
		s.declared[protocol.ParallelWrites] = protocol.Setting{Help: "how many patches of one run may be in flight at once", Default: strconv.Itoa(operator.DefaultLimits.ParallelWrites)}
		s.declared[protocol.PprofPort] = protocol.Setting{Help: "a port of 127.0.0.1 that serves /debug/pprof"}
		s.declared[protocol.RecordDir] = protocol.Setting{Help: "folder in which to save each run"}
		s.declared[protocol.RecordLimit] = protocol.Setting{Help: "size of all recordings together", Default: recording.DefaultLimit}
	}
	s.Hooks = append([]string{}, in.Names()...)
	s.Secret = append([]string{}, program.SecretSettings(in.Hooks...)...)
	for _, h := range in.Hooks {
		for _, setting := range h.Description.Settings {
			if slices.Contains(s.Secret, setting.Name) {
				continue
			}
			s.declared[setting.Name] = setting
			if !slices.Contains(commonTunable, setting.Name) && !slices.Contains(h.Description.Tunable, setting.Name) {
				fixed[setting.Name] = true
			}
		}
	}
	for name, value := range in.Settings {
		if _, isDeclared := s.declared[name]; s.HasScripts && !isDeclared {
			fixed[name] = true // a script's bindings may depend on it
		}
		// The hooks that are disabled here get no rights, so the values can only add to them.
		if !fixed[name] && name != protocol.Disable {
			s.given[name] = value
			delete(s.Variables, name)
		}
	}
	delete(s.given, install.ListenPortVariable) // it is the default of the value metricsPort
	s.Fixed = slices.Sorted(maps.Keys(fixed))
	s.Tunable = slices.DeleteFunc(slices.AppendSeq([]string{}, maps.Keys(s.declared)), func(name string) bool { return fixed[name] })
	slices.Sort(s.Tunable)
	return s
}

func (s settings) json() (string, error) {
	document, err := json.MarshalIndent(s, "", "  ")
	return string(document) + "\n", err
}
