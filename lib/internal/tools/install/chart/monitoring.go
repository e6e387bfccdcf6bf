package chart

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// alertRules is a rule file for Prometheus, to which the manual links.
//
//go:embed alerts.yaml
var alertRules string

// hookGroupPrefix starts the name of a group with the alerts on one hook. The other group is on the operator.
const hookGroupPrefix = "hookset/"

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

// rules are the alerts on the operator, and those on the gauges of the chart's hooks.
func (c Chart) rules() (rules []map[string]any, _ error) {
	var file struct {
		Groups []struct {
			Name  string
			Rules []map[string]any
		}
	}
	if err := yaml.Unmarshal([]byte(alertRules), &file); err != nil {
		return nil, err
	}
	for _, group := range file.Groups {
		hook, isForHook := strings.CutPrefix(group.Name, hookGroupPrefix)
		if !isForHook || slices.Contains(c.Installation.Names(), hook) {
			rules = append(rules, group.Rules...)
		}
	}
	return rules, nil
}

func (c Chart) ruleTemplate() (string, error) {
	t := c.newTemplate()
	plain, err := c.rules()
	if err != nil {
		return "", err
	}
	var rules []any
	for _, rule := range plain {
		// Without a selector, two releases would each alert for both.
		rule["expr"] = t.value(strconv.Quote(fmt.Sprint(rule["expr"])) + ` | replace "{}" (include "hookset.series" .)`)
		if rule["labels"] == nil {
			rule["labels"] = map[string]any{"severity": "warning"}
		}
		rules = append(rules, rule)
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
