package overlay

import (
	"slices"
	"strings"
)

// This file has what must be known of Kubernetes' types, which are too large to link. The tests hold it
// to k8s.io/api.

// A Kind says how the API server stores an object.
type Kind struct {
	// builtIn kinds pass through Go structs, which drop most zeros. A custom kind is stored as it is given.
	builtIn bool
	core    bool
	// isVolume is set for a PersistentVolume, whose empty storageClassName means none. A claim's means "not the default".
	isVolume bool
}

// KindOf lists Kubernetes' own groups, since some CRDs have a group in k8s.io too.
func KindOf(apiVersion, kind string) Kind {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	name, isKubernetes := strings.CutSuffix(group, ".k8s.io")
	isOwn := isOneOf(name, "admissionregistration", "apiregistration", "certificates", "coordination", "discovery",
		"flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage")
	return Kind{builtIn: !strings.Contains(group, ".") || (isKubernetes && isOwn), core: !hasGroup, isVolume: kind == "PersistentVolume"}
}

func isOneOf(key string, keys ...string) bool { return slices.Contains(keys, key) }

// isMap reports whether the keys in a field are the user's own.
func (k Kind) isMap(key string) bool {
	return (k.core && key == "selector") || isResourceList(key) ||
		isOneOf(key, "annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "options", "parameters", "stringData", "volumeAttributes")
}

func isResourceList(key string) bool {
	return isOneOf(key, "capacity", "default", "defaultRequest", "hard", "limits", "max", "maxLimitRequestRatio", "min", "overhead", "podFixed", "requests")
}

func (p place) holdsQuantity() bool {
	return p.builtIn && (isResourceList(p.parent) || (p.parent == "target" && p.key == "value") ||
		(!p.isMap(p.parent) && isOneOf(p.key, "averageValue", "capacity", "divisor", "maximumVolumeSize", "sizeLimit")))
}

// isShared reports whether each member of an object makes sense without the others.
func (p place) isShared() bool {
	return p.isMap(p.key) || isOneOf(p.key, "metadata", "resources", "securityContext", "spec")
}

// asksForDefault reports whether the server takes a zero for a field that is not set, and may fill it in.
func (p place) asksForDefault(value any) bool {
	if !p.builtIn || p.isMap(p.parent) {
		return false
	}
	switch value {
	case "":
		return p.key != "value" && p.key != "storageClassName"
	case 0.0:
		return isOneOf(p.key, "failureThreshold", "healthCheckNodePort", "nodePort", "periodSeconds", "successThreshold", "targetPort", "timeoutSeconds")
	case "0":
		return p.key == "divisor"
	}
	return false
}

// isStoredAsAbsent reports whether the server drops a value. Most fields keep a false or a 0, which then
// means something else than absence, as in allowPrivilegeEscalation or replicas.
func (p place) isStoredAsAbsent(value any) bool {
	if !p.builtIn || p.isMap(p.parent) {
		return false
	}
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0 && p.isMap(p.key)
	case string:
		return value == "" && (p.key == "value" || (p.isVolume && p.key == "storageClassName"))
	case float64:
		return value == 0 && (isOneOf(p.key, "hostPort", "initialDelaySeconds", "minReadySeconds", "number") || (p.key == "partition" && p.parent != "rollingUpdate"))
	case bool:
		return !value && isOneOf(p.key, "chapAuthDiscovery", "chapAuthSession", "clusterScope", "globalDefault", "hostIPC", "hostNetwork",
			"hostPID", "paused", "publishNotReadyAddresses", "readOnly", "sslEnabled", "stdin", "stdinOnce", "tty", "unschedulable")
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
