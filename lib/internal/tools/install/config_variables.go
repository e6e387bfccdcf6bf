package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube/spelling"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A Variable of the operator has a Value, or comes from a Secret.
type Variable struct {
	Value  string                    `json:"value,omitempty"`
	Secret *corev1.SecretKeySelector `json:"secret,omitempty"`
	Origin Origin                    `json:"-"`
}

// An Origin says where a Variable was given.
type Origin int

// These are the Origins.
const (
	// FromChart is an earlier call of hookctl chart.
	FromChart Origin = iota
	FromFlag
	// FromSettings and FromEnv are those keys of hookset.yaml.
	FromSettings
	FromEnv
)

// Set takes a flag's NAME=VALUE.
func (c *Config) Set(text string) {
	name, value, _ := strings.Cut(text, "=")
	c.Variables = mapOver(map[string]Variable{name: {Value: value, Origin: FromFlag}}, c.Variables)
}

// SetFromSecret takes NAME=SECRET/KEY, or NAME=SECRET for the key NAME. Its error quotes nothing, as the text may be the credential.
func (c *Config) SetFromSecret(text string) error {
	name, source, _ := strings.Cut(text, "=")
	secret, key, hasKey := strings.Cut(source, "/")
	if !hasKey {
		key = name
	}
	selector := secretSelector(secret, key)
	if selector == nil || len(validation.IsEnvVarName(name)) > 0 {
		return errors.New("--set-from-secret wants NAME=SECRET/KEY, as in API_TOKEN=my-secret/token")
	}
	if given, isGiven := c.Variables[name]; isGiven && given.Secret == nil {
		return fmt.Errorf("%s is given with both --set and --set-from-secret", name)
	}
	c.Variables = mapOver(map[string]Variable{name: {Secret: selector, Origin: FromFlag}}, c.Variables)
	return nil
}

// secretSelector returns nil for what cannot name an entry of a Secret.
func secretSelector(secret, key string) *corev1.SecretKeySelector {
	if len(validation.IsDNS1123Subdomain(secret))+len(validation.IsConfigMapKey(key)) > 0 {
		return nil
	}
	return &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
}

// Launch returns base with the operator, and with the Variables that have a value.
func (c Config) Launch(base program.Launch) program.Launch {
	base.Addon = c.Operator == protocol.AddonOperator
	base.HooksetOperator = c.Operator == protocol.HooksetOperator
	base.Settings = nil
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		if variable := c.Variables[name]; variable.Secret == nil {
			base = base.With(name, variable.Value)
		}
	}
	return base
}

// FitVariables holds the Variables that no flag has given against the hooks' settings. It removes those that are meant for other
// hooks: a chart's earlier ones, or those of hookset.yaml if areOtherHooks is set. It refuses any other that does not fit.
func (c Config) FitVariables(ctx context.Context, launch program.Launch, hooks []*program.Hook, areOtherHooks bool, note func(string)) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Variables)), func(name string) bool { return c.Variables[name].Origin == FromFlag })
	if len(names) == 0 {
		return nil
	}
	credentials, err := secretSettings(ctx, launch, hooks)
	if err != nil {
		return err
	}
	declared := launch.DeclaredSettings(hooks)
	for _, name := range names {
		variable, isDeclared, exported := c.Variables[name], slices.Contains(declared, name), os.Getenv(name)
		isUnknown := !isDeclared && !program.HasScripts(hooks)
		switch {
		case variable.Origin == FromChart && isUnknown && strings.HasPrefix(name, protocol.Prefix), variable.Origin == FromSettings && isUnknown && areOtherHooks:
			note("Leaving out " + name + ", which none of these hooks has.")
			delete(c.Variables, name)
		case variable.Origin == FromChart:
			if isDeclared && exported != "" && variable.Secret == nil {
				delete(c.Variables, name) // the environment names it anew
			} else if variable.Value != "" {
				note("Keeping " + name + "=" + variable.Value + " from an earlier call; --set " + name + "= clears it.")
			}
		case !isDeclared && slices.Contains(program.OperatorSettings, name):
			return fmt.Errorf("%s: %s needs operator: %s", FileName, name, protocol.HooksetOperator)
		case variable.Origin == FromSettings && isUnknown:
			return fmt.Errorf("%s: none of the hooks has the setting %s; %s", FileName, name, suggest(name, declared, "another variable of the operator belongs under env"))
		case variable.Origin == FromEnv && isDeclared:
			return fmt.Errorf("%s: %s belongs under settings", FileName, name)
		case variable.Secret == nil && slices.Contains(credentials, name):
			return fmt.Errorf("%s: %s is a credential, so only name its Secret, as in {secret: my-secret, key: token}", FileName, name)
		case variable.Secret == nil && isDeclared && exported != "" && exported != variable.Value:
			note("Taking " + name + " from " + FileName + ", and not from the environment.")
		}
	}
	return nil
}

// suggest names the known word that is close to a typed one, or else gives the advice.
func suggest(typed string, known []string, advice string) string {
	if meant := spelling.Meant(typed, known); meant != "" {
		return "did you mean " + meant + "?"
	}
	return advice
}

// Local is Launch for hooks that run here on a cluster's objects. It leaves out the file's variables that
// concern only the operator, would write on this machine, or would hide what the hooks decide.
func (c Config) Local(base program.Launch) program.Launch {
	c.Variables = maps.Clone(c.Variables)
	left := append([]string{protocol.DryRun, protocol.RecordDir, protocol.RecordLimit}, program.OperatorSettings...)
	maps.DeleteFunc(c.Variables, func(name string, v Variable) bool {
		return v.Origin == FromEnv || v.Origin == FromSettings && slices.Contains(left, name)
	})
	return c.Launch(base)
}
