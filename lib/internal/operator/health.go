package operator

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
)

// reminderInterval is how often the log repeats a write that stays refused or stalled.
const reminderInterval = 10 * time.Minute

// health follows the hooks of one term.
type health struct {
	// changed has a value if the published report is out of date in more than its times.
	changed chan struct{}

	mutex sync.Mutex
	hooks map[string]*hookHealth
}

type hookHealth struct {
	status.History
	notStarted string
	// running has the start of each run that is under way.
	running  []time.Time
	hasRun   bool
	reminded time.Time
}

func newHealth(hooks []*hook.Hook) *health {
	h := &health{changed: make(chan struct{}, 1), hooks: map[string]*hookHealth{}}
	for _, loaded := range hooks {
		h.hooks[loaded.Name] = &hookHealth{}
		if len(loaded.Config.OnKubernetesEvents)+len(loaded.Config.Schedules) > 0 {
			h.hooks[loaded.Name].notStarted = "it waits for its first lists, or for the hooks before it"
		}
	}
	return h
}

func (h *health) update(hook string, change func(*hookHealth) (isNews bool)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if change(h.hooks[hook]) {
		select {
		case h.changed <- struct{}{}:
		default:
		}
	}
}

// noteStart takes "" for a hook that has started, and otherwise the cause.
func (h *health) noteStart(hook, failure string) {
	h.update(hook, func(own *hookHealth) bool {
		isNews := own.notStarted != failure
		own.notStarted = failure
		return isNews
	})
}

func (h *health) beginRun(hook string) (end func()) {
	began := time.Now()
	h.update(hook, func(own *hookHealth) bool {
		own.running = append(own.running, began)
		return false
	})
	return func() {
		h.update(hook, func(own *hookHealth) bool {
			at := slices.Index(own.running, began)
			own.running = slices.Delete(own.running, at, at+1)
			return false
		})
	}
}

// noteRun logs what the run has changed about the hook's problems.
func (h *health) noteRun(hook string, run status.Run, logger *log.Logger) {
	var begun, ended []protocol.Problem
	var lasting status.Hook
	h.update(hook, func(own *hookHealth) bool {
		wasFailing, hadRun := own.IsFailing(run.Group), own.hasRun
		own.hasRun = true
		begun, ended = own.Add(run)
		if run.Time.Sub(own.reminded) >= reminderInterval {
			own.reminded = run.Time
			own.Describe(&lasting)
		}
		return !hadRun || wasFailing != own.IsFailing(run.Group) || len(begun)+len(ended) > 0
	})
	logProblems(logger, begun, ended, lasting.Problems, run.Time)
}

// logProblems leaves the other states to the hook, which warns of them.
func logProblems(logger *log.Logger, begun, ended, lasting []protocol.Problem, now time.Time) {
	for _, p := range ended {
		if p.State == protocol.WriteRefused || p.State == protocol.Stalled {
			logger.Info("a write is no longer "+p.State, "object", p.Object, "since", p.Since)
		}
	}
	for _, p := range begun {
		switch p.State {
		case protocol.WriteRefused:
			// Not Error, which adds a stack trace.
			logger.Warn("a write is refused", "object", p.Object, "error", p.Message)
		case protocol.Stalled:
			logger.Warn(protocol.StalledMessage, "object", p.Object)
		case protocol.Waiting:
			logger.Info("an object waits", "object", p.Object, "reason", p.Reason)
		}
	}
	for _, p := range lasting {
		if (p.State == protocol.WriteRefused || p.State == protocol.Stalled) && now.Sub(p.Since) >= reminderInterval/2 {
			logger.Warn("a write is still "+p.State, "object", p.Object, "since", p.Since, "error", p.Message)
		}
	}
}

// report leaves out the hooks that are only in the image.
func (o *term) report() status.Report {
	report := status.Report{Time: time.Now().UTC().Truncate(time.Second)}
	for _, h := range o.hooks() {
		d := o.descriptions[h.Name]
		hasBindings := len(h.Config.Bindings()) > 0
		if only := os.Getenv(protocol.Only); only != "" && !hasBindings && !protocol.ListsHook(only, cmp.Or(d.Name, h.Name), h.Path) {
			continue
		}
		entry := status.Hook{Name: o.statusName(h), Mode: cmp.Or(d.Mode, protocol.ModeOff)}
		if d.Mode == "" && hasBindings {
			entry.Mode = protocol.ModeOn
		}
		for _, binding := range h.Config.OnKubernetesEvents {
			entry.WatchError = cmp.Or(entry.WatchError, status.Cut(o.watches.Failure(binding.Monitor.Metadata.MonitorId)))
		}
		o.health.update(h.Name, func(own *hookHealth) bool {
			own.Describe(&entry)
			entry.NotStarted = own.notStarted
			if len(own.running) > 0 {
				entry.RunningSince = own.running[0].UTC()
			}
			return false
		})
		report.Hooks = append(report.Hooks, entry)
	}
	return report
}

// statusName is the one that settings take, or a script's path.
func (o *Operator) statusName(h *hook.Hook) string {
	return cmp.Or(o.descriptions[h.Name].Name, h.Name)
}
