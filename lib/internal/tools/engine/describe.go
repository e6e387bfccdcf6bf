package engine

import (
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

// Describe asks a hook built on lib/hook about itself. Any other program would take the question for a run.
func (l Launch) Describe(ctx context.Context, p Program) (description hook.Description, err error) {
	const module = "github.com/hookset/hookset"
	info, err := buildinfo.ReadFile(p.Path)
	if err != nil || !slices.ContainsFunc(append(info.Deps, &info.Main), func(m *debug.Module) bool { return m.Path == module }) {
		return description, fmt.Errorf("%s is not built on lib/hook, so it cannot say what it writes", p.Name)
	}
	printed, _, err := l.exec(ctx, p, nil, "--describe")
	if err == nil {
		err = json.Unmarshal([]byte(printed), &description)
	}
	if err != nil {
		return description, fmt.Errorf("%s --describe failed: %w", p.Name, err)
	}
	return description, nil
}

// DescribeAll describes each program.
func (l Launch) DescribeAll(ctx context.Context, programs []Program) (descriptions []hook.Description, err error) {
	descriptions = make([]hook.Description, len(programs))
	for i, program := range programs {
		if descriptions[i], err = l.Describe(ctx, program); err != nil {
			return nil, err
		}
	}
	return descriptions, nil
}

// CheckSettings refuses a HOOKSET_ setting that none of the hooks would read. Other variables may
// be meant for the operator.
func CheckSettings(settings []string, descriptions []hook.Description) error {
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		declared := slices.ContainsFunc(descriptions, func(d hook.Description) bool {
			return slices.ContainsFunc(d.Settings, func(s hook.Setting) bool { return s.Name == name })
		})
		if name == "HOOKSET_OPERATOR" {
			return errors.New("HOOKSET_OPERATOR cannot be set, since it follows from the command and its flags")
		}
		if !declared && strings.HasPrefix(strings.ToUpper(name), "HOOKSET") {
			return fmt.Errorf("none of these hooks has the setting %s; HOOK --help lists them, in upper case", name)
		}
	}
	return nil
}
