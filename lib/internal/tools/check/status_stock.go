package check

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
)

const (
	// stockLogLines is more than the 10 MiB that a kubelet keeps in one file.
	stockLogLines = 50_000
	// watchRetry is longer than the stock operator waits before it tries a failed watch again.
	watchRetry = 70 * time.Second
)

// readStockLog is how the stock operator makes its hooks' runs known.
func (in *Installed) readStockLog(ctx context.Context, cluster *kube.Live) {
	at := slices.IndexFunc(in.pods, func(pod corev1.Pod) bool { return conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue })
	if at < 0 {
		in.cannotSee(hookRuns, "no pod is Ready")
		return
	}
	if len(in.pods) > 1 {
		in.cannotSee("the hooks in all pods", "only the log of "+in.pods[at].Name+" is read")
	}
	log := stockLog{only: in.libraryHooks, hooks: map[string]*loggedHook{}}
	err := in.readLog(ctx, cluster, in.pods[at], stockLogLines, log.add)
	switch {
	case err != nil:
		in.cannotSee(hookRuns, "the stock operator has them only in its log: "+err.Error())
		return
	case len(log.hooks) == 0:
		in.cannotSee(hookRuns, "the stock operator's log tells of none, as with a LOG_LEVEL above info")
		return
	}
	in.hasSeenRuns = true
	in.Hooks = append(in.Hooks, log.describe(in.variable(protocol.Disable))...)
	// The log has only the hooks' paths, so one under another file name looks like a script.
	in.knowsImage = log.hasStart && !slices.ContainsFunc(in.Hooks, func(h status.Hook) bool { return !protocol.ListsHook(log.only, h.Name, h.Name) })
	if failure := log.watchFailure; cluster.Now().Sub(failure.Time) < watchRetry {
		in.fail("", "a hook decides from an old state: "+failure.Message, "run hookctl doctor")
	}
}

