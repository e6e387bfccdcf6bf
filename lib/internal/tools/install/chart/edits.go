package chart

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hookset/hookset/lib/internal/safeyaml"
)

// updateEdited gives a file that the user has edited what the generated one has at some paths, and any key of
// its top level that is missing. It returns the paths that it has changed.
func updateEdited(text, generated string, paths [][]string) (_ string, changed []string, _ error) {
	fresh, err := parseOne(generated)
	if err != nil {
		return "", nil, err
	}
	own, err := parseOne(text)
	if err != nil {
		return "", nil, err
	}
	var missing [][]string
	for entry := range slices.Chunk(fresh.Content, 2) {
		if indexOf(own, entry[0].Value) < 0 {
			missing = append(missing, []string{entry[0].Value})
		}
	}
	for _, path := range append(missing, paths...) {
		if textOf(find(own, path)) == textOf(find(fresh, path)) {
			continue
		}
		err := copyPath(own, fresh, path)
		if err == nil {
			text, err = rewriteEntry(text, own, path[0])
		}
		if err == nil {
			own, err = parseOne(text)
		}
		if err != nil {
			return "", nil, fmt.Errorf("cannot set %s: %w", strings.Join(path, "."), err)
		}
		changed = append(changed, strings.Join(path, "."))
	}
	return text, changed, nil
}

// rewriteEntry makes the lines of one key of the top level as they are in updated, since the encoder would
// move the empty lines and the comments of all others. A new key goes in front of them.
func rewriteEntry(text string, updated *yaml.Node, key string) (string, error) {
	before, err := parseOne(text)
	if err != nil {
		return "", err
	}
	if before.Style == yaml.FlowStyle {
		return encode(updated)
	}
	var entry string
	if at := indexOf(updated, key); at >= 0 {
		name := &yaml.Node{Kind: yaml.ScalarNode, Value: key, LineComment: updated.Content[at-1].LineComment}
		if entry, err = encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, updated.Content[at]}}); err != nil {
			return "", err
		}
	}
	lines, at := slices.Collect(strings.Lines(strings.TrimPrefix(text, "\ufeff"))), indexOf(before, key)
	first, end := 0, 0
	switch {
	case at >= 0 && at+1 < len(before.Content):
		first, end = before.Content[at-1].Line-1, before.Content[at+1].Line-1
	case at >= 0:
		first, end = before.Content[at-1].Line-1, len(lines)
	case len(before.Content) > 0:
		first = before.Content[0].Line - 1
		for first > 0 && strings.HasPrefix(lines[first-1], "#") {
			first--
		}
		end = first
	}
	end = first + len(withoutTrailingComments(lines[first:end]))
	return strings.Join(slices.Replace(lines, first, end, withoutTrailingComments(slices.Collect(strings.Lines(entry)))...), ""), nil
}

var holdsNoValue = regexp.MustCompile(`^(---|\.\.\.)?\s*(#.*)?\s*$`)

func withoutTrailingComments(lines []string) []string {
	for len(lines) > 0 && holdsNoValue.MatchString(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func encode(node *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(node)
	return text.String(), err
}

// parseOne returns the mapping that is a file's only document.
func parseOne(text string) (*yaml.Node, error) {
	root, err := safeyaml.OnlyDocument([]byte(text))
	if err == nil && root.Kind != yaml.MappingNode {
		return nil, errors.New("it must have keys and values")
	}
	return root, err
}

// indexOf finds the value of a key in a mapping, or the item with that name in a list. It returns -1 if there is none.
func indexOf(node *yaml.Node, key string) int {
	for i, member := range node.Content {
		switch {
		case node.Kind == yaml.MappingNode && i%2 == 0 && member.Value == key:
			return i + 1
		case node.Kind == yaml.SequenceNode && textOf(find(member, []string{"name"})) == key:
			return i
		}
	}
	return -1
}

func find(node *yaml.Node, path []string) *yaml.Node {
	for _, key := range path {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		at := indexOf(node, key)
		if at < 0 {
			return nil
		}
		node = node.Content[at]
	}
	return node
}

// textOf is the same for values that Helm reads alike, such as 2 and "2". It is empty for a missing one.
func textOf(node *yaml.Node) string {
	var value any
	if node == nil || node.Decode(&value) != nil || value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// copyPath removes the end of the path if source, which may be nil, lacks it.
func copyPath(target, source *yaml.Node, path []string) error {
	if isEmpty := slices.Contains([]string{"", "[]", "map[]"}, textOf(target)); isEmpty && source != nil {
		*target = yaml.Node{Kind: source.Kind, LineComment: target.LineComment}
	}
	if target.Kind != yaml.MappingNode && target.Kind != yaml.SequenceNode || target.Anchor != "" {
		return errors.New("an anchor, an alias or a text is in its way")
	}
	var wanted *yaml.Node
	if source != nil {
		wanted = find(source, path[:1])
	}
	if wanted != nil && target.Kind != source.Kind {
		return errors.New("a list stands where keys belong, or the reverse")
	}
	at, isList := indexOf(target, path[0]), target.Kind == yaml.SequenceNode
	switch {
	case at < 0 && isList:
		target.Content = append(target.Content, wanted)
	case at < 0:
		target.Content = append(target.Content, source.Content[indexOf(source, path[0])-1], wanted)
	case len(path) > 1:
		return copyPath(target.Content[at], wanted, path[1:])
	case target.Content[at].Anchor != "":
		return errors.New("it has an anchor")
	case wanted != nil:
		wanted.LineComment = target.Content[at].LineComment
		target.Content[at] = wanted
	case isList:
		target.Content = slices.Delete(target.Content, at, at+1)
	default:
		target.Content = slices.Delete(target.Content, at-1, at+1)
	}
	return nil
}
