package program

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube/spelling"
)

// OperatorSettings are those that hookset-operator itself reads, and that users may choose.
var OperatorSettings = []string{protocol.HookTimeout, protocol.ParallelWrites, protocol.PprofPort}

// CheckSettings refuses a setting that no hook would read and that looks like a mistake. It warns
// of any other that no hook declares, unless a hook cannot say what it reads.
func (l Launch) CheckSettings(hooks []*Hook) (warnings Log, _ error) {
	l.Settings = slices.DeleteFunc(slices.Clone(l.Settings), func(setting string) bool {
		return setting == "" || strings.HasPrefix(setting, protocol.Now+"=") || strings.HasPrefix(setting, protocol.Namespace+"=")
	})
	return l.CheckInstallSettings(hooks)
}

// DeclaredSettings returns the names of the hooks' settings, and of hookset-operator's if that is the operator.
func (l Launch) DeclaredSettings(hooks []*Hook) (declared []string) {
	if l.HooksetOperator { // which records the runs of scripts
		declared = append(slices.Clone(OperatorSettings), protocol.RecordDir, protocol.RecordLimit)
	}
	for _, h := range hooks {
		for _, setting := range h.Description.Settings {
			declared = append(declared, setting.Name)
		}
	}
	return declared
}

// CheckInstallSettings is CheckSettings without an exception for the variables that the tools set for a run.
func (l Launch) CheckInstallSettings(hooks []*Hook) (warnings Log, _ error) {
	allKnown, declared := !HasScripts(hooks), l.DeclaredSettings(hooks)
	for _, setting := range l.Settings {
		name, value, hasValue := strings.Cut(setting, "=")
		if name == "" || !hasValue {
			return nil, errors.New("a setting must be NAME=VALUE")
		}
		if name == protocol.Operator && !strings.EqualFold(value, l.operator()) {
			return nil, fmt.Errorf("%s cannot be set, since it follows from the other options, and is %s here", name, l.operator())
		}
		if slices.Contains(declared, name) {
			continue
		}
		if name == protocol.Online {
			return nil, errors.New(name + " cannot be set; run and dev have --online, and hooktest has Scenario.Online")
		}
		if slices.Contains(OperatorSettings, name) {
			return nil, fmt.Errorf("%s needs --operator %s", name, protocol.HooksetOperator)
		}
		if meant := spelling.Meant(name, declared); meant != "" {
			return nil, fmt.Errorf("none of these hooks has the setting %s; did you mean %s?", name, meant)
		}
		if allKnown && strings.HasPrefix(strings.ToUpper(name), strings.TrimSuffix(protocol.Prefix, "_")) {
			return nil, fmt.Errorf("none of these hooks has the setting %s; HOOK --help lists them", name)
		}
		if allKnown {
			warnings.Warn("settings", "no hook declares "+name+", so it may have no effect")
		}
	}
	return warnings, cmp.Or(l.checkHookList(protocol.Disable, hooks), l.checkHookList(protocol.Only, hooks), l.checkDryRun(hooks))
}

// dryRunHooks is "" unless the setting lists hooks.
func (l Launch) dryRunHooks() string {
	text := l.Value(protocol.DryRun)
	if _, err := hook.ParseSwitch(text); err == nil {
		return ""
	}
	return text
}

// withOwnDryRun decides for a hook, which here has none of the others beside it to check a list against.
func (l Launch) withOwnDryRun(h *Hook) Launch {
	if list := l.dryRunHooks(); list != "" {
		return l.With(protocol.DryRun, strconv.FormatBool(protocol.ListsHook(list, cmp.Or(h.Description.Name, h.Name), h.Path)))
	}
	return l
}

func (l Launch) checkDryRun(hooks []*Hook) error {
	if l.dryRunHooks() == "" {
		return nil
	}
	l.Shipped = nil // in the pod, a hook refuses the name of one that is not installed
	if err := l.checkHookList(protocol.DryRun, hooks); err != nil {
		return fmt.Errorf("bad setting %w (it takes true, false or hooks)", err)
	}
	return nil
}

// checkHookList refuses an entry that would have no effect, since the hook that was meant would then run, or stay off.
func (l Launch) checkHookList(variable string, hooks []*Hook) error {
	known := slices.Clone(l.Shipped)
	for _, h := range hooks {
		known = append(known, cmp.Or(h.Description.Name, h.Name))
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	for _, entry := range protocol.ListedHooks(l.Value(variable)) {
		at := slices.IndexFunc(hooks, func(h *Hook) bool { return protocol.NamesHook(entry, cmp.Or(h.Description.Name, h.Name), h.Path) })
		isShipped := slices.ContainsFunc(l.Shipped, func(name string) bool { return protocol.NamesHook(entry, name, name) })
		switch {
		case at >= 0 && variable != protocol.Only && hooks[at].IsScript():
			return fmt.Errorf("%s lists %s, which is not built on lib/hook and so would still run; leave it out of the hooks", variable, entry)
		case at >= 0 || isShipped:
			continue
		}
		if meant := spelling.Meant(path.Base(entry), known); meant != "" {
			return fmt.Errorf("%s lists %s, which is no hook; did you mean %s?", variable, entry, meant)
		}
		return fmt.Errorf("%s lists %s, which is none of these hooks: %s", variable, entry, strings.Join(known, ", "))
	}
	return nil
}

// Placeholder stands for the value of a Secret setting that is not at hand, or must not be shown.
const Placeholder = hook.Redacted + "0"

// SecretSettings names the hooks' settings that hold credentials.
func SecretSettings(hooks ...*Hook) (names []string) {
	for _, h := range hooks {
		for _, setting := range h.Description.Settings {
			if setting.Secret && !slices.Contains(names, setting.Name) {
				names = append(names, setting.Name)
			}
		}
	}
	return names
}
