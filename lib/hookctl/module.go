package hookctl

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (c *cli) moduleCommand() *cobra.Command {
	launch := program.Launch{Addon: true}
	var module install.Module
	var out, arch string
	cmd := &cobra.Command{
		Use:   "module HOOK... --out DIR",
		Short: "Write an addon-operator module with these hooks",
		Long: "Write an addon-operator module into DIR/NAME, or into DIR if that ends in the name already.\n" +
			"A second call replaces the hooks, and keeps every other file.\n\n" +
			"HOOK is a hook that is built on lib/hook: its Go package, its executable, or its name.",
		Example: `  hookctl module discover-cloud-provider remove-csi-taints --out modules
  hookctl module ./hooks/remove-csi-taints --out modules/040-node-manager --arch arm64 --set 'HOOKSET_CSI_DRIVERS=*'`,
		Args: needsHooks,
	}
	c.addLaunchFlags(cmd, &launch)
	cmd.Flags().StringVar(&out, "out", "", "addon-operator's modules folder, as `DIR`")
	cmd.Flags().StringVar(&module.Name, "name", "", "the module's name (default: "+c.catalog.Module+" for the shipped hooks, and otherwise after the hooks' values or the first hook)")
	cmd.Flags().StringVar(&arch, "arch", runtime.GOARCH, "the architecture to build Go packages for")
	_ = cmd.MarkFlagRequired("out") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// What describes itself must run here, and what is installed must run in the image.
		err := c.withHooks(cmd.Context(), program.Finder{}, args, func(hooks []*program.Hook) error {
			return module.Load(cmd.Context(), launch, hooks, c.out.Note)
		})
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("name") {
			module.Name = module.DefaultName(c.catalog.Module, c.catalog.Hooks)
		}
		forImage := program.Finder{BuildFlags: []string{"-ldflags=-s -w"}, BuildEnv: []string{"GOOS=linux", "GOARCH=" + arch}}
		return c.withHooks(cmd.Context(), forImage, args, func(hooks []*program.Hook) error {
			for _, h := range hooks {
				module.Executables = append(module.Executables, h.Path)
				if !install.RunsInImage(h.Path, arch) {
					c.out.Note("hookctl: warning: " + h.Path + " is not a static linux/" + arch + " binary, so the operator's image cannot run it; name its Go package instead")
				}
			}
			return c.writeModule(module, out)
		})
	}
	return cmd
}

func (c *cli) writeModule(module install.Module, out string) error {
	dir := out
	if !strings.HasSuffix(filepath.Base(out), module.Name) {
		dir = filepath.Join(out, module.Name)
	}
	var kept []string
	var enabled bool
	err := host.Uninterrupted(func() (err error) {
		kept, err = module.Write(dir)
		if err == nil && dir != out {
			enabled, err = module.Enable(out)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range kept {
		c.out.Note("Kept your " + name + ". Delete it to have it written anew.")
	}
	if !enabled {
		c.out.Note(fmt.Sprintf("To enable the module, put %q in the values.yaml beside it.", module.Switch()))
	}
	return c.out.Print("Wrote " + dir + "\n")
}
