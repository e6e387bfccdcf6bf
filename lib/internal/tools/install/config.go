package install

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Config is what a user has said about an installation, in hookset.yaml or with flags. An empty field says nothing.
type Config struct {
	Hooks     []string `json:"hooks,omitempty"`
	Name      string   `json:"name,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Operator  string   `json:"operator,omitempty"`

	Image     string   `json:"image,omitempty"`
	Base      string   `json:"base,omitempty"`
	Platforms []string `json:"platforms,omitempty"`

	Bootstrap   *bool `json:"bootstrap,omitempty"`
	CertManager *bool `json:"certManager,omitempty"`
	CRDs        *bool `json:"crds,omitempty"`

	Allow     []string            `json:"allow,omitempty"`
	Requests  corev1.ResourceList `json:"requests,omitempty"`
	Limits    corev1.ResourceList `json:"limits,omitempty"`
	Variables map[string]Variable `json:"variables,omitempty"`
}

// Over returns base with all that c says in its place.
func (c Config) Over(base Config) Config {
	return Config{
		Hooks: listOr(c.Hooks, base.Hooks), Name: cmp.Or(c.Name, base.Name), Namespace: cmp.Or(c.Namespace, base.Namespace), Operator: cmp.Or(c.Operator, base.Operator),
		Image: cmp.Or(c.Image, base.Image), Base: cmp.Or(c.Base, base.Base), Platforms: listOr(c.Platforms, base.Platforms),
		Bootstrap: cmp.Or(c.Bootstrap, base.Bootstrap), CertManager: cmp.Or(c.CertManager, base.CertManager), CRDs: cmp.Or(c.CRDs, base.CRDs),
		Allow: listOr(c.Allow, base.Allow), Requests: mapOver(c.Requests, base.Requests), Limits: mapOver(c.Limits, base.Limits),
		Variables: mapOver(c.Variables, base.Variables),
	}
}

func listOr(list, otherwise []string) []string {
	if len(list) == 0 {
		return otherwise
	}
	return list
}

func mapOver[M ~map[K]V, K comparable, V any](top, base M) M {
	merged := M{}
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}

// IsOn reads a switch of a Config.
func IsOn(choice *bool) bool { return choice != nil && *choice }

// MoveHooks takes the hooks' paths as starting in one folder, and returns them as seen from another. Names and import paths stay.
func (c Config) MoveHooks(from, to string) (Config, error) {
	c.Hooks = slices.Clone(c.Hooks)
	for i, ref := range c.Hooks {
		path := ref
		if !filepath.IsAbs(ref) {
			path = filepath.Join(from, ref)
		}
		if _, err := os.Stat(strings.TrimSuffix(path, "...")); err != nil && !strings.HasPrefix(ref, ".") {
			continue
		}
		path, pathErr := filepath.Abs(path)
		start, startErr := filepath.Abs(to)
		moved, err := filepath.Rel(start, path)
		if err := cmp.Or(pathErr, startErr, err); err != nil {
			return c, err
		}
		if filepath.IsLocal(moved) {
			moved = "./" + moved
		}
		c.Hooks[i] = moved
	}
	return c, nil
}

// ParseResources reads quantities by the names of their resources.
func ParseResources(quantities map[string]string) (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for name, text := range quantities {
		known := corev1.ResourceName(strings.ToLower(name))
		if !slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, known) {
			return nil, fmt.Errorf("%q is none of cpu, memory and ephemeral-storage", name)
		}
		quantity, err := resource.ParseQuantity(text)
		// 512m of memory is half a byte.
		if err != nil || quantity.Sign() < 0 || known != corev1.ResourceCPU && strings.HasSuffix(text, "m") {
			return nil, fmt.Errorf("%s is %q, but must be a quantity such as 100m of cpu or 512Mi of memory", name, text)
		}
		list[known] = quantity
	}
	return list, nil
}

// Allowed returns what the scripts among the hooks may do.
func (c Config) Allowed() (allowed []protocol.Permission) {
	for _, text := range c.Allow {
		permission, _ := program.ParseAllowed(text) // its flag or its file has checked it
		allowed = append(allowed, permission)
	}
	return allowed
}

// Installation has yet to be loaded.
func (c Config) Installation() Installation {
	in := Installation{
		Name: cmp.Or(c.Name, AppName), Namespace: c.Namespace, Image: c.Image, Bootstrap: IsOn(c.Bootstrap), CertManager: IsOn(c.CertManager),
		Resources: corev1.ResourceRequirements{Requests: c.Requests, Limits: c.Limits}, FromSecrets: FromSecrets{},
	}
	for name, variable := range c.Variables {
		if variable.Secret != nil {
			in.FromSecrets[name] = *variable.Secret
		}
	}
	return in
}
