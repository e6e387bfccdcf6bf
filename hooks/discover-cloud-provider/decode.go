package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// maxDepth keeps a value far inside the library's nesting limit. A deeper one would come back in
// the values of the next run, and fail every run from then on.
const maxDepth = 100

func decodeData(data gjson.Result) (map[string]any, error) {
	if data.Exists() && !data.IsObject() {
		return nil, errors.New("wrong shape: data must be an object")
	}
	provider := map[string]any{}
	for key, encoded := range data.Map() {
		content, err := base64.StdEncoding.DecodeString(encoded.Str)
		if err != nil || (encoded.Type != gjson.String && encoded.Type != gjson.Null) {
			return nil, fmt.Errorf("data key %q is not base64", key)
		}
		provider[key] = decodeEntry(content)
	}
	return provider, nil
}

// decodeEntry returns a JSON object, array or string as such, and anything else as its text.
func decodeEntry(content []byte) any {
	var value any
	if json.Unmarshal(content, &value) != nil || depth(value) > maxDepth {
		return string(content)
	}
	switch value.(type) {
	case string:
		return value
	case map[string]any, []any:
		// Read again for the digits: an account number must not be rounded on its way to a Secret.
		decoder := json.NewDecoder(bytes.NewReader(content))
		decoder.UseNumber()
		var exact any
		if decoder.Decode(&exact) == nil {
			return exact
		}
	}
	return string(content)
}

func depth(value any) int {
	deepest := 0
	switch container := value.(type) {
	case map[string]any:
		for _, member := range container {
			deepest = max(deepest, depth(member))
		}
	case []any:
		for _, element := range container {
			deepest = max(deepest, depth(element))
		}
	default:
		return 0
	}
	return deepest + 1
}
