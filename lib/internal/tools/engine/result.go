package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	operatorhook "github.com/flant/shell-operator/pkg/hook"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// A Result is where a Simulation ended. It holds credentials in clear; a Masker makes it fit to print.
type Result struct {
	Cluster *memcluster.Cluster
	Seeds   map[string]*memcluster.Cluster
	Logs    []LogLine

	values  *values
	metrics map[string]map[string]float64 // by group, then series
}

// A LogLine is one line that a hook printed.
type LogLine struct{ Hook, Level, Text string }

// Warnings returns the lines that are shown without being asked for: each once, however many runs repeat it.
func Warnings(lines []LogLine) (warnings []LogLine) {
	seen := map[LogLine]bool{}
	for _, line := range lines {
		if !seen[line] && slices.Contains([]string{"warn", "warning", "error", "fatal"}, line.Level) {
			seen[line] = true
			warnings = append(warnings, line)
		}
	}
	return warnings
}

// Values returns the final values.
func (r *Result) Values() map[string]any { return r.values.current }

// Metrics returns each series, written as name{label="value"}, with its last value.
func (r *Result) Metrics() map[string]float64 {
	all := map[string]float64{}
	for _, group := range r.metrics {
		maps.Copy(all, group)
	}
	return all
}

// noteMetrics replaces each group that a run names, as the operator does.
func (r *Result) noteMetrics(metrics []operatorhook.MetricOperation) {
	if r.metrics == nil {
		r.metrics = map[string]map[string]float64{}
	}
	for _, metric := range metrics {
		r.metrics[metric.Group] = map[string]float64{}
	}
	for _, metric := range metrics {
		if metric.Value != nil {
			r.metrics[metric.Group][series(metric.Name, metric.Labels)] = *metric.Value
		}
	}
}

func series(name string, labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", key, labels[key]))
	}
	if len(pairs) == 0 {
		return name
	}
	return name + "{" + strings.Join(pairs, ",") + "}"
}

// parseLog reads JSON lines with level and msg, as the operator does, and takes any other line as it is.
func parseLog(hook, printed string) (lines []LogLine) {
	for text := range strings.Lines(printed) {
		line := LogLine{hook, "info", strings.TrimRight(text, "\r\n")}
		if entry := gjson.Parse(text); entry.IsObject() && entry.Get("msg").Exists() {
			line.Level, line.Text = strings.ToLower(cmp.Or(entry.Get("level").Str, line.Level)), entry.Get("msg").String()
			for key, value := range entry.ForEach {
				if key.Str != "time" && key.Str != "level" && key.Str != "msg" {
					line.Text += " " + key.Str + "=" + value.Raw
				}
			}
		}
		lines = append(lines, line)
	}
	return lines
}

var quotedObject = regexp.MustCompile(`(?s)(jqFilter|filterResult):\n.*\nerror:`)

// operationError takes out the filter and the whole object that the patcher's errors quote.
func operationError(description string, err error) error {
	if !quotedObject.MatchString(err.Error()) || apierrors.ReasonForError(err) != "" {
		return err
	}
	if strings.Contains(err.Error(), "failed to convert filterResult") {
		return errors.New("the jq filter's result is not a Kubernetes object")
	}
	return withoutContent(errors.New(quotedObject.ReplaceAllString(err.Error(), "$1:")), strings.Contains(strings.ToLower(description), "/secret"))
}

// withoutContent drops an error that can quote part of a Secret, which no search would then find.
func withoutContent(err error, secret bool) error {
	if secret {
		return errors.New("the cause is withheld, since it can quote a Secret")
	}
	return err
}
