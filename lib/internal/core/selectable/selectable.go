// Package selectable says how an API server reads the field that a field selector names.
package selectable

import "strings"

// A Field is compared as text. That is the value at the first of Paths that has one, or else Absent.
type Field struct {
	Paths  [][]string
	Absent string
}

// Text returns what a selector compares. at gives the value at a path, and whether there is one.
func (f Field) Text(at func(keys []string) (string, bool)) string {
	for _, keys := range f.Paths {
		if text, exists := at(keys); exists {
			return text
		}
	}
	return f.Absent
}

// Lookup takes the name for a path with dots, apart from the few that Kubernetes' own kinds treat otherwise.
func Lookup(apiVersion, name string) Field {
	path := strings.Split(name, ".")
	switch apiVersion + " " + name {
	case "v1 spec.unschedulable", "v1 spec.hostNetwork":
		return Field{Paths: [][]string{path}, Absent: "false"}
	case "v1 spec.host":
		return Field{Paths: [][]string{{"spec", "nodeName"}}}
	case "v1 source":
		return Field{Paths: [][]string{{"source", "component"}, {"reportingComponent"}}}
	case "batch/v1 status.successful":
		return Field{Paths: [][]string{{"status", "succeeded"}}, Absent: "0"}
	}
	return Field{Paths: [][]string{path}}
}
