package program

import (
	"fmt"
	"path/filepath"
	"strings"
)

// distinguish lengthens the names that several hooks share, until each has its own.
func distinguish(hooks []*Hook) error {
	seen := map[string]bool{}
	longest := 0
	for _, h := range hooks {
		if seen[h.Origin()] {
			return fmt.Errorf("the hook %s is given twice", h.Name)
		}
		seen[h.Origin()] = true
		longest = max(longest, strings.Count(h.Origin(), "/"))
	}
	for parts := 1; parts <= longest+1; parts++ {
		users := map[string]int{}
		for _, h := range hooks {
			users[h.Name]++
		}
		for _, h := range hooks {
			if users[h.Name] > 1 {
				elements := strings.Split(h.Origin(), "/")
				h.Name = strings.Join(elements[max(0, len(elements)-parts):], "/")
			}
		}
	}
	return nil
}

// Origin is the path of the executable, or of the package that it was built from.
func (h *Hook) Origin() string {
	if h.source.name != "" {
		return filepath.Join(h.source.dir, h.source.name)
	}
	return h.Path
}
