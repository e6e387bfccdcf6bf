package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/flant/shell-operator/pkg/hook/config"
	"sigs.k8s.io/yaml"
)

const (
	beforeHelm      = "beforeHelm"
	afterHelm       = "afterHelm"
	afterDeleteHelm = "afterDeleteHelm"
)

// A Config is a hook's bindings as the operator loads them.
type Config struct {
	config.HookConfig
	// HelmOrders holds the order of each Helm binding that the hook has.
	HelmOrders map[string]float64
}

// Config asks a hook for its bindings.
func (l Launch) Config(ctx context.Context, p Program) (Config, error) {
	printed, _, err := l.exec(ctx, p, nil, "--config")
	if err != nil {
		return Config{}, fmt.Errorf("--config failed: %w", err)
	}
	var fields map[string]json.RawMessage
	if err := yaml.Unmarshal([]byte(printed), &fields); err != nil || len(fields) == 0 {
		return Config{}, fmt.Errorf("--config must print a YAML or JSON object, and nothing else: %w", cmp.Or(err, errors.New("it is empty")))
	}
	// addon-operator's schema is shell-operator's with these three added.
	c := Config{HelmOrders: map[string]float64{}}
	for _, binding := range []string{beforeHelm, afterHelm, afterDeleteHelm} {
		if fields[binding] == nil {
			continue
		}
		if !l.Addon {
			return Config{}, fmt.Errorf("shell-operator exits at start on %s, which only addon-operator knows", binding)
		}
		var order int
		if json.Unmarshal(fields[binding], &order) != nil {
			return Config{}, fmt.Errorf("%s must be a whole number", binding)
		}
		c.HelmOrders[binding] = float64(order)
		delete(fields, binding)
	}
	if len(c.HelmOrders) > 0 {
		if len(fields) == 1 && fields["configVersion"] != nil || len(fields) == 0 {
			c.Version = "v1"
			return c, nil
		}
		rest, err := yaml.Marshal(fields)
		if err != nil {
			return Config{}, err
		}
		printed = string(rest)
	}
	if err := c.LoadAndValidate([]byte(printed)); err != nil {
		return Config{}, fmt.Errorf("the operator would refuse its config: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return c, nil
}
