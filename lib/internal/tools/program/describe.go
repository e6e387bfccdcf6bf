package program

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

var errNotOnLibrary = errors.New("is not built on lib/hook, so it cannot say what it writes")

// Describe asks a hook built on lib/hook about itself. Any other program would take the question for a run.
func (l Launch) Describe(ctx context.Context, p Program) (description hook.Description, err error) {
	if !p.onLibrary {
		return description, fmt.Errorf("%s %w", p.Name, errNotOnLibrary)
	}
	printed, _, err := l.exec(ctx, p, l.stage(p), Files{}, protocol.DescribeFlag)
	if err != nil {
		return description, fmt.Errorf("%s --describe failed: %w", p.Name, err)
	}
	if json.Unmarshal([]byte(printed), &description) != nil {
		return description, fmt.Errorf("%s %w", p.Name, errNotOnLibrary)
	}
	return description, nil
}

// callsMain looks for the function's name, which a stripped binary has too. The module alone says too little,
// since a program may take only lib/names or a type from it.
func callsMain(path string) bool {
	const module = "github.com/hookset/hookset"
	info, err := buildinfo.ReadFile(path)
	if err != nil || !slices.ContainsFunc(append(info.Deps, &info.Main), func(m *debug.Module) bool { return m.Path == module }) {
		return false
	}
	content, err := os.ReadFile(path)
	// The name is put together here, or every program with this code would hold it.
	return err == nil && bytes.Contains(content, fmt.Append(nil, module, "/lib/hook.Main\x00"))
}

// SplitScripts sets apart the programs that are not built on lib/hook, whatever their language.
func SplitScripts(programs []Program) (onLibrary, scripts []Program) {
	for _, p := range programs {
		if p.onLibrary {
			onLibrary = append(onLibrary, p)
		} else {
			scripts = append(scripts, p)
		}
	}
	return onLibrary, scripts
}

// DescribeAll demands a description of each program.
func (l Launch) DescribeAll(ctx context.Context, programs []Program) ([]hook.Description, error) {
	var descriptions []hook.Description
	for _, p := range programs {
		description, err := l.Describe(ctx, p)
		if err != nil {
			return nil, err
		}
		descriptions = append(descriptions, description)
	}
	return descriptions, nil
}

// A Hook is a Program with what it says about itself.
type Hook struct {
	Program
	// Description is nil for a program that cannot give one, such as a script.
	Description *hook.Description
}

// Introduce describes the programs that can describe themselves. One that fails at this, as with a
// bad setting, counts as one that cannot: its --config or its run will say why.
func (l Launch) Introduce(ctx context.Context, programs ...Program) (hooks []Hook, _ error) {
	for _, p := range programs {
		description, err := l.Describe(ctx, p)
		switch {
		case err == nil:
			hooks = append(hooks, Hook{p, &description})
		case errors.Is(err, errNotOnLibrary) || errors.As(err, new(Failure)):
			hooks = append(hooks, Hook{Program: p})
		default:
			return nil, err
		}
	}
	return hooks, nil
}

// Descriptions returns those that the hooks have given.
func Descriptions(hooks ...Hook) (descriptions []hook.Description) {
	for _, h := range hooks {
		if h.Description != nil {
			descriptions = append(descriptions, *h.Description)
		}
	}
	return descriptions
}

// Seen returns all kinds whose objects a hook is given: those of its watches, and those of its webhooks.
func Seen(description hook.Description) []hook.Watched {
	seen := slices.Clip(description.Watches)
	for _, reviewed := range description.Webhooks {
		seen = append(seen, reviewed.Watched)
	}
	return seen
}
