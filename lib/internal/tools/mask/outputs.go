package mask

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Operation returns an operation that is fit to print.
func (m *Masker) Operation(entry program.Entry) program.Entry {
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
func (m *Masker) ValuesStep(entry program.Entry) program.Entry {
	pointer, _ := entry["path"].(string)
	return m.hideMember(entry, "value", View{At: program.PointerKeys(pointer), Policies: m.ForValues()})
}

// PatchStep returns a step of a mutating webhook's patch that is fit to print.
func (m *Masker) PatchStep(entry program.Entry) program.Entry {
	if m == nil {
		return entry
	}
	pointer, _ := entry["path"].(string)
	isIndex := func(key string) bool { return key == "-" || strings.Trim(key, "0123456789") == "" }
	return m.hideMember(entry, "value", View{At: slices.DeleteFunc(program.PointerKeys(pointer), isIndex), Policies: m.patch})
}

// Object returns a whole object that is fit to print.
func (m *Masker) Object(object program.Entry) program.Entry {
	fields := map[string]any(object)
	hidden, _ := m.Hide(View{Value: fields, Policies: m.ForObject(&unstructured.Unstructured{Object: fields})}).(map[string]any)
	return hidden
}

// Metric returns a metric that is fit to print.
func (m *Masker) Metric(entry program.Entry) program.Entry {
	return m.hideMember(entry, "labels", View{})
}

func (m *Masker) hideMember(entry program.Entry, key string, view View) program.Entry {
	if entry[key] == nil {
		return entry
	}
	view.Value = entry[key]
	masked := maps.Clone(entry)
	masked[key] = m.Hide(view)
	return masked
}
