package simulate

import (
	"fmt"
	"maps"
	"strings"

	"github.com/flant/addon-operator/pkg/utils"

	"github.com/hookset/hookset/lib/internal/tools/operation"
)

// values are a module's values under addon-operator.
type values struct {
	initial, current utils.Values
	// module is the one key that hooks may change. It is empty if the values do not show it.
	module   string
	rendered bool
	// guarded holds the written values that count as credentials: by hook, the keys of each JSON pointer.
	guarded map[string]map[string][]string
}

func newValues(given map[string]any) *values {
	v := &values{initial: utils.Values{utils.GlobalValuesKey: map[string]any{}}, guarded: map[string]map[string][]string{}}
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
	v.current = v.initial
	if len(modules) == 1 {
		v.module = modules[0]
	}
	return v
}

// apply returns the pointer of a value that changed, or "".
func (v *values) apply(patch utils.ValuesPatch) (changed string, err error) {
	next, differs, err := utils.ApplyValuesPatch(v.current, patch, utils.Strict)
	if err != nil {
		return "", fmt.Errorf("addon-operator cannot apply its values patch: %w", err)
	}
	if !differs {
		return "", nil
	}
	v.current = next
	v.rendered = false
	return patch.Operations[len(patch.Operations)-1].Path, nil
}

// guard marks what a patch has written or removed, apart from the empty parents that it has added.
func (v *values) guard(hook string, patch utils.ValuesPatch) {
	if v.guarded[hook] == nil {
		v.guarded[hook] = map[string][]string{}
	}
	for _, step := range patch.Operations {
		keys := v.objectKeys(step.Path)
		// A list that has become an object must not narrow what is guarded already.
		known, isKnown := v.guarded[hook][step.Path]
		if string(step.Value) != "{}" && (!isKnown || len(keys) < len(known)) {
			v.guarded[hook][step.Path] = keys
		}
	}
}

// objectKeys cuts a JSON pointer off at the first list, since a policy cannot name an element.
func (v *values) objectKeys(pointer string) []string {
	keys := operation.PointerKeys(pointer)
	at := map[string]any(v.current)
	for i, key := range keys {
		if _, isList := at[key].([]any); isList {
			return keys[:i+1]
		}
		at, _ = at[key].(map[string]any)
	}
	return keys
}
