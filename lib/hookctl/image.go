package hookctl

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/install/image"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// versionPattern keeps a version from being read as further flags of the linker.
var versionPattern = regexp.MustCompile(`^[\w.+-]*$`)

type imageFlags struct {
	*configFlags
	out, version string
	push         bool
}

func (c *cli) imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image [HOOK...]",
		Short: "Build an image with hookset-operator and these hooks, without Docker",
		Long: "Build an image with hookset-operator, root certificates and these hooks, and print its name with its digest.\n" +
			"It has no shell, so scripts need --base. A folder goes into /hooks whole, apart from hidden files.\n" + fileHelp + hookHelp,
		Example: `  hookctl image
  hookctl image ./hooks/website --tag website:1 --out website.tar && kind load image-archive website.tar
  hookctl image ./hooks --base ghcr.io/flant/shell-operator:v1.20.2 --platform linux/amd64,linux/arm64 --tag example.com/copier:1 --push`,
	}
	f := imageFlags{configFlags: addConfigFlags(cmd, &program.Launch{})}
	cmd.Flags().StringVarP(&f.given.Image, "tag", "t", "", "the image's `NAME`")
	cmd.Flags().BoolVar(&f.push, "push", false, "push the image, with Docker's credentials (default: true with "+install.FileName+" and no --out)")
	cmd.Flags().StringVar(&f.out, "out", "", "write a `FILE` for docker load, kind load image-archive or ctr images import")
	cmd.Flags().StringVar(&f.given.Base, "base", "", "put only the hooks on this `IMAGE`, which has an operator")
	cmd.Flags().StringSliceVar(&f.given.Platforms, "platform", nil, "linux/amd64, linux/arm64, or both with a comma between (default: this machine's architecture)")
	cmd.Flags().StringVar(&f.version, "version", "", "the `VERSION` that Go hooks report, and the operator too if its source has none")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := f.readHooks(args); err != nil {
			return err
		}
		if f.all.Image == "" {
			return missing("tag", "image")
		}
		if !cmd.Flags().Changed("push") {
			f.push = f.file != nil && f.out == ""
		}
		// Otherwise the manifests of the same file would be for another operator than the image has.
		if f.all.Base == "" && f.all.Operator == protocol.ShellOperator {
			return errors.New(f.path + " asks for the stock operator, so give its image as base")
		}
		if !f.push && f.out == "" {
			return errors.New("give --push or --out FILE, or the image would be thrown away")
		}
		if !versionPattern.MatchString(f.version) {
			return errors.New("--version takes only letters, digits and . _ + -, as in v1.2.0")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.publishImage(cmd.Context(), f) }
	return cmd
}

func (c *cli) publishImage(ctx context.Context, f imageFlags) error {
	tag, err := image.ParseTag(f.all.Image)
	if err != nil {
		return err
	}
	architectures, err := image.Architectures(f.all.Over(install.Config{Platforms: []string{"linux/" + runtime.GOARCH}}).Platforms)
	if err != nil {
		return err
	}
	images := make([]v1.Image, len(architectures))
	for i, arch := range architectures {
		if images[i], err = c.buildImage(ctx, f, arch); err != nil {
			return err
		}
	}
	artifact, err := image.Join(images)
	if err != nil {
		return err
	}
	if f.out != "" {
		c.out.Progress("writing " + f.out)
		err = image.Save(f.out, tag, artifact, images[max(0, slices.Index(architectures, runtime.GOARCH))])
	}
	if f.push && err == nil {
		c.out.Note("Pushing " + f.all.Image + ".")
		err = image.Push(ctx, tag, artifact, func(done, total int64) {
			c.out.Progress(fmt.Sprintf("%.1f of %.1f MB", float64(done)/1e6, float64(total)/1e6))
		})
	}
	if err != nil {
		return err
	}
	digest, err := artifact.Digest()
	if err != nil {
		return err
	}
	if f.all.Base != "" && f.all.Operator == "" && (f.file == nil || f.file.Base == "") {
		c.out.Note("If " + f.all.Base + " has the stock operator, give manifests and chart --operator " + protocol.ShellOperator + ".")
	}
	return c.out.Print(fmt.Sprintf("%s@%s\n", f.all.Image, digest))
}

func (c *cli) buildImage(ctx context.Context, f imageFlags, arch string) (v1.Image, error) {
	dir, removeDir, err := host.TempDir()
	if err != nil {
		return nil, err
	}
	defer removeDir()
	finder := program.Finder{Dir: dir, BuildFlags: imageBuildFlags(f.version), BuildEnv: []string{"GOOS=linux", "GOARCH=" + arch}}
	content := image.Content{Arch: arch, Base: f.all.Base}
	c.out.Progress(findingHooks + " for linux/" + arch)
	if content.Hooks, err = finder.FindAll(ctx, f.all.Hooks); err != nil {
		return nil, err
	}
	content.Operator = func() (string, error) {
		source, err := host.OwnSource(ctx)
		if err != nil {
			return "", err
		}
		c.out.Note("Building " + protocol.HooksetOperator + " for linux/" + arch + ". The first time, this takes some minutes.")
		if version, _ := host.OwnOrigin(); version != "" { // a folder of Go's cache does not know its own
			finder.BuildFlags = imageBuildFlags(version)
		}
		finder.BuildFlags = append(finder.BuildFlags, "-tags=grpcnotrace") // gRPC's debug pages, which nothing serves
		finder.BuildEnv = append(finder.BuildEnv, "GOWORK=off")
		operator, err := finder.FindOne(ctx, filepath.Join(source, "cmd", protocol.HooksetOperator))
		if err != nil {
			return "", err
		}
		c.out.Progress("compressing the image")
		return operator.Path, nil
	}
	return content.Build(ctx)
}

// imageBuildFlags keep the folder and the commit of the sources from changing the digest.
func imageBuildFlags(version string) []string {
	return []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid= -X " + host.OwnModule + "/lib/hook.version=" + version}
}
