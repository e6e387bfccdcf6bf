package operator

import (
	"encoding/json"
	"errors"
	"math/big"

	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var errFilterOnSecret = errors.New("the filter fails; jq's message is withheld, since it can quote the Secret")

// A filter is a compiled jq program. As in the stock operator, a broken one fails only when it meets an object.
type filter struct {
	code *gojq.Code
	err  error
}

func compile(source string) filter {
	query, err := gojq.Parse(source)
	if err != nil {
		return filter{err: err}
	}
	code, err := gojq.Compile(query)
	return filter{code, err}
}

// run takes a copy from withFloats, since gojq writes to its input. Several results make a list, and none makes null.
func (f filter) run(object map[string]any) (any, error) {
	if f.err != nil {
		return nil, f.err
	}
	var results []any
	for outputs := f.code.Run(object); ; {
		output, more := outputs.Next()
		err, failed := output.(error)
		if halt, halted := errors.AsType[*gojq.HaltError](err); !more || halted && halt.Value() == nil {
			break
		}
		if failed && object["kind"] == secretKind {
			return nil, errFilterOnSecret
		}
		if failed {
			return nil, err
		}
		results = append(results, output)
	}
	switch len(results) {
	case 0:
		return nil, nil
	case 1:
		return results[0], nil
	}
	return results, nil
}

// withFloats copies a JSON value as the stock operator does by printing and parsing it: each number becomes a float64.
func withFloats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, field := range value {
			copied[key] = withFloats(field)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = withFloats(item)
		}
		return copied
	case int64:
		return float64(value)
	case int:
		return float64(value)
	case *big.Int:
		nearest, _ := value.Float64()
		return nearest
	}
	return value
}

// bindingFilter replaces a binding's jqFilter. Its result is JSON text, which is what shell-operator expects of one.
func bindingFilter(source string, objects *cache) func(*unstructured.Unstructured) (any, error) {
	f := compile(source)
	return func(object *unstructured.Unstructured) (any, error) {
		objects.observe(object)
		result, err := f.run(withFloats(object.Object).(map[string]any))
		if err != nil {
			return nil, errors.New("jqFilter: " + err.Error())
		}
		text, err := json.MarshalIndent(withFloats(result), indent(filterResultDepth), indentStep)
		return string(text), err
	}
}
