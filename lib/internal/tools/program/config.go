package program

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/flant/shell-operator/pkg/hook/config"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/safeyaml"
)

// A Config is a hook's bindings as the operator loads them.
type Config struct {
	config.HookConfig
	// HelmOrders holds the order of each Helm binding that the hook has.
	HelmOrders map[string]float64
	// Fields are the members of the config as the hook has printed them.
	Fields map[string]json.RawMessage
}

// Configure asks a hook for its bindings. After an error the hook has none.
func (l Launch) Configure(ctx context.Context, h *Hook) (err error) {
	h.Config, err = l.askConfig(ctx, h)
	if err != nil && !h.Described && h.usesModule("github.com/deckhouse/module-sdk") {
		return fmt.Errorf("%w; programs on deckhouse/module-sdk speak a protocol that only addon-operator knows, and hookctl does not run them", err)
	}
	return err
}

func (l Launch) askConfig(ctx context.Context, h *Hook) (Config, error) {
	staged := l.stage(h)
	printed, _, err := l.exec(ctx, h, staged, files{}, protocol.ConfigFlag)
	if err != nil {
		return Config{}, fmt.Errorf("--config failed: %w", err)
	}
	if err := safeyaml.CheckAliases([]byte(printed)); err != nil {
		return Config{}, fmt.Errorf("its config is refused: %w", err)
	}
	var fields map[string]json.RawMessage
	err = safeyaml.Censor(yaml.Unmarshal([]byte(printed), &fields))
	if err == nil && len(fields) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return Config{}, fmt.Errorf("--config must print a YAML or JSON object, and nothing else: %w", staged.explain(err))
	}
	// addon-operator's schema is shell-operator's with these three added.
	c := Config{HelmOrders: map[string]float64{}, Fields: fields}
	for _, binding := range []string{protocol.BeforeHelm, protocol.AfterHelm, protocol.AfterDeleteHelm} {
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
		onlyVersion := len(fields) == 1 && fields["configVersion"] != nil
		if onlyVersion || len(fields) == 0 {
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
