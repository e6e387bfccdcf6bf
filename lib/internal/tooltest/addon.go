package tooltest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// An AddonQuestion has the path of a Hook, the name of a Module, or else Values and a Patch.
type AddonQuestion struct {
	Hook, Module string
	Values       json.RawMessage
	Patch        string
}

// AskAddonOperator starts tests/operators/judge, which tests/run builds. Without that program, it skips the test.
func AskAddonOperator(t *testing.T) func(AddonQuestion) string {
	t.Helper()
	dir := os.Getenv("HOOKSET_TEST_OPERATORS")
	if dir == "" {
		t.Skip("addon-operator is not built; use tests/run")
	}
	judge := exec.Command(filepath.Join(dir, "oldest", "judge"))
	questions, err := judge.StdinPipe()
	Must(t, err)
	printed, err := judge.StdoutPipe()
	Must(t, err)
	Must(t, judge.Start())
	t.Cleanup(func() {
		Must(t, questions.Close())
		Must(t, judge.Wait())
	})
	answers := json.NewDecoder(printed)
	return func(question AddonQuestion) (answer string) {
		Must(t, json.NewEncoder(questions).Encode(question))
		Must(t, answers.Decode(&answer))
		return answer
	}
}
