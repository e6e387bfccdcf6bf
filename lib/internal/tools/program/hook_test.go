package program

import (
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

// As a script, it would have its Sensitive fields printed.
func TestHookThatCannotBeAskedIsNotTakenForAScript(t *testing.T) {
	h := &Hook{Name: "hook", Path: tooltest.Write(t, "hook", "no program"), modules: []string{host.OwnModule}}
	tooltest.Contains(t, Launch{}.Describe(t.Context(), h), "hook --describe failed")
}
