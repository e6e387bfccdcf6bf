package hookctl

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

const applyStep, deleteStep, advanceStep = "apply", "delete", "advance"

// stepFlags is the repeatable flag --then.
type stepFlags []stepFlag

type stepFlag struct {
	action, argument string
	advance          time.Duration
}

func (s *stepFlags) String() string { return "" }
func (s *stepFlags) Type() string   { return "apply=FILE|delete=FILE|advance=DURATION" }

func (s *stepFlags) Set(text string) error {
	action, argument, _ := strings.Cut(text, "=")
	flag := stepFlag{action: strings.ToLower(action), argument: argument}
	if !slices.Contains([]string{applyStep, deleteStep, advanceStep}, flag.action) || argument == "" {
		return errors.New("want apply=FILE, delete=FILE or advance=DURATION")
	}
	if flag.action == advanceStep {
		flag.advance, _ = time.ParseDuration(strings.ToLower(argument)) // 0 after an error
		if flag.advance <= 0 {
			return errors.New("want a duration above 0 in hours, minutes or seconds, as in 48h or 1m30s")
		}
	}
	*s = append(*s, flag)
	return nil
}

// addTo reads every file before anything runs, so that a mistake in the last one costs no wait.
func (s stepFlags) addTo(sim *simulate.Simulation, stdin io.Reader, user simulate.User) error {
	for _, flag := range s {
		step := simulate.Step{Title: "then " + flag.action + "=" + flag.argument, Advance: flag.advance, User: user}
		if flag.action == advanceStep {
			sim.Steps = append(sim.Steps, step)
			continue
		}
		objects, err := sim.ReadStep(stdin, flag.argument)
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
