// Command judge lets the main module's tests ask addon-operator's own code, which that module cannot link.
// It reads a stream of questions as JSON, and prints an answer to each.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	"github.com/flant/addon-operator/pkg/utils"
)

// A question has a Hook, a Module, or else Values and a Patch.
type question struct {
	Hook   string
	Module string
	Values utils.Values
	Patch  string
}

func main() {
	log.SetDefault(log.NewNop())
	questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for questions.More() {
		var q question
		if err := questions.Decode(&q); err != nil {
			fail(err)
		}
		answer, err := q.answer()
		if err != nil {
			answer = "refused: " + err.Error()
		}
		if err := answers.Encode(answer); err != nil {
			fail(err)
		}
	}
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func (q question) answer() (string, error) {
	switch {
	case q.Hook != "":
		return helmBindings(q.Hook)
	case q.Module != "":
		return utils.ModuleNameToValuesKey(q.Module) + " " + utils.ModuleNameFromValuesKey(q.Module), nil
	}
	patch, err := utils.ValuesPatchFromBytes([]byte(q.Patch))
	if err != nil {
		return "", err
	}
	values, _, err := utils.ApplyValuesPatch(q.Values, *patch, utils.Strict)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(values)
	return string(text), err
}

// helmBindings loads the config of the hook at a path, and gives the order of each Helm binding, or 0.
func helmBindings(path string) (string, error) {
	h := kind.NewShellHook("sample", path, "module", false, false, log.NewNop())
	if _, err := h.GetConfigForModule("embedded"); err != nil {
		return "", err
	}
	orders := make([]float64, 3)
	for i, order := range []*float64{h.GetBeforeAll(), h.GetAfterAll(), h.GetAfterDeleteHelm()} {
		if order != nil {
			orders[i] = *order
		}
	}
	return fmt.Sprint(orders), nil
}
