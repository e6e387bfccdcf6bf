package overlay

import (
	"slices"
	"strings"
)

// This file has what must be known of Kubernetes' types, which are too large to link. The tests hold it
// to k8s.io/api, and its zeros to every kind of a real API server.

// A Kind says how the API server stores an object.
type Kind struct {
	// builtIn kinds pass through Go structs, which drop most zeros. A custom kind is stored as it is given.
	builtIn bool
	core    bool
	// name is empty for a custom kind.
	name string
	// immutable is set where an update can change next to nothing, so that all which was not wanted is from the creation.
	immutable bool
}

// KindOf lists Kubernetes' own groups, since some CRDs have a group in k8s.io too.
func KindOf(apiVersion, kind string) Kind {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	name, isKubernetes := strings.CutSuffix(group, ".k8s.io")
	isOwn := isOneOf(name, "admissionregistration", "apiregistration", "certificates", "coordination", "discovery", "events",
		"flowcontrol.apiserver", "lifecycle", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration")
	k := Kind{builtIn: !strings.Contains(group, ".") || (isKubernetes && isOwn), core: !hasGroup}
	if k.builtIn || group == "apiextensions.k8s.io" {
		k.name = kind
	}
	k.immutable = k.name == "Pod"
	return k
}

// isDefinition finds a CRD, which is not builtIn: its schema has keys of any name, to which the rules here must not apply.
func (k Kind) isDefinition() bool { return k.name == "CustomResourceDefinition" }

// IsClusterScoped is false for any custom kind.
func (k Kind) IsClusterScoped() bool {
	return isOneOf(k.name, "APIService", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ClusterTrustBundle", "ComponentStatus",
		"CSIDriver", "CSINode", "CustomResourceDefinition", "DeviceClass", "FlowSchema", "IngressClass", "IPAddress", "MutatingAdmissionPolicy",
		"MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PriorityClass",
		"PriorityLevelConfiguration", "ResourceSlice", "RuntimeClass", "ServiceCIDR", "StorageClass", "StorageVersionMigration", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass")
}

func isOneOf(key string, keys ...string) bool { return slices.Contains(keys, key) }

// isMap reports whether the keys in a field are the user's own.
func (k Kind) isMap(key string) bool {
	return (k.core && key == "selector") || k.isResourceList(key) ||
		isOneOf(key, "annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "options", "parameters", "stringData", "userAnnotations", "volumeAttributes")
}

func (k Kind) isResourceList(key string) bool {
	if key == "limits" {
		return k.name != "LimitRange"
	}
	return isOneOf(key, "capacity", "default", "defaultRequest", "hard", "max", "maxLimitRequestRatio", "min", "overhead", "podFixed", "requests")
}

func (p place) holdsQuantity() bool {
	return p.builtIn && (p.isResourceList(p.parent) || (p.parent == "target" && p.key == "value") ||
		(!p.isMap(p.parent) && isOneOf(p.key, "averageValue", "capacity", "divisor", "maximumVolumeSize", "sizeLimit", "tolerance")))
}

// isShared reports whether each member of an object makes sense without the others.
func (p place) isShared() bool {
	return p.isMap(p.key) || isOneOf(p.key, "metadata", "resources", "securityContext", "spec")
}

// asksForDefault reports whether the server takes a zero for a field that is not set, and may fill it in.
func (p place) asksForDefault(value any) bool {
	if p.isDefinition() {
		return value == "" && isOneOf(p.key, "listKind", "singular", "strategy")
	}
	if !p.builtIn || p.isMap(p.parent) {
		return false
	}
	if list := asList(value); list != nil {
		return len(list) == 0 && isOneOf(p.key, "clusterIPs", "ipFamilies", "metrics", "policies", "policyTypes")
	}
	switch value {
	case "":
		return p.key != "value" && p.key != "storageClassName"
	case 0.0:
		return isOneOf(p.key, "count", "deprecatedCount", "failureThreshold", "handSize", "healthCheckNodePort", "matchingPrecedence", "nodePort",
			"periodSeconds", "queueLengthLimit", "queues", "successThreshold", "targetPort", "timeoutSeconds")
	case "0":
		return p.key == "divisor"
	}
	return false
}

// isStoredAsAbsent reports whether the server drops a value. Most fields keep a false or a 0, which then
// means something else than absence, as in allowPrivilegeEscalation or replicas.
func (p place) isStoredAsAbsent(value any) bool {
	if p.isDefinition() {
		return p.isAbsentFromDefinition(value)
	}
	if !p.builtIn || p.isMap(p.parent) {
		return false
	}
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0 && p.isMap(p.key)
	case string:
		// A claim's empty storageClassName means "not the default one".
		return value == "" && (p.key == "value" || (isOneOf(p.name, "PersistentVolume", "VolumeAttachment") && p.key == "storageClassName"))
	case float64:
		return value == 0 && (isOneOf(p.key, "hostPort", "initialDelaySeconds", "minReadySeconds", "number") || (p.key == "partition" && p.parent != "rollingUpdate"))
	case bool:
		return !value && isOneOf(p.key, "chapAuthDiscovery", "chapAuthSession", "clusterScope", "globalDefault", "hostIPC", "hostNetwork",
			"hostPID", "insecureSkipTLSVerify", "paused", "publishNotReadyAddresses", "readOnly", "sslEnabled", "stdin", "stdinOnce", "tty", "unschedulable")
	}
	return false
}

func (p place) isAbsentFromDefinition(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0 && p.parent != "properties" && isOneOf(p.key, "annotations", "labels", "properties")
	case string:
		return value == "" && !isOneOf(p.parent, "annotations", "labels")
	case float64:
		return value == 0 && p.key == "priority"
	case bool:
		return !value && isOneOf(p.key, "deprecated", "exclusiveMaximum", "exclusiveMinimum", "nullable", "preserveUnknownFields",
			"uniqueItems", "x-kubernetes-embedded-resource", "x-kubernetes-int-or-string")
	}
	return false
}

// excludes reports whether the server refuses the member other beside key, of which an object takes only one.
func (p place) excludes(key string, value any, other string) bool {
	areAmong := func(keys ...string) bool { return isOneOf(key, keys...) && isOneOf(other, keys...) }
	switch p.key {
	case "env":
		return areAmong("value", "valueFrom")
	case "valueFrom":
		return true
	case "volumes":
		return asObject(value) != nil && other != "name"
	case "livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop":
		return areAmong("exec", "grpc", "httpGet", "sleep", "tcpSocket")
	case "strategy", "updateStrategy":
		return key == "type" && value != "RollingUpdate" && other == "rollingUpdate"
	case "spec":
		return areAmong("minAvailable", "maxUnavailable")
	}
	return false
}
