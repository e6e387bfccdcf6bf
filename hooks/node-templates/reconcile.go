package main

import (
	"fmt"
	"maps"
	"slices"
)

// reconcile decides on one Node. It returns the edits, and what the hook owns after them.
func reconcile(has, owned items, wanted *wishes, report func(reason, message string)) (edits []edit, nowOwned items) {
	// Most Nodes are at rest, and many share one record, which must stay as it is.
	nowOwned = owned
	isCopy := false
	record := func(e edit) {
		if !isCopy {
			nowOwned = items{}
			maps.Copy(nowOwned, owned)
			isCopy = true
		}
		if e.removes {
			delete(nowOwned, e.item)
		} else {
			nowOwned[e.item] = e.value
		}
	}

	for _, w := range wanted.list {
		current, exists := has[w.item]
		recorded, isOwned := owned[w.item]
		switch {
		case w.disputedBy != "":
			report(conflict, fmt.Sprintf("the templates %s and %s disagree on the %s, which is left as it is", w.template, w.disputedBy, w.item))
		case exists && !isOwned && current != w.value:
			report(foreignValue, fmt.Sprintf("someone else has set the %s to another value than the template %s has", w.item, w.template))
		case exists && !isOwned:
		default:
			set := edit{item: w.item, value: w.value}
			if !exists || current != w.value {
				edits = append(edits, set)
			}
			if !isOwned || recorded != w.value {
				record(set)
			}
		}
	}

	var unwanted []item
	for i := range owned {
		if _, isWanted := wanted.places[i]; !isWanted {
			unwanted = append(unwanted, i)
		}
	}
	slices.SortFunc(unwanted, item.compare)
	for _, i := range unwanted {
		removal := edit{item: i, removes: true}
		if current, exists := has[i]; exists && current == owned[i] {
			edits = append(edits, removal)
		}
		record(removal)
	}
	return edits, nowOwned
}
