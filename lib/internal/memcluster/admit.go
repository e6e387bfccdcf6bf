package memcluster

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// admit checks an object's types, and gives it the form in which an API server would store it.
func admit(kind Kind, o Object) error {
	o.SetKind(kind.Kind)
	if !kind.Namespaced {
		o.SetNamespace("")
	}
	if err := checkTypes(o); err != nil {
		return err
	}
	if kind.builtIn && kind.Kind == "Secret" {
		storeSecret(o)
	}
	if kind.builtIn && kind.Kind != "CustomResourceDefinition" {
		dropEmpty(o.Object)
	} else {
		dropEmpty(o.Object["metadata"])
	}
	return nil
}

// customObject is as much as is known of every custom kind.
type customObject struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         any `json:"spec"`
	Status                       any `json:"status"`
}

// checkTypes lets an unknown field pass, since it may belong to a newer Kubernetes, unless it is a
// known one in another letter case.
func checkTypes(o Object) error {
	newTyped := func() any {
		if typed, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil {
			return typed
		}
		return &customObject{}
	}
	exactErr := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, newTyped(), true)
	if exactErr == nil {
		return nil
	}
	// encoding/json ignores letter case, and names a field of the wrong type without quoting it.
	encoded, err := json.Marshal(o.Object)
	if err != nil {
		return err
	}
	var wrongType *json.UnmarshalTypeError
	if err := json.Unmarshal(encoded, newTyped()); errors.As(err, &wrongType) {
		found, _, _ := strings.Cut(wrongType.Value, " ")
		return fmt.Errorf("%s holds a %s where a %s belongs", wrongType.Field, found, wrongType.Type.Kind())
	} else if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if runtime.IsStrictDecodingError(exactErr) && decoder.Decode(newTyped()) == nil {
		return fmt.Errorf("field names are case-sensitive: %w", exactErr)
	}
	return nil
}

func storeSecret(o Object) {
	stringData, _ := o.Object["stringData"].(map[string]any)
	data, _ := o.Object["data"].(map[string]any)
	merged := map[string]any{}
	maps.Copy(merged, data)
	for key, value := range stringData {
		text, _ := value.(string)
		merged[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(o.Object, "stringData")
	o.Object["data"] = merged
	if secretType, _, _ := unstructured.NestedString(o.Object, "type"); secretType == "" {
		o.Object["type"] = "Opaque"
	}
}

// dropEmpty removes what Go's omitempty removes on a real server. Other empty objects can carry meaning.
func dropEmpty(value any) {
	switch container := value.(type) {
	case []any:
		for _, element := range container {
			dropEmpty(element)
		}
	case map[string]any:
		for key, member := range container {
			dropEmpty(member)
			list, isList := member.([]any)
			object, isObject := member.(map[string]any)
			isStringMap := isObject && slices.Contains([]string{"labels", "annotations", "data"}, key)
			if member == nil || (isList && len(list) == 0) || (isStringMap && len(object) == 0) {
				delete(container, key)
			}
		}
	}
}
