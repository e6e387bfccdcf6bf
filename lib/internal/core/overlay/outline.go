package overlay

import "slices"

// Outline returns an object with true in place of each value, apart from those that identify an element
// of a list. Outlines are stored on users' objects, so Apply must go on understanding this form.
func (k Kind) Outline(object map[string]any) map[string]any {
	return asObject(place{Kind: k}.outline(object))
}

// Claim notes in an outline that all which live has at the given keys was wanted earlier.
func (k Kind) Claim(outline, live map[string]any, keys ...string) {
	p := place{Kind: k}
	var value any = live
	for _, key := range keys {
		p = p.enter(key)
		value = asObject(value)[key]
	}
	if value != nil {
		last := len(keys) - 1
		Members(outline, keys[:last]...)[keys[last]] = p.outline(value)
	}
}

func (p place) outline(value any) any {
	switch value := value.(type) {
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, member := range value {
			members[key] = p.enter(key).outline(member)
		}
		return members
	case []any:
		if !slices.ContainsFunc(value, func(element any) bool { return asObject(element) == nil }) {
			return p.outlineElements(value)
		}
	}
	return true
}

func (p place) outlineElements(list []any) []any {
	var identifying []string
	if p.isKeyed(list) {
		identifying = slices.Concat(p.identities()...)
	}
	elements := make([]any, len(list))
	for i, element := range list {
		members := asObject(p.outline(element))
		for _, key := range identifying {
			if value := asObject(element)[key]; value != nil {
				members[key] = value
			}
		}
		elements[i] = members
	}
	return elements
}
