package overlay

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// usualChildren are the kinds for which schema.go is complete.
var usualChildren = map[string][]any{
	"v1": {
		corev1.ConfigMap{}, corev1.LimitRange{}, corev1.Namespace{}, corev1.PersistentVolume{}, corev1.PersistentVolumeClaim{},
		corev1.Pod{}, corev1.ResourceQuota{}, corev1.Secret{}, corev1.Service{}, corev1.ServiceAccount{},
	},
	"apps/v1": { // and the other groups, which are all stored alike
		appsv1.DaemonSet{}, appsv1.Deployment{}, appsv1.StatefulSet{}, autoscalingv2.HorizontalPodAutoscaler{}, batchv1.CronJob{}, batchv1.Job{},
		networkingv1.Ingress{}, networkingv1.NetworkPolicy{}, nodev1.RuntimeClass{}, policyv1.PodDisruptionBudget{},
		rbacv1.ClusterRole{}, rbacv1.RoleBinding{}, schedulingv1.PriorityClass{}, storagev1.StorageClass{},
	},
}

func walk(p place, of reflect.Type, visit func(place, reflect.StructField)) {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct {
		return
	}
	for field := range of.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		isServers := key == "status" || (of == reflect.TypeFor[metav1.ObjectMeta]() && key != "labels" && key != "annotations")
		if field.Anonymous && key == "" {
			walk(p, field.Type, visit)
		} else if key != "" && !isServers {
			visit(p.enter(key), field)
			walk(p.enter(key), field.Type, visit)
		}
	}
}

func TestSchemaAgreesWithKubernetesTypes(t *testing.T) {
	quantity := reflect.TypeFor[resource.Quantity]()
	faults := map[string]bool{}
	check := func(p place, field reflect.StructField) {
		expect := func(holds bool, fault string) {
			if !holds {
				faults[p.parent+"."+p.key+" "+fault] = true
			}
		}
		of := field.Type
		isDropped := strings.Contains(field.Tag.Get("json"), ",omitempty")
		isPointer := of.Kind() == reflect.Pointer
		if isPointer {
			of = of.Elem()
		}
		zero, hasZero := map[reflect.Kind]any{reflect.Bool: false, reflect.Int32: 0.0, reflect.Int64: 0.0, reflect.String: ""}[of.Kind()]
		switch {
		case isOneOf(p.parent+"."+p.key, "options.name", "clientIP.timeoutSeconds"): // the server refuses their zeros
		case of == quantity:
			expect(p.holdsQuantity(), "is a quantity")
		case of.Kind() == reflect.Map:
			expect(p.isMap(p.key), "is a map")
			expect(p.enter("a").holdsQuantity() == (of.Elem() == quantity), "is mistaken as to quantities")
		case hasZero && isDropped && !isPointer:
			expect(p.isStoredAsAbsent(zero) || p.asksForDefault(zero), "is stored without its zero")
		case hasZero && isPointer && zero != "":
			// An absent readOnly means false everywhere.
			expect(p.key == "readOnly" || (!p.isStoredAsAbsent(zero) && !p.asksForDefault(zero)), "has a zero that differs from its absence")
		}
		if mergeKey := field.Tag.Get("patchMergeKey"); mergeKey != "" {
			expect(slices.Contains(p.identities()[0], mergeKey), "has the merge key "+mergeKey)
		}
	}
	for apiVersion, objects := range usualChildren {
		for _, object := range objects {
			of := reflect.TypeOf(object)
			walk(place{Kind: KindOf(apiVersion, of.Name())}, of, check)
		}
	}
	for fault := range faults {
		t.Error(fault)
	}
}

func TestKindOfKnowsKubernetesGroups(t *testing.T) {
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		// The other groups hold requests and records, which no hook keeps.
		isKept := !isOneOf(strings.Split(version.Group, ".")[0], "authentication", "authorization", "internal")
		if isKept && !KindOf(version.String(), "").builtIn {
			t.Errorf("%s is built in", version)
		}
	}
	for _, apiVersion := range []string{"gateway.networking.k8s.io/v1", "snapshot.storage.k8s.io/v1", "cluster.x-k8s.io/v1beta1", "example.com/v1"} {
		if KindOf(apiVersion, "").builtIn {
			t.Errorf("%s comes from a CRD", apiVersion)
		}
	}
}

// CompareZeros is for server_test.go, which starts a server and so cannot be in this package.
func (k Kind) CompareZeros(sent, decoded any, report func(fault string)) {
	compareZeros(place{Kind: k}, sent, decoded, report)
}

func compareZeros(p place, sent, decoded any, report func(fault string)) {
	switch sent := sent.(type) {
	case map[string]any:
		for key, member := range sent {
			compareZeros(p.enter(key), member, asObject(decoded)[key], report)
		}
	case []any:
		compareZeros(p, sent[0], append(asList(decoded), nil)[0], report)
	default:
		switch {
		case p.parent == "options" && p.key == "name": // the server refuses this zero
		case decoded == nil && !p.isStoredAsAbsent(sent) && !p.asksForDefault(sent):
			report(fmt.Sprintf("%s.%s drops %#v", p.parent, p.key, sent))
		case decoded != nil && decoded != sent && !p.asksForDefault(sent):
			report(fmt.Sprintf("%s.%s turns %#v into %#v", p.parent, p.key, sent, decoded))
		}
	}
}
