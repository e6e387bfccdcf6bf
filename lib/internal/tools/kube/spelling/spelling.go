// Package spelling finds the name that someone probably meant.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Meant returns the known name that is a slip or a letter case away from typed, or "".
func Meant(typed string, known []string) (meant string) {
	// Two swapped letters count as two edits.
	allowed := min(2, len(typed)/3)
	for _, name := range known {
		if len(typed) > len(name)+allowed {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); distance <= allowed {
			meant = name
			allowed = distance - 1
		}
	}
	return meant
}
