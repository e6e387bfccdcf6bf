package kube

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Normalize checks an object's types, and gives it the form in which an API server would store it.
func (k Kind) Normalize(o Object) error {
	o.SetKind(k.Kind)
	if !k.Namespaced {
		o.SetNamespace("")
	}
	if err := checkTypes(o); err != nil {
		return err
	}
	if k.BuiltIn && k.Kind == "Secret" {
		storeSecret(o)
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
	if len(merged) > 0 {
		o.Object["data"] = merged
	}
	if secretType, _, _ := unstructured.NestedString(o.Object, "type"); secretType == "" {
		o.Object["type"] = "Opaque"
	}
}

// Merge returns an object after a merge patch.
func (k Kind) Merge(o Object, patch []byte) (Object, error) {
	document, err := o.MarshalJSON()
	if err != nil {
		return nil, err
	}
	next, err := Decode(jsonpatch.MergePatch(document, patch))
	k.DropEmptied(next, o)
	return next, err
}

// DropEmptied removes the fields that a write has emptied, as Go's omitempty does on a real server.
// There is no before for a new object.
func (k Kind) DropEmptied(after, before Object) {
	previous := map[string]any{}
	if before != nil {
		previous = before.Object
	}
	if k.BuiltIn {
		dropEmptyMembers(after.Object, previous)
	} else {
		dropEmptyMembers(after.Object["metadata"], previous["metadata"])
	}
}

func dropEmptyMembers(after, before any) {
	members, _ := after.(map[string]any)
	previous, _ := before.(map[string]any)
	for key, member := range members {
		dropEmptyMembers(member, previous[key])
		list, isList := member.([]any)
		object, isObject := member.(map[string]any)
		// Other empty objects, such as emptyDir, carry meaning.
		isStringMap := isObject && slices.Contains([]string{"labels", "annotations", "data"}, key)
		empty := member == nil || (isList && len(list) == 0) || (isStringMap && len(object) == 0)
		if old, existed := previous[key]; empty && (!existed || !reflect.DeepEqual(old, member)) {
			delete(members, key)
		}
	}
}
