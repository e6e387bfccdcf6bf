package overlay

import (
	"cmp"
	"fmt"
	"slices"
)

const unpaired = -1

func (p place) applyElements(live, wanted, earlier []any) []any {
	if p.isKeyed(wanted) && p.isKeyed(live) {
		return p.applyByIdentity(live, wanted, earlier)
	}
	if p.agrees(live, wanted, earlier) {
		return live
	}
	return wanted
}

// agrees reports whether a list without identities, or a part of one, is as wanted, with nothing added but defaults.
func (p place) agrees(live, wanted, earlier any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		return asObject(live) != nil && p.membersAgree(asObject(live), wanted, asObject(earlier))
	case []any:
		elements, outlines := asList(live), asList(earlier)
		if elements == nil || len(elements) != len(wanted) {
			return false
		}
		for i, element := range elements {
			var outline any
			if i < len(outlines) {
				outline = outlines[i]
			}
			if !p.agrees(element, wanted[i], outline) {
				return false
			}
		}
		return true
	}
	return live == wanted || (p.holdsQuantity() && sameQuantity(live, wanted))
}

func (p place) membersAgree(live, wanted, earlier map[string]any) bool {
	for key, value := range wanted {
		inner := p.enter(key)
		isDropped := live[key] == nil && inner.isStoredAsAbsent(value)
		if !isDropped && !inner.agrees(live[key], value, earlier[key]) {
			return false
		}
	}
	for key, value := range live {
		isExtra := value != nil && wanted[key] == nil
		if isExtra && (earlier[key] != nil || !p.enter(key).mayBeDefault(value)) {
			return false
		}
	}
	return true
}

// applyByIdentity leaves foreign elements where they are, and puts the wanted ones in their own order,
// which matters for env and initContainers.
func (p place) applyByIdentity(live, wanted, earlier []any) []any {
	outlines := make([]any, len(live))
	for i, at := range p.pair(earlier, live) {
		if at != unpaired {
			outlines[at] = earlier[i]
		}
	}
	partners := p.pair(wanted, live)
	isWanted := make([]bool, len(live))
	ours := make([]any, len(wanted))
	for i, at := range partners {
		if at == unpaired {
			ours[i] = p.apply(nil, wanted[i], nil)
			continue
		}
		isWanted[at] = true
		ours[i] = p.apply(live[at], wanted[i], outlines[at])
	}
	result := make([]any, 0, len(live))
	next := 0
	for at, element := range live {
		switch {
		case isWanted[at]:
			// This position takes the next element that exists already, and the new ones before it.
			end := next + slices.IndexFunc(partners[next:], func(partner int) bool { return partner != unpaired }) + 1
			result = append(result, ours[next:end]...)
			next = end
		case outlines[at] == nil:
			result = append(result, element)
		}
	}
	return append(result, ours[next:]...)
}

// pair gives each element the position of its partner in live. Equal identities pair in order.
func (p place) pair(elements, live []any) []int {
	partners := slices.Repeat([]int{unpaired}, len(elements))
	taken := make([]bool, len(live))
	for _, keys := range p.identities() {
		free := map[string][]int{}
		for at, element := range live {
			if identity, has := p.identity(element, keys); has && !taken[at] {
				free[identity] = append(free[identity], at)
			}
		}
		for i, element := range elements {
			identity, has := p.identity(element, keys)
			if candidates := free[identity]; has && partners[i] == unpaired && len(candidates) > 0 {
				partners[i] = candidates[0]
				taken[candidates[0]] = true
				free[identity] = candidates[1:]
			}
		}
	}
	return partners
}

func (p place) isKeyed(list []any) bool {
	for _, element := range list {
		identifies := func(keys []string) bool {
			_, has := p.identity(element, keys)
			return has
		}
		if !slices.ContainsFunc(p.identities(), identifies) {
			return false
		}
	}
	return true
}

// identities are the sets of keys by which an element is recognised, the best first. They are Kubernetes'
// merge keys, and some for lists that others add to although Kubernetes gives them none.
func (p place) identities() [][]string {
	switch p.key {
	case "ports":
		// A port whose number was changed must be repaired, since a second one of its name would be refused.
		return [][]string{{"port", "containerPort", "protocol"}, {"name"}}
	case "volumeMounts":
		return [][]string{{"mountPath"}}
	case "volumeDevices":
		return [][]string{{"devicePath"}}
	case "hostAliases":
		return [][]string{{"ip"}}
	case "topologySpreadConstraints":
		return [][]string{{"topologyKey", "whenUnsatisfiable"}}
	case "tolerations":
		return [][]string{{"key", "value", "effect"}}
	case "envFrom":
		return [][]string{{"configMapRef", "secretRef", "prefix"}}
	case "subjects":
		return [][]string{{"kind", "namespace", "name"}}
	}
	return [][]string{{"name"}}
}

func (p place) identity(element any, keys []string) (identity string, has bool) {
	members := asObject(element)
	for _, key := range keys {
		value := members[key]
		if reference := asObject(value); reference != nil {
			value = reference["name"]
		}
		text := ""
		switch value.(type) {
		case string, float64:
			text = fmt.Sprint(value)
		}
		if key == "protocol" {
			text = cmp.Or(text, "TCP")
		} else {
			has = has || text != ""
		}
		identity += text + "\x00"
	}
	// The toleration of every taint has no key, and the only port of a Service needs no name.
	mayBeBlank := p.key == "tolerations" || (p.parent == "spec" && p.key == "ports" && members["port"] != nil)
	return identity, members != nil && (has || mayBeBlank)
}
