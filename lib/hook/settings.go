package hook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/robfig/cron.v2"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// A Setting is an environment variable. --help, --describe and the manual's table come from it.
// Its value is printed and recorded, so it must not be a credential.
type Setting struct {
	Name    string `json:"name"`
	Default string `json:"default"`
	Help    string `json:"help"`
}

// Settings holds the values of a hook's declared settings.
type Settings struct {
	values map[string]string
	own    []Setting // without those that every hook has

	addonOperator, disabled, dryRun bool
	namespace                       string // the operator's own
}

var (
	operatorSetting = Setting{protocol.Operator, protocol.ShellOperator, "shell-operator or addon-operator; addon-operator adds the Helm bindings"}
	disableSetting  = Setting{protocol.Disable, "", "comma-separated hooks that get no bindings and do nothing"}
	onlySetting     = Setting{protocol.Only, "", "comma-separated hooks; if any are given, all others are disabled"}
	dryRunSetting   = Setting{protocol.DryRun, "false", "log what would change, and change nothing anywhere"}
	resyncSetting   = Setting{protocol.Resync, "*/10 * * * *", "crontab of the resync, a run that comes even if nothing has changed"}
	retrySetting    = Setting{protocol.Retry, "*/30 * * * * *", "crontab of the run that tries refused writes again; a crontab of six fields starts with the seconds"}
	recordSetting   = Setting{protocol.RecordDir, "", "folder in which to save each run, with credentials replaced, for hookctl replay"}
)

// Get returns a setting's value without surrounding white space, or its default if that leaves nothing.
func (s Settings) Get(setting Setting) string {
	value, declared := s.values[setting.Name]
	if !declared {
		abort("setting %s is read but not listed in Settings", setting.Name)
	}
	return value
}

// AddonOperator reports whether HOOKSET_OPERATOR names addon-operator.
func (s Settings) AddonOperator() bool { return s.addonOperator }

// Parse converts a setting's value. Its error names the variable.
func Parse[T any](s Settings, setting Setting, parse func(string) (T, error)) (T, error) {
	value, err := parse(s.Get(setting))
	if err != nil {
		err = fmt.Errorf("bad setting %s=%q: %w", setting.Name, s.Get(setting), err)
	}
	return value, err
}

func readSettings(h Hook, getenv func(string) string) (Settings, error) {
	s := Settings{values: map[string]string{}, own: h.Settings, namespace: strings.TrimSpace(getenv(protocol.Namespace))}
	for _, setting := range h.settings() {
		s.values[setting.Name] = cmp.Or(strings.TrimSpace(getenv(setting.Name)), setting.Default)
	}
	only := s.Get(onlySetting)
	s.disabled = listsHook(s.Get(disableSetting), h.Name) || (only != "" && !listsHook(only, h.Name))
	var operatorErr, dryRunErr error
	s.addonOperator, operatorErr = Parse(s, operatorSetting, isAddonOperator)
	s.dryRun, dryRunErr = Parse(s, dryRunSetting, ParseSwitch)
	return s, cmp.Or(operatorErr, dryRunErr, s.checkCrontab(resyncSetting, getenv), s.checkCrontab(retrySetting, getenv))
}

func listsHook(list, name string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(listed string) bool {
		return strings.EqualFold(strings.TrimSpace(listed), name)
	})
}

func (s Settings) checkCrontab(setting Setting, getenv func(string) string) error {
	if s.Get(setting) == setting.Default {
		return nil // spares most runs the parser
	}
	_, err := Parse(s, setting, func(text string) (cron.Schedule, error) { return parseCrontab(text, hasTimeZones(getenv)) })
	return err
}

func isAddonOperator(text string) (bool, error) {
	switch strings.ToLower(text) {
	case protocol.ShellOperator:
		return false, nil
	case protocol.AddonOperator:
		return true, nil
	}
	return false, errors.New("want shell-operator or addon-operator")
}

// ParseSwitch is for [Parse]. It reads true or false, also as yes or no, on or off, and 1 or 0, in any letter case.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("want true or false")
}
