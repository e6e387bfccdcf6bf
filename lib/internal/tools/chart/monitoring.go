package chart

import (
	"fmt"
	"strconv"

	"sigs.k8s.io/yaml"
)

// commonAlerts hold for any hook.
const commonAlerts = `
- {alert: HookFails, expr: 'increase(shell_operator_hook_run_allowed_errors_total{}[5m]) > 0', for: 10m, annotations: {summary: A hook keeps failing.}}
- {alert: HookFailsAndBlocks, expr: 'increase(shell_operator_hook_run_errors_total{}[5m]) > 0', for: 10m, annotations: {summary: A failing hook blocks its queue.}}
- {alert: HookWritesPending, expr: 'hookset_pending_operations{} > 0', for: 15m, annotations: {summary: A hook keeps asking for writes.}}
- {alert: HookQueueBlocked, expr: 'shell_operator_tasks_queue_length{} > 0', for: 30m, annotations: {summary: A queue does not get empty.}}`

func (c Chart) podMonitorTemplate() (string, error) {
	t := c.newTemplate()
	labels := map[string]any{}
	for key, value := range t.in.Deployment().Spec.Selector.MatchLabels {
		labels[key] = value
	}
	var endpoints []any
	for _, path := range []string{"/metrics", "/metrics/hooks"} {
		// Without this label, the two targets would write to one series "up".
		relabeling := map[string]any{"action": "replace", "targetLabel": "metrics_path", "replacement": path}
		endpoints = append(endpoints, map[string]any{"port": "metrics", "path": path, "relabelings": []any{relabeling}})
	}
	return t.monitoringObject("PodMonitor", "podMonitor", map[string]any{
		"selector": map[string]any{"matchLabels": labels}, "podMetricsEndpoints": endpoints,
	})
}

func (c Chart) ruleTemplate() (string, error) {
	t := c.newTemplate()
	lists := []string{commonAlerts}
	for _, description := range c.hooks() {
		lists = append(lists, c.Alerts[description.Name])
	}
	var rules []any
	for _, list := range lists {
		var parsed []map[string]any
		if err := yaml.Unmarshal([]byte(list), &parsed); err != nil {
			return "", fmt.Errorf("the catalog's alerts: %w", err)
		}
		for _, rule := range parsed {
			// Without a selector, two releases would each alert for both.
			rule["expr"] = t.value(strconv.Quote(fmt.Sprint(rule["expr"])) + ` | replace "{}" (include "hookset.series" .)`)
			if rule["labels"] == nil {
				rule["labels"] = map[string]any{"severity": "warning"}
			}
			rules = append(rules, rule)
		}
	}
	return t.monitoringObject("PrometheusRule", "prometheusRule", map[string]any{
		"groups": []any{map[string]any{"name": "hookset", "rules": rules}},
	})
}

// monitoringObject is off by default, since Helm fails on a kind that the cluster does not serve.
func (t *template) monitoringObject(kind, values string, spec map[string]any) (string, error) {
	document, err := t.document(map[string]any{
		"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "spec": spec,
		"metadata": map[string]any{"name": t.in.Name, "namespace": t.in.Namespace, "labels": t.value(".Values." + values + ".labels")},
	})
	return "{{- if .Values." + values + ".enabled }}\n" + document + "{{- end }}\n", err
}
