package apiserver

import (
	"maps"
	"reflect"
)

// rebase makes to given the change that has turned before into after. before is given with the server's
// defaults, which therefore do not show as a change. No argument is modified.
func rebase(given, before, after any) any {
	if reflect.DeepEqual(before, after) {
		return given
	}
	beforeMembers, wasObject := before.(map[string]any)
	afterMembers, isObject := after.(map[string]any)
	if wasObject && isObject {
		givenMembers, _ := given.(map[string]any)
		return rebaseMembers(givenMembers, beforeMembers, afterMembers)
	}
	givenItems, _ := given.([]any)
	beforeItems, _ := before.([]any)
	afterItems, _ := after.([]any)
	if len(givenItems) == 0 || len(givenItems) != len(beforeItems) || len(afterItems) == 0 {
		return after
	}
	return rebaseItems(givenItems, beforeItems, afterItems)
}

func rebaseMembers(given, before, after map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, given)
	for key := range before {
		if _, stays := after[key]; !stays {
			delete(result, key)
		}
	}
	for key, value := range after {
		old, existed := before[key]
		if !existed {
			result[key] = value
		} else if !reflect.DeepEqual(old, value) {
			result[key] = rebase(given[key], old, value)
		}
	}
	return result
}

// rebaseItems pairs the items that have a name, such as containers, by that. Others pair by position
// while the length stays.
func rebaseItems(given, before, after []any) []any {
	positions := map[string]int{}
	for i, item := range before {
		positions[nameOf(item)] = i
	}
	result := make([]any, len(after))
	for i, item := range after {
		name := nameOf(item)
		at, paired := positions[name]
		if name == "" {
			at = i
			paired = len(before) == len(after)
		}
		result[i] = item
		if paired {
			result[i] = rebase(given[at], before[at], item)
		}
	}
	return result
}

func nameOf(item any) string {
	members, _ := item.(map[string]any)
	name, _ := members["name"].(string)
	return name
}
