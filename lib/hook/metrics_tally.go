package hook

import (
	"slices"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// maxWarnings is how many objects with one problem a run logs.
const maxWarnings = 10

// A Tally reports the objects that a run passes over, by reason. Make one with [Output.Tally].
type Tally struct {
	out     *Output
	gauge   string
	reasons []string
	counts  []int
}

// Tally starts a gauge with the label "reason". It has a series for each of the reasons, also at zero,
// so that an alert ends with its problem.
func (out *Output) Tally(gauge string, reasons ...string) *Tally {
	out.checkOpen()
	t := &Tally{out: out, gauge: gauge, reasons: slices.Clone(reasons), counts: make([]int, len(reasons))}
	out.ledgers = append(out.ledgers, t)
	return t
}

// Add counts one problem, and logs it as a warning. Only the first ten of each reason are logged,
// since a whole fleet may have the same one in every run. hookctl status lists all. Never give it Secret data.
func (t *Tally) Add(object Ref, reason, message string) {
	t.out.checkOpen()
	at := slices.Index(t.reasons, reason)
	if at < 0 {
		abort("%q is not one of the reasons of gauge %s", reason, t.gauge)
	}
	t.counts[at]++
	if t.counts[at] <= maxWarnings {
		t.out.in.Log.Warn(message, "object", object.String(), "reason", reason)
	}
	t.out.addProblem(protocol.Problem{State: protocol.Skipped, Reason: reason, Message: message}, object)
}

func (t *Tally) close(out *Output) {
	for i, reason := range t.reasons {
		out.Gauge(t.gauge, float64(t.counts[i]), map[string]string{"reason": reason})
	}
}
