// Package image puts hooks into a container image, with no container engine.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// user is that of the Dockerfile and of the generated Deployment.
const user = "65532:65532"

// debugSocket replaces a default that only root can write.
const debugSocket = "DEBUG_UNIX_SOCKET=/tmp/debug.socket"

// Architectures returns those of platforms such as linux/amd64, in a fixed order.
func Architectures(platforms []string) (architectures []string, _ error) {
	for _, platform := range platforms {
		arch, isLinux := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(platform)), "/v8"), "linux/")
		if !isLinux || arch != "amd64" && arch != "arm64" {
			return nil, fmt.Errorf("the platform %q is neither linux/amd64 nor linux/arm64", platform)
		}
		architectures = append(architectures, arch)
	}
	if len(architectures) == 0 {
		return nil, errors.New("no platform is named")
	}
	return slices.Compact(slices.Sorted(slices.Values(architectures))), nil
}

// Content is what the image for one architecture holds.
type Content struct {
	Arch  string
	Hooks []*program.Hook
	// Base names an image that has an operator. Otherwise Operator returns the path of hookset-operator.
	Base     string
	Operator func() (string, error)
}

// Build gives the same image for the same files, whatever their times and owners.
func (c Content) Build(ctx context.Context) (v1.Image, error) {
	hooks, err := c.hookFiles()
	if err != nil {
		return nil, err
	}
	var base v1.Image
	if c.Base == "" {
		base, err = c.operatorImage()
	} else {
		base, err = c.pullBase(ctx)
	}
	if err != nil {
		return nil, err
	}
	withHooks, err := addLayer(base, "the hooks", hooks)
	if err != nil {
		return nil, err
	}
	file, err := withHooks.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := *file.Config.DeepCopy()
	config.User = user
	config.Env = append(slices.DeleteFunc(config.Env, func(variable string) bool { return strings.HasPrefix(variable, "DEBUG_UNIX_SOCKET=") }), debugSocket)
	return mutate.Config(withHooks, config)
}

// operatorImage has the operator in a layer of its own, so that a changed hook pushes little.
func (c Content) operatorImage() (v1.Image, error) {
	path, err := c.Operator()
	if err != nil {
		return nil, err
	}
	operator, err := readFile(path)
	if err != nil {
		return nil, err
	}
	blank, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: c.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{install.OperatorPath}, Cmd: []string{"start"}, WorkingDir: "/",
			Env: []string{"SHELL_OPERATOR_HOOKS_DIR=/hooks", "LOG_TYPE=json"},
		},
	})
	if err != nil {
		return nil, err
	}
	blank = mutate.ConfigMediaType(mutate.MediaType(blank, types.OCIManifestSchema1), types.OCIConfigJSON)
	system, err := addLayer(blank, "root certificates and /tmp", systemFiles())
	if err != nil {
		return nil, err
	}
	return addLayer(system, "hookset-operator", files{install.OperatorPath: operator})
}

func registryOptions(ctx context.Context, more ...remote.Option) []remote.Option {
	return append(more, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

func (c Content) pullBase(ctx context.Context) (v1.Image, error) {
	reference, err := name.ParseReference(c.Base)
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	base, err := remote.Image(reference, registryOptions(ctx, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: c.Arch}))...)
	if err != nil {
		return nil, fmt.Errorf("cannot pull %s: %w", c.Base, err)
	}
	config, err := base.ConfigFile()
	if err == nil && (config.OS != "linux" || config.Architecture != c.Arch) {
		err = fmt.Errorf("%s is for %s/%s, not for linux/%s; see --platform", c.Base, config.OS, config.Architecture, c.Arch)
	}
	return base, err
}

// An Artifact is what gets a tag: one image, or an index of one for each architecture.
type Artifact interface {
	mutate.Appendable
	remote.Taggable
}

// Join makes an index of several images.
func Join(images []v1.Image) (Artifact, error) {
	if len(images) == 1 {
		return images[0], nil
	}
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		config, configErr := image.ConfigFile()
		mediaType, typeErr := image.MediaType()
		if err := cmp.Or(configErr, typeErr); err != nil {
			return nil, err
		}
		if mediaType == types.DockerManifestSchema2 {
			index = mutate.IndexMediaType(index, types.DockerManifestList)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return index, nil
}
