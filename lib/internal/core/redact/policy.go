package redact

import (
	"slices"
	"strings"
)

// A Policy says where a JSON document holds credentials. Recordings and the tools' output both follow it.
// Each entry is a path of object keys, and covers everything below it. Lists add no key.
type Policy struct {
	Encoded   [][]string // credentials in base64
	Sensitive [][]string
	Public    [][]string // exceptions to both
	// Verbatim fields hold identifiers from source code, in which a credential's text is a coincidence.
	Verbatim [][]string
}

var (
	identity = [][]string{{"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"}}

	// Tools such as kubectl and kapp repeat a whole object in its annotations.
	annotations = []string{"metadata", "annotations"}
)

// ForObjects returns the policy for objects of a kind, given the fields that a watch declares.
func ForObjects(apiVersion, kind string, sensitive, public [][]string) Policy {
	p := Policy{Public: slices.Concat(identity, public), Verbatim: [][]string{{"metadata", "finalizers"}}}
	if isSecret(apiVersion, kind) {
		p.Encoded = [][]string{{"data"}}
		p.add([]string{"stringData"})
	}
	for _, path := range sensitive {
		p.add(path)
	}
	if p.Guards() {
		p.add(annotations)
	}
	return p
}

// AllValues is the one path that covers every value.
var AllValues = [][]string{{}}

// ForValues returns the policy for the values that a hook reads or sets, which lie under the given paths.
func ForValues(used, public [][]string) Policy {
	return Policy{Sensitive: used, Public: public}
}

// isSecret accepts every spelling that the operator resolves to a Secret.
func isSecret(apiVersion, kind string) bool {
	return (apiVersion == "v1" || apiVersion == "") && (strings.EqualFold(kind, "secret") || strings.EqualFold(kind, "secrets"))
}

func (p *Policy) add(path []string) {
	if !covers(p.Encoded, path) && !covers(p.Sensitive, path) {
		p.Sensitive = append(p.Sensitive, path)
	}
}

// Guards reports whether the policy names any credentials.
func (p Policy) Guards() bool { return len(p.Encoded)+len(p.Sensitive) > 0 }

// Hides reports whether the value at the given keys is a credential.
func (p Policy) Hides(at []string) bool {
	class := p.classify(at)
	return class == encoded || class == sensitive
}

// Keeps reports whether the value at the given keys stays, even if it has the text of a credential.
func (p Policy) Keeps(at []string) bool {
	class := p.classify(at)
	return class == public || class == verbatim
}

type class int

const (
	ordinary class = iota
	verbatim
	public
	sensitive
	encoded
)

func (p Policy) classify(at []string) class {
	switch {
	case covers(p.Public, at):
		return public
	case covers(p.Encoded, at):
		return encoded
	case covers(p.Sensitive, at):
		return sensitive
	case covers(p.Verbatim, at):
		return verbatim
	}
	return ordinary
}

func covers(paths [][]string, at []string) bool {
	for _, path := range paths {
		if len(at) >= len(path) && slices.Equal(at[:len(path)], path) {
			return true
		}
	}
	return false
}
