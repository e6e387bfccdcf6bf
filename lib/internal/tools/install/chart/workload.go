package chart

import (
	"encoding/json"
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/install"
)

func (c Chart) serviceAccountTemplate() (string, error) {
	t := c.newTemplate()
	return t.objects(t.in.ServiceAccount())
}

func (c Chart) rbacTemplate() (string, error) {
	t := c.newTemplate()
	return t.objects(t.in.RBAC()...)
}

// deploymentTemplate is the Deployment of hookctl manifests, with values in the places that people change.
func (c Chart) deploymentTemplate() (string, error) {
	t := c.newTemplate()
	deployment := t.in.Deployment()
	tolerated, err := json.Marshal(deployment.Spec.Template.Spec.Tolerations)
	if err != nil {
		return "", err
	}
	bootstrapPod, err := json.Marshal(install.BootstrapPod())
	if err != nil {
		return "", err
	}
	fields, err := install.Fields(deployment)
	if err != nil {
		return "", err
	}
	objectAt(fields, "spec")["replicas"] = t.value(".Values.replicas | int")
	if t.in.ElectsLeader() {
		const sharesPorts = `(or .Values.bootstrap .Values.hostNetwork false)` // with a second pod on its Node
		objectAt(fields, "spec", "strategy")["rollingUpdate"] = map[string]any{
			"maxSurge": t.value(`ternary 0 1 ` + sharesPorts), "maxUnavailable": t.value(`ternary 1 0 ` + sharesPorts),
		}
	}
	objectAt(fields, "spec", "template", "metadata")["annotations"] = t.value(".Values.podAnnotations")
	pod := objectAt(fields, "spec", "template", "spec")
	for _, key := range []string{"imagePullSecrets", "nodeSelector"} {
		pod[key] = t.value(".Values." + key)
	}
	// This is empty unless the value bootstrap is true.
	bootstrap := `(ternary (` + strconv.Quote(string(bootstrapPod)) + ` | fromJson) dict (.Values.bootstrap | default false))`
	pod["hostNetwork"] = t.value(`or .Values.bootstrap .Values.hostNetwork false`)
	pod["priorityClassName"] = t.value(`.Values.priorityClassName | default ` + bootstrap + `.priorityClassName`)
	// The server would store an empty one.
	pod["affinity"] = t.value(`merge (.Values.affinity | default dict | deepCopy) (` + bootstrap + `.affinity | default dict) | default nil`)
	pod["tolerations"] = t.value(`concat (` + strconv.Quote(string(tolerated)) + ` | fromJsonArray) ` +
		`(` + bootstrap + `.tolerations | default (include "hookset.networkTolerations" . | fromYamlArray)) (.Values.tolerations | default list) | default list`)
	container := firstOf(pod, "containers")
	maps.Copy(container, map[string]any{
		"image": t.value(`include "hookset.image" .`), "imagePullPolicy": t.value(".Values.image.pullPolicy"),
		"resources": t.value(".Values.resources"), "env": t.block("env"),
	})
	firstOf(container, "ports")["containerPort"] = t.value(".Values.metricsPort | int")
	for _, probe := range []string{"readinessProbe", "livenessProbe"} {
		objectAt(container, probe, "httpGet")["host"] = t.value(`include "hookset.probeHost" . | default nil`)
	}
	return t.document(fields)
}

// objectAt and firstOf return parts that the Deployment is known to have.
func objectAt(fields map[string]any, keys ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, keys...)
	return value.(map[string]any)
}

func firstOf(fields map[string]any, list string) map[string]any {
	return fields[list].([]any)[0].(map[string]any)
}
