package program

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/deckhouse/module-sdk/pkg/utils"
)

// Beside a key for each module, addon-operator's values have these.
const (
	GlobalValuesKey = "global"
	// EnabledSuffix follows a module's key in that of its switch.
	EnabledSuffix = "Enabled"
)

// A ValuesPatch is the steps of a JSON patch on a module's values.
type ValuesPatch []sdk.ValuesPatchOperation

// The decoder's own error could quote a credential.
var errValuesPatch = errors.New("addon-operator would refuse its values patch, which is not a JSON patch")

// ParseValuesPatch reads a stream of steps and of lists of steps. Like addon-operator, it passes over any other JSON value.
func ParseValuesPatch(file []byte) (patch ValuesPatch, _ error) {
	var steps []any
	for decoder := json.NewDecoder(bytes.NewReader(file)); len(bytes.TrimSpace(file[decoder.InputOffset():])) > 0; {
		var document any
		if decoder.Decode(&document) != nil {
			return nil, errValuesPatch
		}
		switch document := document.(type) {
		case []any:
			steps = append(steps, document...)
		case map[string]any:
			steps = append(steps, document)
		}
	}
	text, _ := json.Marshal(steps) // they were decoded from JSON
	if json.Unmarshal(text, &patch) != nil {
		return nil, errValuesPatch
	}
	return patch, nil
}

// Check has addon-operator's rules, whose own errors would quote the values.
// module is the one key that the hook may change, or "" if that is not known.
func (p ValuesPatch) Check(module string) error {
	for _, step := range p {
		root, _, _ := strings.Cut(strings.TrimPrefix(step.Path, "/"), "/")
		switch {
		case step.Op != "add" && step.Op != "remove":
			return fmt.Errorf("addon-operator takes only add and remove in a values patch, not %q", step.Op)
		case root == GlobalValuesKey || (module != "" && root != module):
			return fmt.Errorf("addon-operator lets a hook change only its own module's values, not %s", step.Path)
		}
	}
	return nil
}

// Apply returns the patched values, with the library that addon-operator uses for that.
func (p ValuesPatch) Apply(values map[string]any) (patched map[string]any, hasChanged bool, _ error) {
	if len(p) == 0 {
		return values, false, nil
	}
	text, _ := json.Marshal(p) // it was decoded from JSON
	steps, stepsErr := sdk.DecodePatch(text)
	before, valuesErr := json.Marshal(values)
	if err := errors.Join(stepsErr, valuesErr); err != nil {
		return nil, false, err
	}
	after, err := steps.Apply(before)
	if err != nil || bytes.Equal(before, after) {
		return values, false, err
	}
	err = json.Unmarshal(after, &patched)
	return patched, true, err
}
