package kube

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	yaml "sigs.k8s.io/yaml/goyaml.v2"
)

// A Change has no Before if the object was created, and no After if it was deleted.
type Change struct {
	Key           Key
	Before, After Object
}

// A ChangeSet is what a run has done to a cluster: one Change for each object that differs, in order of keys.
type ChangeSet []Change

// Compare returns the changes to the objects of before, which has a nil entry for one that was absent.
func Compare(before, after Objects) (changes ChangeSet) {
	for _, key := range slices.SortedFunc(maps.Keys(before), Key.Compare) {
		if !reflect.DeepEqual(before[key], after[key]) {
			changes = append(changes, Change{key, before[key], after[key]})
		}
	}
	return changes
}

// Then returns the sum of two change sets. A change that the later one undoes is left out.
func (changes ChangeSet) Then(later ChangeSet) ChangeSet {
	if len(changes) == 0 || len(later) == 0 {
		return slices.Concat(changes, later)
	}
	before, after := Objects{}, Objects{}
	for _, change := range slices.Concat(changes, later) {
		if _, known := before[change.Key]; !known {
			before[change.Key] = change.Before
		}
		after[change.Key] = change.After
	}
	return Compare(before, after)
}

// UnifiedDiff returns "" for equal texts.
func UnifiedDiff(beforeLabel, before, afterLabel, after string) string {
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
