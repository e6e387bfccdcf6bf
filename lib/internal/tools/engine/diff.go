package engine

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	yaml "sigs.k8s.io/yaml/goyaml.v2"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// Diffs returns a unified diff for each changed object of the cluster and the seeds, and for the values.
func (r *Result) Diffs(m *Masker) (diffs []string) {
	add := func(prefix string, cluster *memcluster.Cluster) {
		diffs = append(diffs, mapParallel(cluster.Changes(), func(change memcluster.Change) string {
			return m.diff(prefix+change.Key.String(), content(change.Before), content(change.After), objectRule(cmp.Or(change.After, change.Before)))
		})...)
	}
	add("", r.Cluster)
	for _, name := range slices.Sorted(maps.Keys(r.Seeds)) {
		add("seed "+name+": ", r.Seeds[name])
	}
	if !reflect.DeepEqual(r.values.initial, r.values.current) {
		diffs = append(diffs, m.diff("values", r.values.initial, r.values.current, m.valuesRule(r.values)))
	}
	return diffs
}

// content leaves out managedFields, as kubectl does.
func content(o memcluster.Object) map[string]any {
	if o == nil {
		return nil
	}
	fields := maps.Clone(o.Object)
	if metadata, isObject := fields["metadata"].(map[string]any); isObject {
		metadata = maps.Clone(metadata)
		delete(metadata, "managedFields")
		fields["metadata"] = metadata
	}
	return fields
}

func (m *Masker) diff(subject string, before, after map[string]any, isCredential rule) string {
	// Most of an object, such as a Node's status, is the same on both sides, and is written only once.
	same := map[string]string{}
	side := func(document, other map[string]any, suffix string) (label, text string) {
		if document == nil {
			return subject + " (absent)", ""
		}
		var members strings.Builder
		for _, key := range slices.Sorted(maps.Keys(document)) {
			member, written := same[key]
			if !written {
				member = YAML(m.hide(map[string]any{key: document[key]}, other, suffix, isCredential))
				if reflect.DeepEqual(document[key], other[key]) {
					same[key] = member
				}
			}
			members.WriteString(member)
		}
		return subject + suffix, cmp.Or(members.String(), "{}\n")
	}
	beforeLabel, beforeText := side(before, after, " (before)")
	afterLabel, afterText := side(after, before, " (after)")
	return unified(beforeLabel, beforeText, afterLabel, afterText)
}

func unified(beforeLabel, before, afterLabel, after string) string {
	// The first line only repeats the labels.
	_, text, _ := strings.Cut(string(diff.Diff(beforeLabel, []byte(before), afterLabel, []byte(after))), "\n")
	return text
}

// YAML writes decoded JSON as kubectl does, without the detour through JSON text.
func YAML(document any) string {
	text, err := yaml.Marshal(document)
	if err != nil {
		panic(err) // every JSON value is a YAML value
	}
	return string(text)
}
