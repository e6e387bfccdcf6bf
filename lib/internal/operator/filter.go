package operator

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/jq"
)

var errFilterOnSecret = errors.New("the filter fails; jq's message is withheld, since it can quote the Secret")

// runFilter takes a copy from numbers.Copy.
func runFilter(filter jq.Filter, object map[string]any) (any, error) {
	result, err := filter.Run(context.Background(), object)
	if err != nil && object["kind"] == secretKind {
		return nil, errFilterOnSecret
	}
	return result, err
}

// bindingFilter replaces a binding's jqFilter. Its result is JSON text, which shell-operator passes on as it is once the
// binding has no jqFilter. Otherwise it would parse the text, and round large integers.
func bindingFilter(source string, objects *cache) func(*unstructured.Unstructured) (any, error) {
	filter := jq.Compile(source)
	return func(object *unstructured.Unstructured) (any, error) {
		objects.observe(object)
		result, err := runFilter(filter, numbers.Copy(object.Object).(map[string]any))
		if err != nil {
			return nil, errors.New("jqFilter: " + err.Error())
		}
		text, err := json.Marshal(result)
		return json.RawMessage(text), err
	}
}
