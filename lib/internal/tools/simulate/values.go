package simulate

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Values are a module's values under addon-operator.
type Values struct {
	initial, current map[string]any
	// module is the one key that hooks may change. It is empty if the values do not show it.
	module string
	// guarded holds the written values that count as credentials: by hook, the keys of each JSON pointer.
	guarded map[string]map[string][]string
}

func newValues(given map[string]any) *Values {
	v := &Values{initial: map[string]any{program.GlobalValuesKey: map[string]any{}}, guarded: map[string]map[string][]string{}}
	maps.Copy(v.initial, given)
	var modules []string
	for key, value := range v.initial {
		if value == nil {
			v.initial[key] = map[string]any{}
		}
		if key != program.GlobalValuesKey && !strings.HasSuffix(key, program.EnabledSuffix) {
			modules = append(modules, key)
		}
	}
	v.current = v.initial
	if len(modules) == 1 {
		v.module = modules[0]
	}
	return v
}

// JSON is what a hook reads.
func (v *Values) JSON() ([]byte, error) { return json.Marshal(v.current) }

// Apply takes a run's values patch, and returns the pointer of a value that has changed, or "".
func (v *Values) Apply(run program.Run) (changed string, _ error) {
	patch := run.ValuesPatch
	if err := patch.Check(v.module); err != nil {
		return "", err
	}
	next, differs, err := patch.Apply(v.current)
	if err != nil {
		return "", fmt.Errorf("addon-operator cannot apply its values patch: %w", err)
	}
	if !differs {
		return "", nil
	}
	v.current = next
	return patch[len(patch)-1].Path, nil
}

// Guard marks what a patch has written or removed, apart from the empty parents that it has added.
func (v *Values) Guard(hook string, patch program.ValuesPatch) {
	if v.guarded[hook] == nil {
		v.guarded[hook] = map[string][]string{}
	}
	for _, step := range patch {
		keys := v.objectKeys(step.Path)
		// A list that has become an object must not narrow what is guarded already.
		known, isKnown := v.guarded[hook][step.Path]
		if string(step.Value) != "{}" && (!isKnown || len(keys) < len(known)) {
			v.guarded[hook][step.Path] = keys
		}
	}
}

// objectKeys cuts a JSON pointer off at the first list, since a policy cannot name an element.
func (v *Values) objectKeys(pointer string) []string {
	keys := program.PointerKeys(pointer)
	at := v.current
	for i, key := range keys {
		if _, isList := at[key].([]any); isList {
			return keys[:i+1]
		}
		at, _ = at[key].(map[string]any)
	}
	return keys
}
