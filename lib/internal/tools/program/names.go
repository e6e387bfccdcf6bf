package program

import (
	"fmt"
	"path/filepath"
	"strings"
)

// distinguish lengthens the names that several programs share, until each has its own.
func distinguish(programs []Program) error {
	seen := map[string]bool{}
	longest := 0
	for _, p := range programs {
		if seen[p.origin()] {
			return fmt.Errorf("the hook %s is given twice", p.Name)
		}
		seen[p.origin()] = true
		longest = max(longest, strings.Count(p.origin(), "/"))
	}
	for parts := 1; parts <= longest+1; parts++ {
		users := map[string]int{}
		for _, p := range programs {
			users[p.Name]++
		}
		for i, p := range programs {
			if users[p.Name] > 1 {
				elements := strings.Split(p.origin(), "/")
				programs[i].Name = strings.Join(elements[max(0, len(elements)-parts):], "/")
			}
		}
	}
	return nil
}

// origin is the path of the executable, or of the package that it was built from.
func (p Program) origin() string {
	if p.source.name != "" {
		return filepath.Join(p.source.dir, p.source.name)
	}
	return p.Path
}
