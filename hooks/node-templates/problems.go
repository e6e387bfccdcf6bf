package main

import "github.com/hookset/hookset/lib/hook"

// These are the reasons in the gauge of problems.
const (
	missingConfigMap = "missing"
	invalidTemplate  = "invalid"
	conflict         = "conflict"
	foreignValue     = "foreign"
	forgedRecord     = "record"
	unmatched        = "unmatched"
	tooLarge         = "too-large"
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
	for _, reason := range []string{missingConfigMap, invalidTemplate, conflict, foreignValue, forgedRecord} {
		p.tallies[reason] = out.Tally(gauge, reason)
	}
	return p
}

func (p *problems) add(object hook.Ref, reason, message string) {
	if p.tallies[reason] == nil {
		p.tallies[reason] = p.out.Tally(gauge, reason)
	}
	p.tallies[reason].Add(object, reason, message)
}

func (p *problems) inConfigMap(reason, message string) {
	p.add(p.configMap, reason, message)
	p.ofConfigMap = append(p.ofConfigMap, message)
}

func checksOf(namespace, name string) []hook.Check {
	kubectl := func(verb string) string {
		return "kubectl --namespace " + namespace + " " + verb + " configmap " + name
	}
	return []hook.Check{
		{
			Reason: missingConfigMap, Passed: "the ConfigMap " + namespace + "/" + name + " exists",
			Fix: "correct " + configMapSetting.Name + "; or, if no Node is to keep a template's items, " + kubectl("create"),
		},
		{Reason: invalidTemplate, Passed: "its templates are valid", Fix: kubectl("edit")},
		{Reason: unmatched, Passed: "no template has lost all of its Nodes at once", Fix: kubectl("edit")},
		{Reason: tooLarge, Passed: "the templates fit on their Nodes", Fix: "shorten the value with " + kubectl("edit")},
		{Reason: conflict, Passed: "the templates agree", Fix: "take the item out of one template with " + kubectl("edit")},
		{Reason: foreignValue, Passed: "nobody else has set their items", Fix: "take the item off the Node, or out of the template"},
		{Reason: forgedRecord, Passed: "the Nodes' records match their digests", Fix: "take that annotation, the label " + digestKey + " and the templates' items off the Node"},
	}
}
