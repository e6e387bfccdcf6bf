package mask

import (
	"maps"

	"github.com/hookset/hookset/lib/internal/tools/operation"
)

// Operation returns an operation that is fit to print.
func (m *Masker) Operation(entry operation.Entry) operation.Entry {
	if m == nil {
		return entry
	}
	subject := entry.Subject()
	policies := m.ForObject(subject)
	masked := maps.Clone(entry)
	if entry["object"] != nil {
		masked["object"] = m.Hide(View{Value: subject.Object, Policies: policies})
	}
	for _, key := range []string{"mergePatch", "jsonPatch", "jqFilter"} {
		_, hasObjectShape := entry[key].(map[string]any)
		switch {
		case entry[key] == nil:
		case policies.Guards() && !hasObjectShape:
			masked[key] = Stars
		default:
			masked[key] = m.Hide(View{Value: entry[key], Policies: policies})
		}
	}
	return masked
}

// ValuesStep returns a step of a values patch that is fit to print.
func (m *Masker) ValuesStep(entry operation.Entry) operation.Entry {
	pointer, _ := entry["path"].(string)
	return m.hideMember(entry, "value", View{At: operation.PointerKeys(pointer), Policies: m.ForValues()})
}

// Metric returns a metric that is fit to print.
func (m *Masker) Metric(entry operation.Entry) operation.Entry {
	return m.hideMember(entry, "labels", View{})
}

func (m *Masker) hideMember(entry operation.Entry, key string, view View) operation.Entry {
	if entry[key] == nil {
		return entry
	}
	view.Value = entry[key]
	masked := maps.Clone(entry)
	masked[key] = m.Hide(view)
	return masked
}
