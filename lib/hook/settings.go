package hook

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gopkg.in/robfig/cron.v2"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
)

// A Setting is an environment variable. --help, --describe and the manual's table come from it.
// Its value is printed and recorded, unless it is Secret.
type Setting struct {
	Name    string
	Default string
	Help    string
	// Secret marks a credential, which can have no Default. Its value is hidden in Input.Log, errors, recordings
	// and all that hookctl prints, and an installation takes it from a Secret. Setup may then see a placeholder
	// that starts with [Redacted], as it does in a replay. So Setup must accept that, and only Run can use the value.
	Secret bool
}

// Settings holds the values of a hook's declared settings.
type Settings struct {
	values map[string]string
	own    []Setting // without those that every hook has

	addonOperator, disabled, dryRun bool
	isInstalled                     bool   // HOOKSET_ONLY lists the hook
	namespace                       string // the operator's own
	recordLimit                     int64
	onlyConverts                    bool // the hook is disabled, and keeps its conversions
}

var (
	operatorSetting = Setting{Name: protocol.Operator, Default: protocol.ShellOperator, Help: "shell-operator or addon-operator; addon-operator adds the Helm bindings"}
	disableSetting  = Setting{Name: protocol.Disable, Help: "comma-separated hooks that get no bindings and do nothing, by name or by the path in the operator's log"}
	onlySetting     = Setting{Name: protocol.Only, Help: "comma-separated hooks; if any are given, all others are disabled"}
	dryRunSetting   = Setting{Name: protocol.DryRun, Default: "false", Help: "true, or comma-separated hooks: log what would change, and change nothing anywhere"}
	resyncSetting   = Setting{Name: protocol.Resync, Default: "*/10 * * * *", Help: "crontab of the resync, a run that comes even if nothing has changed"}
	retrySetting    = Setting{Name: protocol.Retry, Default: "*/30 * * * * *", Help: "crontab of the run that tries refused writes again; a crontab of six fields starts with the seconds"}
	recordSetting   = Setting{Name: protocol.RecordDir, Help: "folder in which to save each run, with credentials replaced, for hookctl replay"}

	recordLimitSetting  = Setting{Name: protocol.RecordLimit, Default: recording.DefaultLimit, Help: "size of all recordings together, past which old ones are removed"}
	installationSetting = Setting{Name: protocol.Installation, Help: "the name that marks what this installation has made, if another runs the same hook; without it, a digest of the hook's settings"}
)

// Get returns a setting's value without surrounding white space, or its default if that leaves nothing.
func (s Settings) Get(setting Setting) string {
	value, declared := s.values[setting.Name]
	if !declared {
		abort("setting %s is read but not listed in Settings", setting.Name)
	}
	return value
}

// installationName leaves out the settings that have their defaults, so that a hook may gain one.
func (s Settings) installationName() string {
	if name := s.Get(installationSetting); name != "" {
		return name
	}
	var digest uint64
	for _, setting := range s.own {
		if value := s.Get(setting); !setting.Secret && value != setting.Default {
			digest = backoff.Sum(digest, setting.Name, value)
		}
	}
	return fmt.Sprintf("settings-%016x", digest)
}

// AddonOperator reports whether HOOKSET_OPERATOR names addon-operator.
func (s Settings) AddonOperator() bool { return s.addonOperator }

// Parse converts a setting's value. Its error names the variable.
func Parse[T any](s Settings, setting Setting, parse func(string) (T, error)) (T, error) {
	value, err := parse(s.Get(setting))
	if err != nil && setting.Secret {
		err = fmt.Errorf("bad setting %s; the reason is left out, since it may quote a part of the credential", setting.Name)
	} else if err != nil {
		err = fmt.Errorf("bad setting %s=%q: %w", setting.Name, s.Get(setting), err)
	}
	return value, err
}

func readSettings(h *Hook, executable string, getenv func(string) string) (Settings, error) {
	s := Settings{values: map[string]string{}, own: h.Settings, namespace: strings.TrimSpace(getenv(protocol.Namespace))}
	for _, setting := range h.settings() {
		s.values[setting.Name] = cmp.Or(strings.TrimSpace(getenv(setting.Name)), setting.Default)
	}
	s.isInstalled = protocol.ListsHook(s.Get(onlySetting), h.Name, executable)
	s.disabled = protocol.ListsHook(s.Get(disableSetting), h.Name, executable) || (s.Get(onlySetting) != "" && !s.isInstalled)
	var operatorErr, dryRunErr, limitErr error
	s.addonOperator, operatorErr = Parse(s, operatorSetting, isAddonOperator)
	s.dryRun, dryRunErr = Parse(s, dryRunSetting, func(text string) (bool, error) { return s.isDryRun(text, h.Name, executable) })
	if dryRunErr == nil {
		s.values[dryRunSetting.Name] = strconv.FormatBool(s.dryRun) // a replay has none of the other hooks
	}
	s.recordLimit, limitErr = Parse(s, recordLimitSetting, recording.ParseLimit)
	return s, cmp.Or(operatorErr, dryRunErr, limitErr, s.checkCrontab(resyncSetting, getenv), s.checkCrontab(retrySetting, getenv))
}

// isDryRun refuses a name that no known hook has, since the hook that was meant would then write.
func (s *Settings) isDryRun(text, name, executable string) (bool, error) {
	if isOn, err := ParseSwitch(text); err == nil {
		return isOn, nil
	}
	isBeside := func(file string) bool {
		info, err := os.Stat(filepath.Join(filepath.Dir(executable), filepath.Base(file)))
		return err == nil && !info.IsDir()
	}
	for _, entry := range protocol.ListedHooks(text) {
		isKnown := protocol.NamesHook(entry, name, executable) || protocol.ListsHook(s.Get(onlySetting), filepath.Base(entry), entry)
		if !isKnown && !isBeside(entry) && !isBeside(entry+".hook") {
			return false, fmt.Errorf("want true, false or hooks, but %s is neither in %s nor in this hook's folder", entry, onlySetting.Name)
		}
	}
	return protocol.ListsHook(text, name, executable), nil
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
