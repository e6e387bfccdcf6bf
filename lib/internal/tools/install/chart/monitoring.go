package chart

import (
	"fmt"
	"strconv"

	"sigs.k8s.io/yaml"

	_ "embed"
)

// alertRules is a rule file for Prometheus, to which the manual links.
//
//go:embed alerts.yaml
var alertRules string

// These name the groups of alertRules.
const operatorGroup, hookGroupPrefix = "hookset", "hookset/"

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
func (c Chart) rules() ([]map[string]any, error) {
	var file struct {
		Groups []struct {
			Name  string
			Rules []map[string]any
		}
	}
	if err := yaml.Unmarshal([]byte(alertRules), &file); err != nil {
		return nil, err
	}
	groups := map[string][]map[string]any{}
	for _, group := range file.Groups {
		groups[group.Name] = group.Rules
	}
	rules := groups[operatorGroup]
	for _, h := range c.Installation.Hooks {
		own := groups[hookGroupPrefix+h.Description.Name]
		if list, isGiven := c.Alerts[h.Description.Name]; isGiven {
			own = nil
			if err := yaml.Unmarshal([]byte(list), &own); err != nil {
				return nil, fmt.Errorf("the catalog's alerts: %w", err)
			}
		}
		rules = append(rules, own...)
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
