package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// ErrNotServed says that a cluster lacks a kind.
var ErrNotServed = errors.New("the cluster does not serve")

// A Resolver finds the kind that an object, a binding or an operation names. One of a Live cluster asks that
// cluster. The zero value knows the kinds of Kubernetes, and guesses a custom kind that has no CRD.
type Resolver struct {
	// Defined are the kinds of the CRDs at hand. The first that matches counts.
	Defined []Kind

	discovery discovery.DiscoveryInterface
	// discovered are the cluster's kinds, and unreachable the versions of groups that have not answered.
	discovered  []Kind
	unreachable map[schema.GroupVersion]error
	guessed     []Kind
	// plurals are for guesses. Their kinds are in lower case.
	plurals map[schema.GroupKind]string
	// namespaced says, for each guess of which an object has been seen, whether any had a namespace.
	namespaced map[schema.GroupKind]bool
}

// Served returns the kinds that the cluster had at the last Discover, with the preferred version of each first.
func (r *Resolver) Served() []Kind {
	if r.discovery == nil {
		return currentKinds()
	}
	return r.discovered
}

// Discover asks the cluster for its kinds anew.
func (r *Resolver) Discover() error {
	groups, lists, err := r.discovery.ServerGroupsAndResources()
	unreachable, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return err
	}
	byVersion := map[string][]Kind{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = kindsIn(list)
	}
	r.discovered = nil
	r.unreachable = unreachable
	for _, group := range groups {
		for _, version := range group.Versions {
			r.discovered = append(r.discovered, byVersion[version.GroupVersion]...)
		}
	}
	return nil
}

func kindsIn(list *metav1.APIResourceList) (kinds []Kind) {
	version, _ := schema.ParseGroupVersion(list.GroupVersion)
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		resource.Group = version.Group
		resource.Version = version.Version
		_, builtIn := BuiltIn(list.GroupVersion, resource.Kind)
		hasStatus := slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Name+"/status" })
		kinds = append(kinds, Kind{APIResource: resource, BuiltIn: builtIn, HasStatus: hasStatus})
	}
	return kinds
}

// DeclarePlural gives the plural for a kind that may have to be guessed. Call it before that kind is resolved.
func (r *Resolver) DeclarePlural(kind schema.GroupKind, plural string) {
	if r.plurals == nil {
		r.plurals = map[schema.GroupKind]string{}
	}
	kind.Kind = strings.ToLower(kind.Kind)
	r.plurals[kind] = plural
}

// Find returns the first kind that matches among those that are known already.
func (r *Resolver) Find(matches func(Kind) bool) (_ Kind, known bool) {
	for _, kinds := range [][]Kind{r.Served(), r.Defined, r.guessed} {
		if i := slices.IndexFunc(kinds, matches); i >= 0 {
			return kinds[i], true
		}
	}
	return Kind{}, false
}

// Known is Find by name.
func (r *Resolver) Known(apiVersion, name string) (_ Kind, known bool) {
	return r.Find(func(k Kind) bool { return k.Matches(apiVersion, name) })
}

// Assume returns the known kind, or else a guess. It asks no cluster.
func (r *Resolver) Assume(apiVersion, name string) Kind {
	kind, known := r.Known(apiVersion, name)
	if !known {
		kind = Guess(apiVersion, name)
		kind.Name = cmp.Or(r.plurals[schema.GroupKind{Group: kind.Group, Kind: strings.ToLower(name)}], kind.Name)
	}
	return kind
}

// Assume describes a kind with no cluster and no CRD at hand.
func Assume(apiVersion, name string) Kind { return new(Resolver).Assume(apiVersion, name) }

// Resolve finds a kind as a binding or an operation names it. With no cluster to ask, a custom kind is
// taken to be served, unless its name looks like a short one for a kind that is known.
func (r *Resolver) Resolve(apiVersion, name string) (Kind, error) {
	if _, known := r.Known(apiVersion, name); !known && r.discovery == nil && name == strings.ToLower(name) {
		for _, other := range r.siblings(Guess(apiVersion, name)) {
			if !strings.EqualFold(name, other.Kind) && Abbreviates(name, other.Name) {
				return Kind{}, fmt.Errorf("no CRD in the state has the name %q; write the kind in full, such as %s, or add its CRD", name, other.Kind)
			}
		}
	}
	return r.resolve(apiVersion, name)
}

// Of returns an object's kind.
func (r *Resolver) Of(o Object) (Kind, error) {
	kind, err := r.resolve(o.GetAPIVersion(), o.GetKind())
	if kind.Guessed {
		r.namespaced[kind.GroupKind()] = r.namespaced[kind.GroupKind()] || o.GetNamespace() != ""
	}
	return kind, err
}

// IsNamespaced goes by the objects that Of has been given, if the kind is a guess.
func (r *Resolver) IsNamespaced(kind Kind) bool {
	if namespaced, seen := r.namespaced[kind.GroupKind()]; seen && kind.Guessed {
		return namespaced
	}
	return kind.Namespaced
}

func (r *Resolver) resolve(apiVersion, name string) (Kind, error) {
	kind, known := r.Known(apiVersion, name)
	switch {
	case known:
		return kind, nil
	case r.discovery != nil:
		return r.ask(apiVersion, name, func(k Kind) bool { return k.Matches(apiVersion, name) })
	}
	if err := CheckKind(apiVersion, name); err != nil {
		return Kind{}, err
	}
	kind = r.Assume(apiVersion, name)
	if r.guessed == nil {
		r.namespaced = map[schema.GroupKind]bool{}
	}
	r.guessed = append(r.guessed, kind)
	return kind, nil
}

// ResolveInGroup asks the cluster for a kind in the preferred version of a group.
func (r *Resolver) ResolveInGroup(group, name string) (Kind, error) {
	return r.ask("", name, func(k Kind) bool { return k.MatchesInGroup(group, name) })
}

func (r *Resolver) ask(apiVersion, name string, matches func(Kind) bool) (Kind, error) {
	if err := r.Discover(); err != nil {
		return Kind{}, err
	}
	if kind, served := r.Find(matches); served {
		return kind, nil
	}
	version, _ := schema.ParseGroupVersion(apiVersion)
	return Kind{}, cmp.Or(r.unreachable[version], fmt.Errorf("%w %s", ErrNotServed, strings.TrimSpace(apiVersion+" "+name)))
}

// siblings are the other custom kinds of a kind's group.
func (r *Resolver) siblings(kind Kind) []Kind {
	return slices.DeleteFunc(slices.Concat(r.Defined, r.guessed), func(other Kind) bool { return other.Group != kind.Group || other.Kind == kind.Kind })
}
