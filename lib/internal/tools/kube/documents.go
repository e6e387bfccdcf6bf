package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookset/hookset/lib/internal/safeyaml"
)

const (
	maxSize  = 256 << 20
	maxDepth = 200
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// ReadText returns a file as UTF-8, whichever byte-order mark it has.
func ReadText(path string, stdin io.Reader) ([]byte, error) {
	tooLarge := fmt.Errorf("%s: larger than the limit of %d MiB", path, maxSize>>20)
	reader := stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Size() > maxSize {
			return nil, tooLarge
		}
		reader = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(reader, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if len(text) > maxSize {
		return nil, tooLarge
	}
	return text, err
}

// eachDocument visits the documents of a JSON or YAML stream that are not empty.
func eachDocument(path string, stdin io.Reader, visit func(document any, location string) error) error {
	text, err := ReadText(path, stdin)
	if err != nil {
		return err
	}
	if path == Stdin {
		path = "standard input"
	}
	next, isJSON := jsonDocuments(text)
	if !isJSON {
		next = yamlDocuments(text)
	}
	for number := 1; ; number++ {
		location := fmt.Sprintf("%s, document %d", path, number)
		document, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			document, err = asJSON(document, 0)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", location, err)
		}
		if document != nil {
			if err := visit(document, location); err != nil {
				return err
			}
		}
	}
}

// jsonDocuments spares large JSON the YAML parser, which is slower, and refuses documents in a row and escaped surrogate pairs.
func jsonDocuments(text []byte) (next func() (any, error), isJSON bool) {
	var documents []any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, false
		}
		documents = append(documents, document)
	}
	return func() (document any, err error) {
		if len(documents) == 0 {
			return nil, io.EOF
		}
		document = documents[0]
		documents = documents[1:]
		return document, nil
	}, true
}

func yamlDocuments(text []byte) func() (any, error) {
	stream := safeyaml.NewStream(text)
	return func() (document any, _ error) {
		root, err := stream.Next()
		if err != nil {
			return nil, err
		}
		keepTimesAsText(root)
		err = root.Decode(&document)
		return document, safeyaml.Censor(err)
	}
}

func keepTimesAsText(node *yaml.Node) {
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepTimesAsText(child)
	}
}

// asJSON gives a decoded value the Go types that Kubernetes clients use.
func asJSON(value any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	switch v := value.(type) {
	case map[any]any:
		object := make(map[string]any, len(v))
		for key, member := range v {
			object[fmt.Sprint(key)] = member
		}
		return asJSON(object, depth)
	case map[string]any:
		for key, member := range v {
			if v[key], err = asJSON(member, depth+1); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, element := range v {
			if v[i], err = asJSON(element, depth+1); err != nil {
				return nil, err
			}
		}
	case int:
		return int64(v), nil
	case uint64:
		return float64(v), nil
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return whole, nil
		}
		number, _ := v.Float64() // infinite if out of range
		return asJSON(number, depth)
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return nil, errors.New("a number is not finite")
		}
	}
	return value, nil
}
