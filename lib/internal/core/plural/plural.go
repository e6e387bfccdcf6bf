// Package plural guesses the name of a kind's resource.
package plural

import (
	"slices"
	"strings"
)

// Of returns the plural that Kubernetes gives a built-in kind, and that a CRD usually gives its own.
func Of(kind string) string {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(kind, ending) })
	}
	lower := strings.ToLower(kind)
	switch {
	case endsIn("sis"):
		return strings.TrimSuffix(lower, "is") + "es"
	case endsIn("ss", "as", "is", "us", "S", "x", "X", "z", "Z", "ch", "sh"): // a capital S ends an acronym, as in ExternalDNS
		return lower + "es"
	case endsIn("s"): // Settings, Endpoints and Properties are plurals already
		return lower
	case endsIn("y") && len(lower) > 1 && strings.IndexByte("aeiou", lower[len(lower)-2]) < 0:
		return strings.TrimSuffix(lower, "y") + "ies"
	}
	return lower + "s"
}
