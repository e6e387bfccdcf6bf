package kube

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/kube/spelling"
)

// CheckKind refuses a kind that no cluster is likely to serve.
func CheckKind(apiVersion, name string) error {
	if _, builtIn := BuiltIn(apiVersion, name); builtIn {
		return nil
	}
	if err := CheckNotRemoved(apiVersion, name); err != nil {
		return err
	}
	var builtInNames []string
	for _, kind := range currentKinds() {
		if apiVersion == "" || apiVersion == kind.APIVersion() {
			builtInNames = append(builtInNames, kind.Kind, kind.Name)
		}
	}
	kind := Guess(apiVersion, name)
	hasCustomGroup := strings.Contains(kind.Group, ".") && kind.Group == strings.ToLower(kind.Group)
	meant := spelling.Meant(name, builtInNames)
	if hasCustomGroup && meant == "" {
		return nil
	}
	problem := fmt.Sprintf("kind %q with apiVersion %q is not part of Kubernetes", name, apiVersion)
	if !hasCustomGroup {
		problem += ", and a custom kind needs an apiVersion with a lower-case group that has a dot"
	}
	if meant != "" {
		problem += " (did you mean " + meant + "?)"
	}
	return errors.New(problem)
}

// Doubt says why a binding to a kind may see nothing here that it would see in a cluster, or returns "".
func (s *State) Doubt(kind Kind) string {
	if !kind.Guessed {
		return ""
	}
	for key := range s.Objects {
		if key.Group == kind.Group && strings.EqualFold(key.Kind, kind.Kind) {
			return ""
		}
	}
	var others []string
	for _, other := range s.Kinds.siblings(kind) {
		others = append(others, other.Kind)
	}
	if meant := spelling.Meant(kind.Kind, others); meant != "" {
		return fmt.Sprintf("the state has no %s and no CRD for it; did you mean %s?", kind.Kind, meant)
	}
	if kind.Kind == strings.ToLower(kind.Kind) {
		return fmt.Sprintf("%q may be a short name, which only a CRD explains; write the kind in full, or add its CRD to the state", kind.Kind)
	}
	return ""
}

// Abbreviates reports whether short is full with some letters left out, but not the first.
func Abbreviates(short, full string) bool {
	if short == "" || !strings.HasPrefix(full, short[:1]) {
		return false
	}
	for _, letter := range short {
		_, rest, found := strings.Cut(full, string(letter))
		if !found {
			return false
		}
		full = rest
	}
	return true
}

// CheckNotRemoved refuses a kind that only older releases of Kubernetes serve.
func CheckNotRemoved(apiVersion, name string) error {
	if _, served := BuiltIn(apiVersion, name); served {
		return nil
	}
	for minor := newestMinor - 1; minor >= 16; minor-- {
		if old, served := find(builtInKinds(minor), apiVersion, name); served {
			advice := ""
			if current, exists := BuiltIn("", name); exists {
				advice = "; use " + current.APIVersion()
			}
			return fmt.Errorf("%s %s was removed in Kubernetes 1.%d%s", old.APIVersion(), old.Kind, minor+1, advice)
		}
	}
	return nil
}
