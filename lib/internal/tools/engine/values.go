package engine

import (
	"fmt"
	"maps"
	"strings"

	"github.com/flant/addon-operator/pkg/utils"
)

// values are a module's values under addon-operator.
type values struct {
	initial, current utils.Values
	// module is the one key that hooks may change. It is empty if the values do not show it.
	module string
	// secret holds the JSON pointers that hooks with credentials in sight have written.
	secret   map[string]bool
	rendered bool
}

func newValues(given map[string]any) *values {
	v := &values{initial: utils.Values{utils.GlobalValuesKey: map[string]any{}}, secret: map[string]bool{}}
	maps.Copy(v.initial, given)
	var modules []string
	for key, value := range v.initial {
		if value == nil {
			v.initial[key] = map[string]any{}
		}
		if key != utils.GlobalValuesKey && !strings.HasSuffix(key, utils.EnabledSuffix) {
			modules = append(modules, key)
		}
	}
	if v.current = v.initial; len(modules) == 1 {
		v.module = modules[0]
	}
	return v
}

// apply returns the pointer of a value that changed, or "".
func (v *values) apply(patch utils.ValuesPatch, secret bool) (changed string, err error) {
	for _, step := range patch.Operations {
		if err := checkStep(step.Op, step.Path, v.module); err != nil {
			return "", err
		}
		if secret && string(step.Value) != "{}" {
			v.secret[step.Path] = true
		}
	}
	next, differs, err := utils.ApplyValuesPatch(v.current, patch, utils.Strict)
	if err != nil {
		return "", fmt.Errorf("addon-operator cannot apply its values patch: %w", err)
	}
	if !differs {
		return "", nil
	}
	v.current, v.rendered = next, false
	return patch.Operations[len(patch.Operations)-1].Path, nil
}

// checkStep has addon-operator's rules, whose own errors would quote the value.
func checkStep(op, pointer, module string) error {
	root, _, _ := strings.Cut(strings.TrimPrefix(pointer, "/"), "/")
	switch {
	case op != "add" && op != "remove":
		return fmt.Errorf("addon-operator takes only add and remove in a values patch, not %q", op)
	case root == utils.GlobalValuesKey || (module != "" && root != module):
		return fmt.Errorf("addon-operator lets a hook change only its own module's values, not %s", pointer)
	}
	return nil
}
