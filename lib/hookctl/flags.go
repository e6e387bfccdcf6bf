package hookctl

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// assignments is a repeatable NAME=VALUE flag whose value may hold commas.
func assignments(list *[]string) parsedFlag {
	return parsedFlag{"NAME=VALUE", func(text string) error {
		if name, _, found := strings.Cut(text, "="); !found || name == "" {
			return errors.New("want NAME=VALUE")
		}
		*list = append(*list, text)
		return nil
	}}
}

// A parsedFlag hands its text to a function.
type parsedFlag struct {
	typeName string
	parse    func(string) error
}

func (f parsedFlag) String() string        { return "" }
func (f parsedFlag) Type() string          { return f.typeName }
func (f parsedFlag) Set(text string) error { return f.parse(text) }

// addSwitch leaves the choice nil unless the flag is given.
func addSwitch(cmd *cobra.Command, choice **bool, name, usage string) {
	cmd.Flags().VarPF(parsedFlag{"bool", func(text string) error {
		isOn, err := strconv.ParseBool(text)
		*choice = &isOn
		return err
	}}, name, "", usage).NoOptDefVal = "true"
}

func addResourcesFlag(cmd *cobra.Command, name string, list *corev1.ResourceList) {
	quantities := map[string]string{}
	cmd.Flags().Var(parsedFlag{"cpu=100m,memory=512Mi", func(text string) (err error) {
		for entry := range strings.SplitSeq(text, ",") {
			resource, quantity, _ := strings.Cut(entry, "=")
			quantities[resource] = quantity
		}
		*list, err = install.ParseResources(quantities)
		return err
	}}, name, "the "+name+" of the operator's container")
}

// choice is a flag with a fixed set of values.
type choice struct {
	value   string
	allowed []string
	isGiven bool
	changed func()
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(text string) error {
	for _, allowed := range c.allowed {
		if strings.EqualFold(text, allowed) {
			c.value = allowed
			c.isGiven = true
			c.changed()
			return nil
		}
	}
	return errors.New("want " + strings.Join(c.allowed, " or "))
}

func addChoice(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) *choice {
	c := &choice{value: allowed[0], allowed: allowed, changed: func() {}}
	cmd.Flags().VarP(c, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return c
}

// An operatorFlag has a default that depends on the hooks.
type operatorFlag struct {
	*choice
	launch *program.Launch
}

// addOperatorFlag offers hookset-operator, the stock operator and any others.
func addOperatorFlag(cmd *cobra.Command, launch *program.Launch, usage string, others ...string) operatorFlag {
	operator := addChoice(cmd, "operator", "", usage, append([]string{protocol.HooksetOperator, protocol.ShellOperator}, others...)...)
	cmd.Flags().Lookup("operator").DefValue += ", or " + protocol.ShellOperator + " for scripts"
	operator.changed = func() {
		launch.Addon = operator.value == protocol.AddonOperator
		launch.HooksetOperator = operator.value == protocol.HooksetOperator
	}
	return operatorFlag{operator, launch}
}

func (f operatorFlag) applyDefault(hooks []*program.Hook) {
	if !f.isGiven {
		f.launch.HooksetOperator = program.DefaultOperator(hooks) == protocol.HooksetOperator
	}
}

func (c *cli) addLaunchFlags(cmd *cobra.Command, launch *program.Launch) {
	launch.Shipped = c.catalog.Hooks
	cmd.Flags().Var(assignments(&launch.Settings), "set", "a setting for the hooks (repeatable)")
	cmd.Flags().DurationVar(&launch.Timeout, "timeout", program.DefaultTimeout, "stop a hook or a jq filter that runs longer than this")
	cmd.Flags().Var(parsedFlag{"DIR", func(folder string) error {
		launch.ShellLib = folder
		return host.CheckShellLib(folder)
	}}, "shell-lib", "the folder with shell_lib.sh and frameworks/shell, for scripts (default: the operator's Go module)")
	launch.Mounts = host.Mounts{}
	cmd.Flags().Var(parsedFlag{"DIR:PATH", func(text string) error { return addMount(launch.Mounts, text) }},
		"mount", "show hooks a folder at its path in the image, as in ./py_common:/py_common (repeatable)")
}

// addMount takes the form of docker run --volume.
func addMount(mounts host.Mounts, text string) (err error) {
	folder, path, _ := strings.Cut(text, ":")
	path = filepath.Clean(path)
	if folder == "" || !filepath.IsAbs(path) || path == "/" || strings.Contains(path, ":") {
		return errors.New("want a folder here and its absolute path in the image, as in ./py_common:/py_common")
	}
	if _, err := os.Stat(folder); err != nil {
		return err
	}
	mounts[path], err = filepath.Abs(folder)
	return err
}

// addAllowFlag fills in what scripts may do.
func addAllowFlag(cmd *cobra.Command, config *install.Config) {
	cmd.Flags().Var(parsedFlag{"VERBS:RESOURCE", func(text string) error {
		config.Allow = append(config.Allow, text)
		_, err := program.ParseAllowed(text)
		return err
	}}, "allow", "what scripts may do besides watching, as in get,create:secrets or patch:deployments.apps:NAMESPACE (repeatable)")
}
