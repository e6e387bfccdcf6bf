package runfiles

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/go-openapi/spec"
	"github.com/hashicorp/go-multierror"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/safeyaml"
)

// maxEntries bounds a file of tiny entries, each of which takes far more memory than text.
const maxEntries = 200_000

// ErrTooMany is the error of a file with too many entries.
var ErrTooMany = fmt.Errorf("it has more than the limit of %d entries", maxEntries)

// shell-operator keeps its schemas in a map that has no lock.
var operationSchema = sync.OnceValue(func() *spec.Schema { return objectpatch.GetSchema("v0") })

// ParseOperations accepts what the stock operator accepts, and keeps large integers exact.
// Its errors do not quote an operation, which may hold a Secret.
func ParseOperations(file []byte) ([]objectpatch.OperationSpec, error) {
	operations, err := Decode[objectpatch.OperationSpec](file)
	if err != nil {
		return nil, err
	}
	valid := map[objectpatch.OperationSpec]bool{}
	for i := range operations {
		op := &operations[i]
		if err := errors.Join(makeExact(&op.Object), makeExact(&op.MergePatch), makeExact(&op.JSONPatch)); err != nil {
			return nil, fmt.Errorf("operation %d: %w", i+1, err)
		}
		shape, hasShape := shapeOf(*op)
		if hasShape && valid[shape] {
			continue
		}
		if err := validate(*op); err != nil {
			return nil, fmt.Errorf("operation %d: %w", i+1, err)
		}
		if hasShape {
			valid[shape] = true
		}
	}
	return operations, nil
}

// Decode reads a file as the operator does: as a stream of JSON values, or else of YAML documents.
func Decode[T any](file []byte) ([]T, error) {
	decoder := json.NewDecoder(bytes.NewReader(file))
	decoder.UseNumber()
	entries, err := decodeAll[T](decoder.Decode)
	if err == nil || errors.Is(err, ErrTooMany) {
		return entries, err
	}
	if err := safeyaml.CheckAliases(file); err != nil {
		return nil, err
	}
	entries, err = decodeAll[T](yamlv3.NewDecoder(bytes.NewReader(file)).Decode)
	return entries, safeyaml.Censor(err)
}

func decodeAll[T any](decode func(any) error) (entries []T, _ error) {
	for len(entries) <= maxEntries {
		var entry T
		if err := decode(&entry); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return nil, ErrTooMany
}

// makeExact gives a body the types of JSON, since shell-operator panics at others that YAML has, such as a date. It also
// decodes a body that is a text with a large integer, which shell-operator would read through float64.
func makeExact(body *any) error {
	*body = withJSONTypes(numbers.Copy(*body))
	text, isText := (*body).(string)
	if !isText {
		return nil
	}
	if err := safeyaml.CheckAliases([]byte(text)); err != nil {
		return err
	}
	if data, err := yaml.YAMLToJSON([]byte(text)); err == nil && numbers.AnyLarge(string(data)) {
		return numbers.Unmarshal(data, body)
	}
	return nil
}

// withJSONTypes changes the value in place.
func withJSONTypes(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = withJSONTypes(member)
		}
	case []any:
		for i, element := range value {
			value[i] = withJSONTypes(element)
		}
	case map[any]any: // with a key such as 80 or true
		named := map[string]any{}
		for key, member := range value {
			named[fmt.Sprint(withJSONTypes(key))] = withJSONTypes(numbers.Copy(member))
		}
		return named
	case time.Time:
		return value.Format(time.RFC3339Nano) // as the stock operator sends it
	case uint64:
		return float64(value)
	}
	return value
}

// shapeOf blanks out the texts of which the schema asks only that they be there. Validating takes as
// long as applying a filter, and the operations of a large run have one shape.
func shapeOf(op objectpatch.OperationSpec) (_ objectpatch.OperationSpec, hasShape bool) {
	for _, text := range []*string{&op.Namespace, &op.Name, &op.JQFilter} {
		if *text != "" {
			*text = "-"
		}
	}
	return op, op.Object == nil && op.MergePatch == nil && op.JSONPatch == nil
}

func validate(op objectpatch.OperationSpec) error {
	err := objectpatch.ValidateOperationSpec(op, operationSchema(), "")
	invalid, isInvalid := errors.AsType[*multierror.Error](err)
	if !isInvalid {
		return err
	}
	var causes []string
	for _, cause := range invalid.Errors[1:] { // the first is the whole operation
		causes = append(causes, cause.Error())
	}
	return errors.New(strings.Join(causes, "; "))
}

// Subject returns the object that an operation creates, or else a stub of the one that it names.
func Subject(op objectpatch.OperationSpec) *unstructured.Unstructured {
	subject := &unstructured.Unstructured{}
	switch object := op.Object.(type) {
	case map[string]any:
		subject.Object = object
	case string:
		if safeyaml.CheckAliases([]byte(object)) == nil {
			_ = yaml.Unmarshal([]byte(object), &subject.Object) // broken text names no object, and fails when applied
		}
	default:
		subject.SetAPIVersion(op.ApiVersion)
		subject.SetKind(op.Kind)
		subject.SetNamespace(op.Namespace)
		subject.SetName(op.Name)
	}
	return subject
}
