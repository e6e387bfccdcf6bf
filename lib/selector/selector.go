// Package selector reads label selectors in kubectl's syntax for hooks that take one as a setting.
//
// It has its own parser, because linking apimachinery's adds 0.6 MB and about an eighth to the time
// of a small run. The tests hold the two to the same results.
package selector

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hookset/hookset/lib/hook"
)

// Nodes is the setting by which several operators share out one fleet. Read it with [Rules].
var Nodes = hook.Setting{
	Name: "HOOKSET_NODE_SELECTOR",
	Help: "watch only Nodes that match this label selector, to split a fleet across operators",
}

// A Selector is matched in the hook, against labels that the hook watches.
type Selector struct {
	rules  []hook.LabelRule
	fields hook.Fields // one for each rule
}

// Parse reads a selector. The empty one matches everything.
func Parse(text string) (Selector, error) {
	rules, err := parseRules(text)
	s := Selector{rules: rules}
	for _, rule := range rules {
		s.fields = append(s.fields, hook.Field("metadata", "labels", rule.Key))
	}
	return s, err
}

// Fields are the labels that a Watch must list for Matches to work.
func (s Selector) Fields() hook.Fields { return slices.Clip(s.fields) }

// Matches reports whether the object's labels meet every rule.
func (s Selector) Matches(object hook.Object) bool {
	for i, field := range s.fields {
		if !holds(s.rules[i], object.Text(field), object.Get(field).Exists()) {
			return false
		}
	}
	return true
}

// Keys are the labels that the rules read.
func (s Selector) Keys() (keys []string) {
	for _, rule := range s.rules {
		keys = append(keys, rule.Key)
	}
	return keys
}

// MatchesLabels is Matches for a selector that was not known when the Watch was made.
func (s Selector) MatchesLabels(label func(key string) (value string, present bool)) bool {
	for _, rule := range s.rules {
		if value, present := label(rule.Key); !holds(rule, value, present) {
			return false
		}
	}
	return true
}

func holds(rule hook.LabelRule, value string, present bool) bool {
	switch rule.Operator {
	case in, notIn:
		return (present && slices.Contains(rule.Values, value)) == (rule.Operator == in)
	case exists, doesNotExist:
		return present == (rule.Operator == exists)
	}
	number, err := strconv.ParseInt(value, 10, 64)
	bound, _ := strconv.ParseInt(rule.Values[0], 10, 64) // checked when it was parsed
	return err == nil && number != bound && (number > bound) == (rule.Operator == greaterThan)
}

// Rules reads a selector for Watch.LabelSelector, where the API server matches it.
func Rules(text string) ([]hook.LabelRule, error) {
	rules, err := parseRules(text)
	for _, rule := range rules {
		if rule.Operator == greaterThan || rule.Operator == lessThan {
			return nil, fmt.Errorf("the operator cannot watch by %s", rule.Operator)
		}
	}
	return rules, err
}
