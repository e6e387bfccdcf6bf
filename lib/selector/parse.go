package selector

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

const (
	in           = "In"
	notIn        = "NotIn"
	exists       = "Exists"
	doesNotExist = "DoesNotExist"
	greaterThan  = ">"
	lessThan     = "<"

	space = " \t\r\n"
)

// spellings are in the order in which to try them.
var spellings = [...]struct{ text, operator string }{
	{"==", in}, {"=", in}, {"!=", notIn}, {"in", in}, {"notin", notIn}, {">", greaterThan}, {"<", lessThan},
}

func trim(text string) string { return strings.Trim(text, space) }

func parseRules(text string) (rules []hook.LabelRule, _ error) {
	if trim(text) == "" {
		return nil, nil
	}
	start, inList := 0, false
	for i := 0; i <= len(text); i++ {
		if i < len(text) && (text[i] != ',' || inList) {
			inList = text[i] == '(' || (inList && text[i] != ')')
			continue
		}
		term := trim(text[start:i])
		rule, err := parseRule(term)
		if err != nil {
			return nil, fmt.Errorf("in %q: %w", term, err)
		}
		rules = append(rules, rule)
		start = i + 1
	}
	return rules, nil
}

func parseRule(term string) (rule hook.LabelRule, err error) {
	if key, negated := strings.CutPrefix(term, "!"); negated {
		rule.Operator = doesNotExist
		rule.Key, err = names.Key(trim(key))
		return rule, err
	}
	end := strings.IndexAny(term+" ", space+"=!<>()")
	rule.Key, err = names.Key(term[:end])
	if err != nil || end == len(term) {
		rule.Operator = exists
		return rule, err
	}
	for _, spelling := range spellings {
		if operand, found := strings.CutPrefix(trim(term[end:]), spelling.text); found {
			rule.Operator = spelling.operator
			rule.Values, err = parseValues(spelling.text, trim(operand))
			return rule, err
		}
	}
	return rule, errors.New("want =, ==, !=, in, notin, > or < after the key")
}

func parseValues(spelling, operand string) ([]string, error) {
	values := []string{operand}
	switch spelling {
	case "in", "notin":
		if !strings.HasPrefix(operand, "(") || !strings.HasSuffix(operand, ")") {
			return nil, errors.New("want values in brackets, such as (a, b)")
		}
		values = strings.Split(operand[1:len(operand)-1], ",")
	case greaterThan, lessThan:
		if _, err := strconv.ParseInt(operand, 10, 64); err != nil {
			return nil, errors.New("want a whole number")
		}
	}
	for i, value := range values {
		var err error
		if values[i], err = names.LabelValue(trim(value)); err != nil {
			return nil, fmt.Errorf("value %q: %w", value, err)
		}
	}
	return values, nil
}
