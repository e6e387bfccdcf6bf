package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// maxMessage is the length at which an error is cut.
const maxMessage = 1024

// A Run is what one run has shown.
type Run struct {
	// Group is the same for the runs that decide about the same objects.
	Group string
	Time  time.Time
	// Failure is the hook's own, after which nothing was written.
	Failure string
	// Problems are those that the hook has reported, and the writes that were refused.
	Problems []protocol.Problem
	Unlisted int
	// IsPartial is set if the run has not asked again for all writes that are still wanted.
	IsPartial bool
	// Written has the objects whose writes the server has taken.
	Written map[string]bool
}

// A History sums up the runs of one hook. It is not safe for concurrent use.
type History struct {
	// Earlier are the problems that the operator before this one has had. They keep their times.
	Earlier []protocol.Problem

	lastRun   time.Time
	lastError Failure
	groups    map[string]*group
}

type group struct {
	failure  Failure
	problems []protocol.Problem
	unlisted int
}

// A problemKey leaves out the message, which may differ in each run.
type problemKey struct{ state, object, reason string }

func keyOf(p protocol.Problem) problemKey { return problemKey{p.State, p.Object, p.Reason} }

// Add returns the problems that have begun and ended with the run.
func (h *History) Add(run Run) (begun, ended []protocol.Problem) {
	if h.groups == nil {
		h.groups = map[string]*group{}
	}
	g := h.groups[run.Group]
	if g == nil {
		g = &group{}
		h.groups[run.Group] = g
	}
	if run.Group != protocol.ReportBinding {
		h.lastRun = run.Time
	}
	g.failure = Failure{}
	if run.Failure != "" {
		g.failure = Failure{run.Time, Cut(run.Failure)}
		h.lastError = g.failure
		return nil, nil
	}
	now := run.withLastingRefusals(g.problems)
	date(now, slices.Concat(h.Earlier, g.problems), run.Time)
	if len(now) > 0 {
		h.Earlier = nil
	}
	begun, ended = without(now, g.problems), without(g.problems, now)
	g.problems = now
	g.unlisted = run.Unlisted
	return begun, ended
}

// withLastingRefusals keeps a refusal while the hook holds its write back. Such a write counts as refused, and not also as stalled.
func (run Run) withLastingRefusals(before []protocol.Problem) []protocol.Problem {
	isStalled, isRefused := map[string]bool{}, map[string]bool{}
	for _, p := range run.Problems {
		switch p.State {
		case protocol.Stalled:
			isStalled[p.Object] = true
		case protocol.WriteRefused:
			isRefused[p.Object] = true
		}
	}
	problems := slices.Clone(run.Problems)
	for _, p := range before {
		if p.State == protocol.Stalled && run.IsPartial && !isStalled[p.Object] {
			problems = append(problems, p)
		}
		if p.State != protocol.WriteRefused || isRefused[p.Object] {
			continue
		}
		isRefused[p.Object] = true
		if !run.Written[p.Object] && (isStalled[p.Object] || run.IsPartial) {
			problems = append(problems, p)
		}
	}
	return slices.DeleteFunc(problems, func(p protocol.Problem) bool { return p.State == protocol.Stalled && isRefused[p.Object] })
}

// date gives a problem without a time that of its object's earlier one, whatever the reason was then.
func date(problems, earlier []protocol.Problem, now time.Time) {
	since := map[problemKey]time.Time{}
	for _, p := range earlier {
		since[problemKey{state: p.State, object: p.Object}] = p.Since
	}
	for i, p := range problems {
		switch known := since[problemKey{state: p.State, object: p.Object}]; {
		case !p.Since.IsZero():
		case !known.IsZero():
			problems[i].Since = known
		default:
			problems[i].Since = now
		}
	}
}

func without(problems, others []protocol.Problem) (rest []protocol.Problem) {
	isListed := make(map[problemKey]bool, len(others))
	for _, p := range others {
		isListed[keyOf(p)] = true
	}
	for _, p := range problems {
		if !isListed[keyOf(p)] {
			rest = append(rest, p)
		}
	}
	return rest
}

// Describe fills in what the runs have shown.
func (h *History) Describe(hook *Hook) {
	hook.LastRun = h.lastRun
	hook.LastError = h.lastError
	for _, name := range slices.Sorted(maps.Keys(h.groups)) {
		g := h.groups[name]
		if g.failure.Message != "" {
			hook.IsFailing = true
			hook.LastError = g.failure
		}
		hook.Problems = append(hook.Problems, g.problems...)
		hook.Unlisted += g.unlisted
	}
}

// IsFailing reports whether the last run of a group has failed.
func (h *History) IsFailing(group string) bool {
	return h.groups[group] != nil && h.groups[group].failure.Message != ""
}

// Cut makes one short line of an error, which must have been masked before.
func Cut(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "..."
}
