package memcluster

import (
	"regexp"
	"strings"
)

// pluralRules are tried in order on the end of a kind. A capital S ends an acronym, as in ExternalDNS.
var pluralRules = []struct {
	ending      *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`sis$`), "ses"},
	{regexp.MustCompile(`(ss|[aiu]s|S|[xXzZ]|ch|sh)$`), "${1}es"},
	{regexp.MustCompile(`s$`), "s"}, // Settings, Endpoints and Properties are plurals already
	{regexp.MustCompile(`([^aeiouAEIOU])y$`), "${1}ies"},
}

// plural is the resource name that a CRD usually gives a kind.
func plural(kind string) string {
	for _, rule := range pluralRules {
		if rule.ending.MatchString(kind) {
			return strings.ToLower(rule.ending.ReplaceAllString(kind, rule.replacement))
		}
	}
	return strings.ToLower(kind) + "s"
}
