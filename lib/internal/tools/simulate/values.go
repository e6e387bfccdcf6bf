package simulate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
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
	guarded  []guardedValue
}

// A guardedValue is one that a hook has written, and that counts as a credential.
type guardedValue struct {
	keys   []string
	public [][]string
}

func newValues(given map[string]any) *values {
	v := &values{initial: utils.Values{utils.GlobalValuesKey: map[string]any{}}}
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
func (v *values) guard(patch utils.ValuesPatch, public [][]string) {
	for _, step := range patch.Operations {
		guarded := guardedValue{v.objectKeys(step.Path), public}
		known := slices.ContainsFunc(v.guarded, func(other guardedValue) bool { return reflect.DeepEqual(other, guarded) })
		if !known && string(step.Value) != "{}" {
			v.guarded = append(v.guarded, guarded)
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
