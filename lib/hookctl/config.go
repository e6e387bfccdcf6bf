package hookctl

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

const fileHelp = "What the arguments leave out comes from " + install.FileName + ", if the current folder has one.\n\n"

// configFlags are a command's Config: its flags, laid over hookset.yaml.
type configFlags struct {
	// path is empty, and file is nil, if there is no such file.
	path string
	file *install.Config
	// given is what the command line says, and all has the file under it.
	given, all install.Config

	launch      *program.Launch
	operator    *choice
	fromSecrets []string
}

// addConfigFlags takes a Launch whose flags have been added. The command's PreRunE must call read.
func addConfigFlags(cmd *cobra.Command, launch *program.Launch) *configFlags {
	f := &configFlags{launch: launch}
	cmd.Flags().StringVarP(&f.path, "file", "f", "", "the `FILE` that says what is installed (default: "+install.FileName+")")
	return f
}

// addInstallFlags adds what manifests and chart share.
func (f *configFlags) addInstallFlags(cmd *cobra.Command) {
	addAllowFlag(cmd, &f.given)
	f.operator = addOperatorFlag(cmd, f.launch, "the operator in the image; base in "+install.FileName+" makes "+protocol.ShellOperator+" the default").choice
	cmd.Flags().StringArrayVar(&f.fromSecrets, "set-from-secret", nil, "take a credential from a Secret in the operator's namespace, as `NAME=SECRET/KEY` (repeatable)")
	addResourcesFlag(cmd, "requests", &f.given.Requests)
	addResourcesFlag(cmd, "limits", &f.given.Limits)
}

func (f *configFlags) read(args []string) (err error) {
	f.given.Hooks = args
	if f.operator != nil && f.operator.isGiven {
		f.given.Operator = f.operator.value
	}
	for _, setting := range f.launch.Settings {
		f.given.Set(setting)
	}
	for _, text := range f.fromSecrets {
		if err := f.given.SetFromSecret(text); err != nil {
			return err
		}
	}
	if f.path == "" {
		if f.path, err = install.FindFile("."); err != nil {
			return err
		}
	}
	var file install.Config
	if f.path != "" {
		file, err = install.ReadFile(f.path)
		f.file = &file
	}
	f.all = f.given.Over(file)
	return err
}

// readHooks is read for a command that has no other source of hooks.
func (f *configFlags) readHooks(args []string) error {
	return cmp.Or(f.read(args), f.checkHooks())
}

func (f *configFlags) checkHooks() error {
	if len(f.all.Hooks) == 0 {
		return errors.New("name at least one HOOK, here or under hooks in " + install.FileName)
	}
	return nil
}

func missing(flag, key string) error {
	return errors.New("give --" + flag + ", or " + key + " in " + install.FileName)
}

// withConfigured finds the Config's hooks, gives it an operator if it names none, and holds its variables against their settings.
func (c *cli) withConfigured(ctx context.Context, f *configFlags, use func([]*program.Hook) error) error {
	areOtherHooks := false
	if f.file != nil && len(f.given.Hooks) > 0 {
		c.out.Note("Taking the rest from " + f.path + ".")
		areOtherHooks = len(f.file.Hooks) > 0 && !slices.Equal(f.file.Hooks, f.given.Hooks)
	}
	return c.withHooks(ctx, program.Finder{}, f.all.Hooks, func(hooks []*program.Hook) error {
		if f.all.Base != "" {
			f.all.Operator = cmp.Or(f.all.Operator, protocol.ShellOperator)
		}
		f.all.Operator = cmp.Or(f.all.Operator, program.DefaultOperator(hooks))
		if err := f.all.FitVariables(ctx, f.all.Launch(*f.launch), hooks, areOtherHooks, c.out.Note); err != nil {
			return err
		}
		return use(hooks)
	})
}

// allowed passes over the rights that no flag gives if there is no script, since the hooks may be only some of the file's.
func (f *configFlags) allowed(hooks []*program.Hook) []protocol.Permission {
	if len(f.given.Allow) == 0 && !slices.ContainsFunc(hooks, (*program.Hook).IsScript) {
		return nil
	}
	return f.all.Allowed()
}

// load takes advice if a credential can also be given later.
func (c *cli) load(ctx context.Context, in *install.Installation, f *configFlags, hooks []*program.Hook, secretAdvice string) error {
	credentials := install.Credentials{FromSecrets: in.FromSecrets, Advice: secretAdvice, Note: c.out.Note}
	launch, err := credentials.Describe(ctx, f.all.Launch(*f.launch), hooks, install.Describe)
	if err != nil {
		return err
	}
	if err := in.Load(ctx, launch, hooks, f.allowed(hooks), c.out.Note); err != nil {
		return err
	}
	if install.IsOn(f.given.CertManager) && !in.HasWebhooks() {
		return errors.New("--cert-manager is for webhooks, and none of these hooks has one")
	}
	in.CertManager = in.CertManager && in.HasWebhooks()
	return nil
}
