// Package safeyaml reads YAML that may be hostile, or hold credentials.
package safeyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxExpansion is how many bytes all aliases of one text may stand for.
const maxExpansion = 32 << 20

var errExpansion = fmt.Errorf("its YAML aliases repeat more than the limit of %d MiB", maxExpansion>>20)

// A Stream gives the documents of a text one by one. The text may hold credentials or be hostile, so the
// stream bounds what aliases expand to, and takes quoted values out of its errors.
type Stream struct {
	text     []byte
	decoder  *yaml.Decoder
	anchored map[*yaml.Node]int // the size of each node that an alias can name
	expanded int
}

// NewStream starts at the first document.
func NewStream(text []byte) *Stream {
	return &Stream{text: text, decoder: yaml.NewDecoder(bytes.NewReader(text)), anchored: map[*yaml.Node]int{}}
}

// Next returns io.EOF after the last document.
func (s *Stream) Next() (*yaml.Node, error) {
	var root yaml.Node
	if err := s.decoder.Decode(&root); err != nil {
		return nil, s.locate(err)
	}
	s.measure(&root)
	if s.expanded > maxExpansion {
		return nil, errExpansion
	}
	return &root, nil
}

// OnlyDocument passes over empty documents. For a text without any other, it returns an empty mapping.
func OnlyDocument(text []byte) (found *yaml.Node, _ error) {
	for stream := NewStream(text); ; {
		document, err := stream.Next()
		switch {
		case errors.Is(err, io.EOF):
			return cmp.Or(found, &yaml.Node{Kind: yaml.MappingNode}), nil
		case err != nil:
			return nil, err
		case document.Content[0].ShortTag() == "!!null":
		case found != nil:
			return nil, fmt.Errorf("line %d: a second document begins, but the file may have only one", document.Content[0].Line)
		default:
			found = document.Content[0]
		}
	}
}

// measure returns about how long a node would be if it were written without aliases.
func (s *Stream) measure(node *yaml.Node) int {
	if s.expanded > maxExpansion {
		return 0 // nested aliases would soon overflow the sum
	}
	if node.Kind == yaml.AliasNode {
		s.expanded += s.anchored[node.Alias]
		return s.anchored[node.Alias]
	}
	size := len(node.Value) + len(", ")
	for _, child := range node.Content {
		size += s.measure(child)
	}
	if node.Anchor != "" {
		s.anchored[node] = size
	}
	return size
}

// locate adds the line that the parser leaves out of its error for an unknown anchor.
func (s *Stream) locate(err error) error {
	match := unknownAnchor.FindStringSubmatch(err.Error())
	if match == nil {
		return Censor(err)
	}
	before, _, _ := bytes.Cut(s.text, []byte("*"+match[1]))
	return fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), Censor(err))
}

// CheckAliases is for a text that another parser reads next. It leaves syntax errors to that one.
func CheckAliases(text []byte) error {
	if !bytes.Contains(text, []byte("*")) {
		return nil
	}
	stream := NewStream(text)
	for {
		_, err := stream.Next()
		if errors.Is(err, errExpansion) {
			return err
		}
		if err != nil {
			return nil //nolint:nilerr // the end of the text, or a syntax error
		}
	}
}

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

// quotingErrors are all the messages of go-yaml and sigs.k8s.io/yaml that quote a value.
var quotingErrors = []struct {
	message     *regexp.Regexp
	replacement string
}{
	{unknownAnchor, "a value starts with *, but is not the alias of an anchor; put it in quotes"},
	{regexp.MustCompile(`anchor '.*' value contains itself`), "an anchor's value contains itself"},
	{regexp.MustCompile("(?s)(cannot (?:decode|unmarshal) )\\S+ `.*`"), "${1}a value"},
	{regexp.MustCompile(`(?is)(invalid|unsupported) map key.*`), "a key is not text, as happens with {{ }} outside quotes"},
}

// Censor returns an error of a YAML parser without any value that it quotes. Other errors pass unchanged.
func Censor(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, quoting := range quotingErrors {
		text = quoting.message.ReplaceAllString(text, quoting.replacement)
	}
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}
