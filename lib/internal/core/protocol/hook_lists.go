package protocol

import (
	"path"
	"slices"
	"strings"
)

// ListedHooks splits the value of Disable, Only or DryRun. No hook's name holds a semicolon or a space, so those count as commas.
func ListedHooks(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) })
}

// ListsHook reports whether any entry of such a list means the hook with this name or executable.
func ListsHook(list, name, executable string) bool {
	return slices.ContainsFunc(ListedHooks(list), func(entry string) bool { return NamesHook(entry, name, executable) })
}

// NamesHook reports whether an entry of such a list means the hook with this name or executable. The entry may be
// the path that the operator logs, such as hookset/set-provider-id or node-manager/hooks/set-provider-id.hook.
func NamesHook(entry, name, executable string) bool {
	stem := func(file string) string { return strings.TrimSuffix(path.Base(file), ".hook") }
	return strings.EqualFold(stem(entry), name) || strings.EqualFold(stem(entry), stem(executable))
}
