// Package names checks Kubernetes names in settings, as parsers for hook.Parse. A bad name that
// reached a binding would stall the operator's start with a far less helpful message.
package names

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Namespace checks a namespace's name.
func Namespace(text string) (string, error) {
	if len(validation.IsDNS1123Label(text)) > 0 {
		return "", errors.New("a namespace is at most 63 lower-case letters, digits and hyphens")
	}
	return text, nil
}

// An Object is a namespaced object's name.
type Object struct{ Namespace, Name string }

// Namespaced reads "namespace/name".
func Namespaced(text string) (Object, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Object{}, errors.New("want namespace/name, in lower case")
	}
	_, err := Namespace(namespace)
	return Object{namespace, name}, err
}

// APIVersion checks "group/version".
func APIVersion(text string) (string, error) {
	group, version, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Subdomain(group))+len(validation.IsDNS1035Label(version)) > 0 {
		return "", errors.New("want group/version, in lower case")
	}
	return text, nil
}

// Kind checks the name of a kind.
func Kind(text string) (string, error) {
	if len(validation.IsDNS1035Label(strings.ToLower(text))) > 0 {
		return "", errors.New("want a kind, such as Deployment")
	}
	return text, nil
}
