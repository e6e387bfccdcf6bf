package redact

import (
	"slices"
	"strings"
)

// A Policy says where a JSON document holds credentials. Each entry is a path of object keys, and
// covers everything below it. Lists add no key.
type Policy struct {
	Encoded   [][]string // credentials in base64
	Sensitive [][]string
	Public    [][]string // exceptions to both
	// Verbatim fields hold identifiers from source code, in which a credential's text is a coincidence.
	Verbatim [][]string
}

// Everything treats a whole document as credentials.
var Everything = Policy{Sensitive: [][]string{{}}}

// annotations can repeat a whole object, as kubectl's last-applied-configuration does.
var annotations = []string{"metadata", "annotations"}

// ForKind returns the policy for objects of a kind, with more sensitive fields added.
func ForKind(apiVersion, kind string, sensitive ...[]string) Policy {
	p := Policy{Sensitive: slices.Clone(sensitive), Verbatim: [][]string{{"metadata", "finalizers"}}}
	switch {
	case IsSecret(apiVersion, kind):
		p.Encoded, p.Sensitive = [][]string{{"data"}}, append(p.Sensitive, []string{"stringData"})
	case IsKubermatic(apiVersion):
		// Credentials sit in many places of these specs, and each release adds more.
		p.Sensitive = append(p.Sensitive, []string{"spec"})
	}
	if p.Guards() {
		p.Sensitive = append(p.Sensitive, annotations)
	}
	return p
}

// IsSecret accepts every spelling that the operator resolves to a Secret.
func IsSecret(apiVersion, kind string) bool {
	return (apiVersion == "v1" || apiVersion == "") && (strings.EqualFold(kind, "secret") || strings.EqualFold(kind, "secrets"))
}

// IsKubermatic reports whether an API version is in one of Kubermatic's groups.
func IsKubermatic(apiVersion string) bool { return strings.Contains(apiVersion, "kubermatic.k8c.io/") }

// Guards reports whether the policy names any credentials.
func (p Policy) Guards() bool { return len(p.Encoded)+len(p.Sensitive) > 0 }

type class int

const (
	ordinary class = iota
	verbatim
	public
	sensitive
	encoded
)

func (p Policy) classify(at []string) class {
	under := func(paths [][]string) bool {
		return slices.ContainsFunc(paths, func(path []string) bool {
			return len(at) >= len(path) && slices.Equal(at[:len(path)], path)
		})
	}
	switch {
	case under(p.Public):
		return public
	case under(p.Encoded):
		return encoded
	case under(p.Sensitive):
		return sensitive
	case under(p.Verbatim):
		return verbatim
	}
	return ordinary
}
