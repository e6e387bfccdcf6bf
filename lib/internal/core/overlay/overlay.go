// Package overlay lays a wanted Kubernetes object over a live one, both as decoded JSON.
//
// What is wanted is set, what was wanted earlier is taken back, and all else stays. The earlier object is
// known from its outline, which has its keys and the identities of its lists' elements, but no values.
// A hook links this package only if it has children.
package overlay

import (
	"maps"
	"reflect"
)

// Apply returns live as it should be. It changes none of its arguments, and the result shares parts with them.
func (k Kind) Apply(live, wanted, earlier map[string]any) map[string]any {
	return place{Kind: k}.applyMembers(live, wanted, earlier)
}

// A place is a field by its key and its parent's. The elements of a list have the list's place.
type place struct {
	Kind
	parent, key string
}

func (p place) enter(key string) place {
	inner := place{p.Kind, p.key, key}
	switch {
	case p.name == "StatefulSet" && key == "volumeClaimTemplates", p.name == "Job" && key == "template":
		inner.immutable = true
	case p.isDefinition() && p.key != "properties" && isOneOf(key, "default", "example"):
		inner.Kind = Kind{} // these hold a custom object's own values
	}
	return inner
}

func (p place) apply(live, wanted, earlier any) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		return p.applyMembers(asObject(live), wanted, asObject(earlier))
	case []any:
		return p.applyElements(asList(live), wanted, asList(earlier))
	}
	if p.holdsQuantity() && sameQuantity(live, wanted) {
		return live
	}
	return wanted
}

func (p place) applyMembers(live, wanted, earlier map[string]any) map[string]any {
	result := make(map[string]any, len(live))
	maps.Copy(result, live)
	for key, outline := range earlier {
		if _, stays := wanted[key]; stays || live[key] == nil {
			continue
		}
		delete(result, key)
		if foreign := p.enter(key).takeBack(live[key], outline); foreign != nil {
			result[key] = foreign
		}
	}
	for key, value := range wanted {
		if p.isLeftToController(key, wanted) {
			continue
		}
		if live[key] == nil || (key == "type" && !reflect.DeepEqual(live[key], value)) {
			maps.DeleteFunc(result, func(other string, _ any) bool { return wanted[other] == nil && p.excludes(key, value, other) })
		}
		if inner := p.enter(key); live[key] != nil || !inner.isStoredAsAbsent(value) {
			result[key] = inner.apply(live[key], value, earlier[key])
		}
	}
	p.renewDefaults(result, live, wanted)
	return result
}

// takeBack returns what others have added to a field that is no longer wanted, or nil. Most objects go
// whole: a probe with nothing but the server's defaults left in it would be refused.
func (p place) takeBack(live, earlier any) any {
	if members := asObject(live); members != nil && p.isShared() {
		if rest := p.applyMembers(members, nil, asObject(earlier)); len(rest) > 0 {
			return rest
		}
	}
	if elements := asList(live); elements != nil && asList(earlier) != nil {
		if rest := p.applyElements(elements, nil, asList(earlier)); len(rest) > 0 {
			return rest
		}
	}
	return nil
}

// Clean returns a wanted object without its nulls, and without the zeros that only ask for a default.
// Structs with the types of k8s.io/api are full of both.
func (k Kind) Clean(object map[string]any) map[string]any {
	return asObject(place{Kind: k}.clean(object))
}

func (p place) clean(value any) any {
	switch value := value.(type) {
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, member := range value {
			if inner := p.enter(key); member != nil && !inner.asksForDefault(member) {
				members[key] = inner.clean(member)
			}
		}
		return members
	case []any:
		elements := make([]any, len(value))
		for i, element := range value {
			elements[i] = p.clean(element)
		}
		return elements
	}
	return value
}
