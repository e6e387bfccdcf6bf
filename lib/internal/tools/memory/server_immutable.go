package memory

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// immutableFields are those that hooks are likeliest to try, and that can be compared without the server's defaults.
var immutableFields = map[string][]string{
	"ClusterRoleBinding": {"roleRef.kind", "roleRef.name"},
	"RoleBinding":        {"roleRef.kind", "roleRef.name"},
	"DaemonSet":          {"spec.selector"},
	"Deployment":         {"spec.selector"},
	"ReplicaSet":         {"spec.selector"},
	"StatefulSet":        {"spec.selector"},
	"Node":               {"spec.providerID"},
	"Secret":             {"type"},
}

// checkImmutable passes over a field that one side lacks, since a hand-written object may be incomplete.
func checkImmutable(kind kube.Kind, next, current kube.Object) error {
	if !kind.BuiltIn {
		return nil
	}
	for _, field := range immutableFields[kind.Kind] {
		before, _, _ := unstructured.NestedFieldNoCopy(current.Object, strings.Split(field, ".")...)
		after, _, _ := unstructured.NestedFieldNoCopy(next.Object, strings.Split(field, ".")...)
		if before != nil && before != "" && after != nil && !reflect.DeepEqual(before, after) {
			return fmt.Errorf("%s is immutable", field)
		}
	}
	for _, field := range []string{"data", "binaryData", "immutable"} {
		if current.Object["immutable"] == true && !reflect.DeepEqual(current.Object[field], next.Object[field]) {
			return fmt.Errorf("%s cannot change while immutable is set", field)
		}
	}
	return nil
}
