package overlay

// Members returns the object at the given keys, and first puts one there if there is none.
func Members(object map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		if asObject(object[key]) == nil {
			object[key] = map[string]any{}
		}
		object = asObject(object[key])
	}
	return object
}

// Remove deletes the field at the given keys, and each of its parents that is then empty.
func Remove(object map[string]any, keys ...string) {
	if len(keys) > 1 {
		inner := asObject(object[keys[0]])
		if inner == nil {
			return
		}
		Remove(inner, keys[1:]...)
		if len(inner) > 0 {
			return
		}
	}
	delete(object, keys[0])
}

func asObject(value any) map[string]any {
	object, _ := value.(map[string]any)
	return object
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}
