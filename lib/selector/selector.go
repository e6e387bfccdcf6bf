// Package selector reads label selectors in kubectl's syntax for hooks that take one as a setting.
// It is apart from package hook because it adds about 0.6 MB to a binary.
package selector

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/hookset/hookset/lib/hook"
)

// Nodes is the setting by which several operators share out one fleet. Read it with [Rules].
var Nodes = hook.Setting{
	Name: "HOOKSET_NODE_SELECTOR",
	Help: "watch only Nodes that match this label selector, to split a fleet across operators",
}

// A Selector is matched in the hook, against labels that the hook watches.
type Selector struct {
	requirements labels.Requirements
	fields       hook.Fields // one for each requirement
}

// Parse reads a selector. The empty one matches everything.
func Parse(text string) (Selector, error) {
	requirements, err := labels.ParseToRequirements(text)
	s := Selector{requirements: requirements}
	for _, requirement := range requirements {
		s.fields = append(s.fields, hook.Field("metadata", "labels", requirement.Key()))
	}
	return s, err
}

// Fields are the labels that a Watch must list for Matches to work.
func (s Selector) Fields() hook.Fields { return s.fields[:len(s.fields):len(s.fields)] }

// Matches reports whether the object's labels meet every requirement.
func (s Selector) Matches(object hook.Object) bool {
	var current label
	for i, field := range s.fields {
		current = label{object.Get(field).Exists(), object.Text(field)}
		if !s.requirements[i].Matches(&current) {
			return false
		}
	}
	return true
}

// label answers for the one key that a requirement asks about.
type label struct {
	present bool
	value   string
}

func (l *label) Has(string) bool   { return l.present }
func (l *label) Get(string) string { return l.value }

// Rules reads a selector for Watch.LabelSelector, where the API server matches it.
func Rules(text string) ([]hook.LabelRule, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	var rules []hook.LabelRule
	for _, requirement := range requirements {
		rule := hook.LabelRule{Key: requirement.Key(), Values: requirement.Values().List()}
		switch requirement.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			rule.Operator = "In"
		case selection.NotEquals, selection.NotIn:
			rule.Operator = "NotIn"
		case selection.Exists:
			rule.Operator = "Exists"
		case selection.DoesNotExist:
			rule.Operator = "DoesNotExist"
		default:
			return nil, fmt.Errorf("the operator cannot watch by %q", requirement.String())
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