func (in *Installed) readLog(ctx context.Context, cluster *kube.Live, pod corev1.Pod, lines int64, visit func(gjson.Result)) error {
	stream, err := cluster.Log(ctx, pod, install.ContainerOf(in.deployment).Name, lines)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for reader := bufio.NewReader(stream); err == nil; {
		var line string
		if line, err = reader.ReadString('\n'); gjson.Valid(line) {
			visit(gjson.Parse(line))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

var badSetting = regexp.MustCompile(`bad setting [A-Z].*`)

// badSettingOf returns why a container has exited, if that is a setting. The library masks a credential there.
func (in *Installed) badSettingOf(ctx context.Context, cluster *kube.Live, pod corev1.Pod) (cause string) {
	const lastLines = 20
	if !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 || c.State.Terminated != nil }) {
		return ""
	}
	_ = in.readLog(ctx, cluster, pod, lastLines, func(entry gjson.Result) { // without it, the finding names the command that shows the log
		cause = cmp.Or(cause, badSetting.FindString(entry.Get("value").Str), badSetting.FindString(entry.Get("error").Str))
	})
	return status.Cut(cause)
}

// A stockLog follows the entries of shell-operator v1.12.3 to v1.20.2, with the hooks' own lines among them.
type stockLog struct {
	only string
	// hooks are by their paths.
	hooks map[string]*loggedHook
	// blocker is the hook whose failure holds up the queue "main", in which all hooks start.
	blocker      string
	watchFailure status.Failure
	// hasStart is false for a log that has been rotated.
	hasStart bool
}

type loggedHook struct {
	status.History
	hasNoBindings, hasSchedules, isQueued, hasStarted bool
	startFailure                                      string
	// runs are under way, by their queues.
	runs map[string]*status.Run
}

func (l *stockLog) add(entry gjson.Result) {
	message, name, queue, at := entry.Get("msg").Str, entry.Get("hook").Str, entry.Get("queue").Str, entry.Get("time").Time()
	if message == "Watch Failed" {
		l.watchFailure = status.Failure{Time: at, Message: status.Cut("the watch of " + entry.Get("kind").Str + " fails: " + entry.Get("error").Str)}
	}
	l.hasStart = l.hasStart || strings.HasPrefix(message, "Initialize hooks manager.")
	if name == "" {
		return
	}
	h := l.hooks[name]
	if h == nil {
		h = &loggedHook{runs: map[string]*status.Run{}}
		l.hooks[name] = h
	}
	run := h.runs[queue]
	switch {
	case message == "Loaded config":
		h.hasNoBindings = strings.HasPrefix(entry.Get("value").Str, "Rate: ")
		h.hasSchedules = strings.Contains(entry.Get("value").Str, "Schedules: ")
	case message == "queue task with hook":
		h.isQueued = true
	case message == "Enable Kubernetes binding for hook failed. Will retry after delay.":
		h.startFailure = status.Cut(supervisor.WithoutContent(entry.Get("error").Str))
		l.blocker = name
	case message == "Kubernetes bindings for hook are enabled successfully":
		h.hasStarted = !h.hasSchedules // which start after the first runs
		h.startFailure = ""
		l.blocker = ""
	case message == "Schedule binding for hook enabled successfully":
		h.hasStarted = true
	case message == "Execute hook":
		h.runs[queue] = &status.Run{Group: l.groupOf(name, entry), Time: at, Written: map[string]bool{}}
	case run == nil: // its start is before the log's
	case message == protocol.ProblemsMessage:
		var problems []protocol.Problem
		_ = json.Unmarshal([]byte(entry.Get("hook_problems").Raw), &problems) // those that are lost count as unlisted
		run.Problems = append(run.Problems, problems...)
		run.Unlisted = int(entry.Get("hook_count").Int()) - len(run.Problems)
	case message == protocol.RequestedMessage:
		run.Written[entry.Get("hook_object").Str] = true
	case message == "Hook executed successfully" || strings.HasPrefix(message, "Hook failed"):
		delete(h.runs, queue)
		h.end(name, *run, entry)
		if queue == "main" {
			l.blocker = ""
			if strings.Contains(message, "Will retry") {
				l.blocker = name
			}
		}
	}
}

// groupOf knows that all runs of a hook on lib/hook decide about the same objects, but for its reports and webhooks.
func (l *stockLog) groupOf(name string, entry gjson.Result) string {
	binding, event := entry.Get("binding").Str, types.BindingType(entry.Get("event").Str)
	if (event == types.Schedule || event == types.OnKubernetesEvent) && binding != protocol.ReportBinding && protocol.ListsHook(l.only, name, name) {
		return name
	}
	return cmp.Or(binding, string(event))
}

// failedOperation matches one entry in a run's list of errors, which names the object as APIVERSION/KIND/NAMESPACE/NAME.
var failedOperation = regexp.MustCompile(`(?s)^\w+ object (?:[^/ ]*/)?[^/ ]*/([^/ ]*)/([^/ ]*)/([^/ ]*): (.*)`)

func (h *loggedHook) end(name string, run status.Run, entry gjson.Result) {
	failure := entry.Get("error").Str
	if failure == "" && entry.Get("binding").Str == protocol.TickBinding && len(run.Problems)+len(run.Written) == 0 {
		return // it may have had nothing to decide
	}
	isRefusal := false
	for _, part := range strings.Split(failure, "\n\t* ")[1:] {
		if match := failedOperation.FindStringSubmatch(part); match != nil {
			object, cause := hook.Ref{Kind: match[1], Namespace: match[2], Name: match[3]}, supervisor.WithoutContent(match[4])
			if strings.HasPrefix(strings.ToLower(object.Kind), "secret") {
				cause = "the cause is only in the operator's log, since it can quote the Secret"
			}
			run.Problems = append(run.Problems, protocol.Problem{State: protocol.WriteRefused, Object: object.String(), Message: status.Cut(cause)})
			isRefusal = true
		}
	}
	if failure != "" && !isRefusal {
		run.Failure = supervisor.WithoutContent(strings.TrimPrefix(failure, name+" FAILED: "))
	}
	run.Time = entry.Get("time").Time()
	h.Add(run)
}

func (l *stockLog) describe(disabled string) (hooks []status.Hook) {
	// A log that has been rotated has no word of a hook that has never run.
	for _, name := range protocol.ListedHooks(l.only) {
		isLogged := slices.ContainsFunc(slices.Collect(maps.Keys(l.hooks)), func(logged string) bool { return protocol.NamesHook(name, logged, logged) })
		if !isLogged && name != install.NoHook && !l.hasStart && l.blocker != "" && !protocol.ListsHook(disabled, name, name) {
			l.hooks[name] = &loggedHook{isQueued: true}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.hooks)) {
		logged, h := l.hooks[name], status.Hook{Name: name, Mode: protocol.ModeOn}
		if protocol.ListsHook(l.only, name, name) {
			h.Name = strings.TrimSuffix(path.Base(name), ".hook")
		} else if logged.hasNoBindings {
			continue // it is only in the image
		}
		logged.Describe(&h)
		for _, run := range logged.runs {
			if h.RunningSince.IsZero() || run.Time.Before(h.RunningSince) {
				h.RunningSince = run.Time
			}
		}
		switch {
		case logged.hasNoBindings:
			h.Mode = protocol.ModeOff
		case logged.startFailure != "":
			h.NotStarted = logged.startFailure
		case logged.isQueued && !logged.hasStarted && l.blocker != "" && l.blocker != name:
			h.NotStarted = "the stock operator starts one hook after another, and is stuck at " + l.blocker
		case logged.isQueued && !logged.hasStarted && (logged.hasSchedules || h.LastRun.IsZero()):
			h.NotStarted = "it waits for its first run, or for the hooks before it"
		}
		hooks = append(hooks, h)
	}
	return hooks
}
