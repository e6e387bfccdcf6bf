package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/robfig/cron.v2"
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

	addonOperator, disabled, dryRun bool
}

var (
	operatorSetting = Setting{"HOOKSET_OPERATOR", "shell-operator", "shell-operator or addon-operator; the latter adds the Helm bindings"}
	disableSetting  = Setting{"HOOKSET_DISABLE", "", "comma-separated hooks that get no bindings and do nothing"}
	dryRunSetting   = Setting{"HOOKSET_DRY_RUN", "false", "log what would change, and change nothing anywhere"}
	resyncSetting   = Setting{"HOOKSET_RESYNC", "*/10 * * * *", "crontab of the safety-net run"}
	recordSetting   = Setting{"HOOKSET_RECORD_DIR", "", "save each run there, with credentials replaced, for hookctl replay"}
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
	s := Settings{values: map[string]string{}}
	for _, setting := range h.settings() {
		s.values[setting.Name] = cmp.Or(strings.TrimSpace(getenv(setting.Name)), setting.Default)
	}
	s.disabled = slices.ContainsFunc(strings.Split(s.Get(disableSetting), ","), func(name string) bool {
		return strings.EqualFold(strings.TrimSpace(name), h.Name)
	})
	var operatorErr, dryRunErr error
	s.addonOperator, operatorErr = Parse(s, operatorSetting, isAddonOperator)
	s.dryRun, dryRunErr = Parse(s, dryRunSetting, parseSwitch)
	_, resyncErr := Parse(s, resyncSetting, parseCrontab)
	return s, cmp.Or(operatorErr, dryRunErr, resyncErr)
}

func isAddonOperator(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "shell-operator":
		return false, nil
	case "addon-operator":
		return true, nil
	}
	return false, errors.New("want shell-operator or addon-operator")
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// parseCrontab uses the parser that the operators use.
func parseCrontab(text string) (cron.Schedule, error) {
	if !strings.HasPrefix(text, "@") {
		for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= ' ' || r > '~' }) {
			_, step, _ := strings.Cut(part, "/")
			// The parser loops forever on a step of zero.
			if n, err := strconv.Atoi(step); err == nil && n == 0 {
				return nil, errors.New("a step of 0 never advances")
			}
		}
	}
	// The parser also logs each error that it returns.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	return cron.Parse(text)
}
