package main

import (
	"github.com/hookset/hookset/hooks/internal/templates"
	"github.com/hookset/hookset/lib/hook"
)

// gauge counts the problems with the templates, or with their items on Nodes, by reason.
// The reasons unmatched and too-large are absent when they count nothing.
const gauge = "hookset_template_problems"

// problemReason is that of the Event on the ConfigMap.
const problemReason = "TemplateProblem"

// problems are what one run finds.
type problems struct {
	out       *hook.Output
	tallies   map[string]*hook.Tally // by reason
	configMap hook.Ref
	// ofConfigMap are the messages of those that are not about one Node.
	ofConfigMap []string
}

// newProblems gives only these reasons a series at zero. With more, users' recordings would no longer replay the same.
func newProblems(out *hook.Output, configMap hook.Ref) *problems {
	p := &problems{out: out, tallies: map[string]*hook.Tally{}, configMap: configMap}
	for _, reason := range []string{templates.MissingConfigMap, templates.InvalidTemplate, templates.Conflict, templates.ForeignValue, templates.ForgedRecord} {
		p.tallies[reason] = out.Tally(gauge, reason)
	}
	return p
}

func (p *problems) add(object hook.Ref, reason, message string) {
	if p.tallies[reason] == nil {
		p.tallies[reason] = p.out.Tally(gauge, reason)
	}
	p.tallies[reason].Add(object, reason, message)
	if object == p.configMap {
		p.ofConfigMap = append(p.ofConfigMap, message)
	}
}

func checksOf(configMap hook.Ref) []hook.Check {
	namespace, name := configMap.Namespace, configMap.Name
	kubectl := func(verb string) string {
		return "kubectl --namespace " + namespace + " " + verb + " configmap " + name
	}
	return []hook.Check{
		{
			Reason: templates.MissingConfigMap, Passed: "the ConfigMap " + namespace + "/" + name + " exists",
			Fix: "correct " + templates.ConfigMapSetting.Name + "; or, if no Node is to keep a template's items, " + kubectl("create"),
		},
		{Reason: templates.InvalidTemplate, Passed: "its templates are valid", Fix: kubectl("edit")},
		{Reason: templates.Unmatched, Passed: "no template has lost all of its Nodes at once", Fix: kubectl("edit")},
		{Reason: templates.TooLarge, Passed: "the templates fit on their Nodes", Fix: "shorten the value with " + kubectl("edit")},
		{Reason: templates.Conflict, Passed: "the templates agree", Fix: "take the item out of one template with " + kubectl("edit")},
		{Reason: templates.ForeignValue, Passed: "nobody else has set their items", Fix: "take the item off the Node, or out of the template"},
		{Reason: templates.ForgedRecord, Passed: "the Nodes' records match their digests", Fix: "take that annotation, the label " + templates.DigestKey + " and the templates' items off the Node"},
	}
}
