// Package program finds, loads and runs one hook, and knows its bindings, operations and rights.
package program

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/host"
)

// A Hook is an executable in any language, with what it says about itself. A Finder gives it, and it is then
// loaded in two phases. Describe needs no cluster, and gives the CRDs that a cluster must have. Configure comes
// once the cluster is up, since a script may ask that for its bindings.
type Hook struct {
	// Name is the file's name without its extension, or as much of its path as tells it from the others.
	Name string
	// Path is absolute.
	Path string
	// Described is set if the hook has given its Description. That of a script is empty until DescribeScripts.
	Described   bool
	Description protocol.Description
	Config      Config
	// Secrets are the values of its Secret settings, which no output may hold.
	Secrets []string

	// modules are those that a Go executable says it is built from.
	modules                 []string
	refusesUnknownArguments bool
	// failure is that of --describe.
	failure error
	role    role
	// root is the folder that the image would have as /hooks. inFolder is set if the user has named it.
	root     string
	inFolder bool
	mentions mentions
	// source is empty unless the hook was built.
	source goPackage
}

// Describe asks each hook about itself. One that gives no Description is a script.
// So is one that fails at this, as with a bad setting: its --config or its run will say why.
func (l Launch) Describe(ctx context.Context, hooks ...*Hook) error {
	for _, h := range hooks {
		h.Description = protocol.Description{}
		h.Secrets = nil
		printed, err := l.askDescription(ctx, h)
		h.Described = err == nil && json.Unmarshal([]byte(printed), &h.Description) == nil
		h.failure = nil
		if err != nil {
			h.failure = fmt.Errorf("%s --describe failed: %w", h.Name, err)
			if !errors.As(err, new(Failure)) {
				return h.failure
			}
		}
		h.role = roleOf(h.Description)
		for _, name := range SecretSettings(h) {
			h.Secrets = append(h.Secrets, l.Value(name))
		}
	}
	return nil
}

// askDescription returns "" for a script, which would take the question for a run.
func (l Launch) askDescription(ctx context.Context, h *Hook) (string, error) {
	if !h.usesModule(host.OwnModule) {
		return "", nil
	}
	isRefusal := func(err error) bool {
		failure, failed := errors.AsType[Failure](err)
		return failed && failure.Code == protocol.UsageStatus
	}
	// A program may take only a function from this module. It reads both flags as --config, whereas lib/hook refuses them.
	if !h.refusesUnknownArguments {
		switch _, _, err := l.exec(ctx, h, l.stage(h), files{}, protocol.ConfigFlag, protocol.DescribeFlag); {
		case !errors.As(err, new(Failure)):
			return "", err // such as a timeout, after which a hook must not pass for a script
		case !isRefusal(err):
			return "", nil
		}
		h.refusesUnknownArguments = true
	}
	printed, _, err := l.exec(ctx, h, l.stage(h), files{}, protocol.DescribeFlag)
	if isRefusal(err) {
		return "", nil
	}
	return printed, err
}

// DescribeStrictly is Describe for a command that runs no hook, and so would not hear of a failure later.
func (l Launch) DescribeStrictly(ctx context.Context, hooks ...*Hook) error {
	err := l.Describe(ctx, hooks...)
	for _, h := range hooks {
		err = cmp.Or(err, h.failure)
	}
	return err
}

// CheckDescribed says why Describe has got no Description.
func (h *Hook) CheckDescribed() error {
	if h.Described {
		return nil
	}
	return cmp.Or(h.failure, errors.New(h.Name+" is not built on lib/hook, so it cannot say what it writes"))
}

// modulesOf returns what go version -m lists for an executable, and nothing for any other file.
func modulesOf(path string) (modules []string) {
	if info, err := buildinfo.ReadFile(path); err == nil {
		for _, module := range append(info.Deps, &info.Main) {
			modules = append(modules, module.Path)
		}
	}
	return modules
}

func (h *Hook) usesModule(path string) bool { return slices.Contains(h.modules, path) }

// IsScript is false for a hook that has failed to describe itself, too.
func (h *Hook) IsScript() bool { return !h.Described && h.failure == nil }

// RetriesFailures is true of a Job that is not Blocking. Its bindings allow failures to keep
// the queue moving, and not because they are harmless.
func (h *Hook) RetriesFailures() bool { return h.Described && !h.Description.Blocking }

// HasScripts reports whether any of the hooks has not described itself.
func HasScripts(hooks []*Hook) bool {
	return slices.ContainsFunc(hooks, func(h *Hook) bool { return !h.Described })
}

// DefaultOperator is hookset-operator, unless a hook needs an interpreter. The stock image has one, and that of hookctl image has none.
func DefaultOperator(hooks []*Hook) string {
	if slices.ContainsFunc(hooks, (*Hook).needsInterpreter) {
		return protocol.ShellOperator
	}
	return protocol.HooksetOperator
}

func (h *Hook) needsInterpreter() bool {
	file, err := os.Open(h.Path)
	if err != nil {
		return false // its run will tell
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}

// Seen returns all kinds whose objects a hook is given: those of its watches, and those of its webhooks.
func (h *Hook) Seen() []protocol.Watched {
	seen := slices.Clip(h.Description.Watches)
	for _, reviewed := range h.Description.Webhooks {
		seen = append(seen, reviewed.Watched)
	}
	return seen
}

// Declares reports whether a hook has a setting.
func (h *Hook) Declares(name string) bool {
	return slices.ContainsFunc(h.Description.Settings, func(setting protocol.Setting) bool { return setting.Name == name })
}
