package engine

import (
	"encoding/json"
	"errors"

	"github.com/itchyny/gojq"
)

// A jqFilter gives the results of the operator's filter, to which a test holds it. The operator's
// compiles the filter and encodes the whole object for each call, which would be a quarter of a large run.
type jqFilter struct {
	code       *gojq.Code
	compileErr error
}

// newJQFilter keeps its error for apply, because the operator finds a broken filter only at the first object.
func newJQFilter(text string) jqFilter {
	query, err := gojq.Parse(text)
	if err != nil {
		return jqFilter{compileErr: err}
	}
	code, err := gojq.Compile(query)
	return jqFilter{code, err}
}

// apply returns null for no result, and a list for several.
func (f jqFilter) apply(object map[string]any) ([]byte, error) {
	if f.compileErr != nil {
		return nil, f.compileErr
	}
	var results []any
	for outputs := f.code.Run(copyWithFloats(object)); ; {
		result, more := outputs.Next()
		err, failed := result.(error)
		if halt, halted := errors.AsType[*gojq.HaltError](err); !more || (halted && halt.Value() == nil) {
			break
		}
		if failed {
			return nil, err
		}
		results = append(results, result)
	}
	if len(results) == 1 {
		return json.Marshal(results[0])
	}
	return json.Marshal(results)
}

// copyWithFloats copies because gojq writes to its input. The operator's jq sees every number as a float.
func copyWithFloats(value any) any {
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, member := range v {
			object[key] = copyWithFloats(member)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = copyWithFloats(element)
		}
		return list
	case int64:
		return float64(v)
	}
	return value
}
