package hookctl

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

const applyStep, deleteStep = "apply", "delete"

// stepFlags is the repeatable flag --then.
type stepFlags []stepFlag

type stepFlag struct{ action, path string }

func (s *stepFlags) String() string { return "" }
func (s *stepFlags) Type() string   { return "apply=FILE|delete=FILE" }

func (s *stepFlags) Set(text string) error {
	action, path, _ := strings.Cut(text, "=")
	action = strings.ToLower(action)
	if (action != applyStep && action != deleteStep) || path == "" {
		return errors.New("want apply=FILE or delete=FILE")
	}
	*s = append(*s, stepFlag{action, path})
	return nil
}

// addTo reads every file before anything runs, so that a mistake in the last one costs no wait.
func (s stepFlags) addTo(sim *simulate.Simulation, stdin io.Reader, user simulate.User) error {
	for _, flag := range s {
		step := simulate.Step{Title: "then " + flag.action + "=" + flag.path, User: user}
		objects, err := sim.ReadStep(stdin, flag.path)
		if err != nil {
			return fmt.Errorf("%s: %w", step.Title, err)
		}
		if flag.action == applyStep {
			step.Apply = objects
		} else {
			step.Delete = objects
		}
		sim.Steps = append(sim.Steps, step)
	}
	return nil
}
