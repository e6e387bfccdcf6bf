package overlay

import (
	"reflect"
	"strings"
)

// This file has what the API server fills in. The end-to-end tests hold it to a real one.

// renewDefaults removes each default that the server has derived from a field which now changes, so that it derives
// the default anew. A value other than the default is someone's own, and stays.
func (p place) renewDefaults(result, live, wanted map[string]any) {
	if !p.builtIn || p.immutable {
		return
	}
	renew := func(key string, derive func(members map[string]any) any) {
		if live[key] != nil && wanted[key] == nil && reflect.DeepEqual(live[key], derive(live)) && !reflect.DeepEqual(live[key], derive(result)) {
			delete(result, key)
		}
	}
	copyOf := func(key string) func(map[string]any) any {
		return func(members map[string]any) any { return members[key] }
	}
	switch p.key {
	case "containers", "initContainers":
		renew("imagePullPolicy", func(container map[string]any) any { return pullPolicyOf(container["image"]) })
	case "image":
		renew("pullPolicy", func(volume map[string]any) any { return pullPolicyOf(volume["reference"]) })
	case "ports":
		renew("targetPort", copyOf("port"))
	case "spec":
		renew("serviceAccount", copyOf("serviceAccountName"))
		renew("serviceAccountName", copyOf("serviceAccount"))
		renew("policyTypes", policyTypesOf)
		// An update that leaves this field out keeps its old value.
		if live["ipFamilyPolicy"] != nil && result["ipFamilyPolicy"] == nil && result["type"] != "ExternalName" {
			result["ipFamilyPolicy"] = familyPolicyOf(result)
		}
	case "":
		if live["aggregationRule"] != nil && result["aggregationRule"] == nil && wanted["rules"] == nil {
			delete(result, "rules")
		}
	}
}

func pullPolicyOf(image any) any {
	reference, _ := image.(string)
	name, _, hasDigest := strings.Cut(reference, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || (!hasTag && !hasDigest) {
		return "Always"
	}
	return "IfNotPresent"
}

func policyTypesOf(networkPolicy map[string]any) any {
	if len(asList(networkPolicy["egress"])) > 0 {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}

func familyPolicyOf(service map[string]any) string {
	if service["clusterIP"] == "None" && len(asObject(service["selector"])) == 0 {
		return "RequireDualStack"
	}
	return "SingleStack"
}

// isLeftToController finds the rules of an aggregated ClusterRole, which Kubernetes overwrites.
func (p place) isLeftToController(key string, wanted map[string]any) bool {
	return p.name == "ClusterRole" && key == "rules" && wanted["aggregationRule"] != nil
}

// mayBeDefault reports whether the server may have put a value into an element of a list without identities.
// The defaults of a custom kind are not known.
func (p place) mayBeDefault(value any) bool {
	if p.name == "" || p.immutable || (p.name == "LimitRange" && (isOneOf(p.key, "default", "defaultRequest") || isOneOf(p.parent, "default", "defaultRequest"))) {
		return true
	}
	if members := asObject(value); members != nil {
		// Go writes an empty struct, but an empty selector is someone's, and selects everything.
		return !strings.HasSuffix(strings.ToLower(p.key), "selector") && p.membersAgree(members, nil, nil)
	}
	switch p.key {
	case "apiVersion":
		return value == "v1"
	case "divisor":
		return value == "0"
	case "expirationSeconds":
		return value == 3600.0
	case "maxExpirationSeconds":
		return value == 86400.0
	case "protocol":
		return value == "TCP"
	case "scope":
		return value == "*"
	case "status":
		return value == "True"
	}
	return value == "" && !p.isMap(p.parent)
}
