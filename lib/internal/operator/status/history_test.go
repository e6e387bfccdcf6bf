package status

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func summary(problems []protocol.Problem) string {
	var parts []string
	for _, p := range problems {
		parts = append(parts, fmt.Sprint(p.State, " ", p.Object, " ", p.Since.Unix()))
	}
	return strings.Join(parts, ", ")
}

func TestHistory(t *testing.T) {
	problem := func(state, reason string) []protocol.Problem {
		return []protocol.Problem{{State: state, Object: "a", Reason: reason}}
	}
	refused, stalled := problem(protocol.WriteRefused, ""), problem(protocol.Stalled, "")
	h := History{Earlier: []protocol.Problem{{State: protocol.Waiting, Object: "a", Since: time.Unix(-5, 0)}}}
	for second, step := range []struct {
		run  Run
		want string // the problems, those that have begun, those that have ended, and whether the hook fails
	}{
		{Run{Problems: problem(protocol.Waiting, "x")}, "waiting a -5|waiting a -5||false"},
		{Run{Problems: problem(protocol.Waiting, "y")}, "waiting a -5|waiting a -5|waiting a -5|false"},
		{Run{Problems: refused}, "refused a 2|refused a 2|waiting a -5|false"},
		{Run{Problems: append(stalled, refused...)}, "refused a 2|||false"},
		{Run{Problems: stalled}, "refused a 2|||false"},
		{Run{Group: protocol.ReportBinding}, "refused a 2|||false"},
		{Run{IsPartial: true}, "refused a 2|||false"},
		{Run{Failure: "crash"}, "refused a 2|||true"},
		{Run{Group: protocol.ReportBinding}, "refused a 2|||true"},
		{Run{Problems: stalled, Written: map[string]bool{"a": true}}, "||refused a 2|false"},
		{Run{Problems: stalled, Written: map[string]bool{"a": true}}, "stalled a 10|stalled a 10||false"},
		{Run{IsPartial: true}, "stalled a 10|||false"},
		{Run{}, "||stalled a 10|false"},
	} {
		step.run.Time = time.Unix(int64(second), 0)
		begun, ended := h.Add(step.run)
		var hook Hook
		h.Describe(&hook)
		tooltest.Equal(t, fmt.Sprint(second, ": ", summary(hook.Problems), "|", summary(begun), "|", summary(ended), "|", hook.IsFailing), fmt.Sprint(second, ": ", step.want))
	}
}

func TestReportFitsIntoAConfigMap(t *testing.T) {
	const count = 80_000
	hooks := []Hook{{Name: "small", Problems: []protocol.Problem{{Object: "a"}}}, {Name: "large"}}
	for range count {
		hooks[1].Problems = append(hooks[1].Problems, protocol.Problem{Object: rand.Text()})
	}
	encoded, err := Report{Hooks: hooks}.Encode()
	tooltest.Must(t, err)
	decoded, err := Decode(encoded)
	tooltest.Must(t, err)
	large := decoded.Hooks[1]
	tooltest.Equal(t, len(encoded) < 1<<20 && large.Unlisted > 0, "true")
	tooltest.Equal(t, fmt.Sprint(len(decoded.Hooks[0].Problems), len(large.Problems)+large.Unlisted), fmt.Sprint(1, count))
}
