package memcluster

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/spelling"
)

// Kind resolves a kind as a binding or an operation names it. Without an Origin, a custom kind is
// taken to be served, unless its name looks like a short one for a kind that the state has.
func (c *Cluster) Kind(apiVersion, name string) (Kind, error) {
	if kind, known := find(c.kinds, apiVersion, name); known {
		return kind, nil
	}
	if c.origin == nil && name == strings.ToLower(name) {
		for _, other := range c.siblings(Guess(apiVersion, name)) {
			if !strings.EqualFold(name, other.Kind) && Abbreviates(name, other.Name) {
				return Kind{}, fmt.Errorf("no CRD in the state has the name %q; write the kind in full, such as %s, or add its CRD", name, other.Kind)
			}
		}
	}
	return c.resolve(apiVersion, name)
}

func (c *Cluster) resolve(apiVersion, name string) (kind Kind, err error) {
	kind, known := find(c.kinds, apiVersion, name)
	if known {
		return kind, nil
	}
	if c.origin == nil {
		kind, err = customKind(apiVersion, name)
	} else {
		kind, err = c.origin.Kind(apiVersion, name)
		_, kind.builtIn = BuiltIn(kind.APIVersion(), kind.Kind)
	}
	if err != nil {
		return Kind{}, err
	}
	c.kinds = append(c.kinds, kind)
	return kind, nil
}

// CheckKind refuses a kind that no cluster is likely to serve.
func CheckKind(apiVersion, name string) error {
	if _, builtIn := BuiltIn(apiVersion, name); builtIn {
		return nil
	}
	_, err := customKind(apiVersion, name)
	return err
}

func customKind(apiVersion, name string) (Kind, error) {
	if err := CheckNotRemoved(apiVersion, name); err != nil {
		return Kind{}, err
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
		return kind, nil
	}
	problem := fmt.Sprintf("kind %q with apiVersion %q is not part of Kubernetes", name, apiVersion)
	if !hasCustomGroup {
		problem += ", and a custom kind needs an apiVersion with a lower-case group that has a dot"
	}
	if meant != "" {
		problem += " (did you mean " + meant + "?)"
	}
	return Kind{}, errors.New(problem)
}

// Doubt says why a binding to a kind may see nothing here that it would see in a cluster, or returns "".
func (c *Cluster) Doubt(kind Kind) string {
	if !kind.guessed {
		return ""
	}
	for key := range c.current {
		if key.Group == kind.Group && strings.EqualFold(key.Kind, kind.Kind) {
			return ""
		}
	}
	var others []string
	for _, other := range c.siblings(kind) {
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

// siblings are the other custom kinds of a kind's group.
func (c *Cluster) siblings(kind Kind) (others []Kind) {
	for _, other := range c.kinds {
		if !other.builtIn && other.Group == kind.Group && other.Kind != kind.Kind {
			others = append(others, other)
		}
	}
	return others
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
