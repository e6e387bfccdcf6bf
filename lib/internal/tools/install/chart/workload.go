package chart

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/install"
)

func (c Chart) serviceAccountTemplate() (string, error) {
	t := c.newTemplate()
	fields, err := install.Fields(t.in.ServiceAccount())
	if err != nil {
		return "", err
	}
	objectAt(fields, "metadata")["annotations"] = t.value("(.Values.serviceAccount).annotations | default nil")
	return t.document(fields)
}

func (c Chart) rbacTemplate() (string, error) {
	t := c.newTemplate()
	return t.objects(t.in.RBAC()...)
}

func (c Chart) statusTemplate() (string, error) {
	t := c.newTemplate()
	return t.objects(t.in.StatusObjects()...)
}

// deploymentTemplate is the Deployment of hookctl manifests, with values in the places that people change.
func (c Chart) deploymentTemplate() (string, error) {
	t := c.newTemplate()
	deployment := t.in.Deployment()
	fields, err := install.Fields(deployment)
	if err != nil {
		return "", err
	}
	objectAt(fields, "spec")["replicas"] = t.value(".Values.replicas | int")
	if deployment.Spec.Strategy.RollingUpdate != nil {
		const sharesPorts = `(or .Values.bootstrap .Values.hostNetwork false)` // with a second pod on its Node
		objectAt(fields, "spec", "strategy")["rollingUpdate"] = map[string]any{
			"maxSurge": t.value(`ternary 0 1 ` + sharesPorts), "maxUnavailable": t.value(`ternary 1 0 ` + sharesPorts),
		}
	}
	objectAt(fields, "spec", "template", "metadata")["annotations"] = t.value(".Values.podAnnotations")
	objectAt(fields, "spec", "template", "metadata")["labels"] = t.value(
		`include "hookset.podLabels" (dict "own" ` + t.literal(deployment.Spec.Template.Labels) + ` "given" (.Values.podLabels | default dict)) | fromJson`)
	pod := objectAt(fields, "spec", "template", "spec")
	pod["volumes"] = t.value(`concat ` + t.literal(pod["volumes"]) + ` (.Values.extraVolumes | default list)`)
	pod["securityContext"] = t.value(".Values.podSecurityContext")
	for _, key := range []string{"imagePullSecrets", "nodeSelector"} {
		pod[key] = t.value(".Values." + key)
	}
	// This is empty unless the value bootstrap is true.
	bootstrap := `(ternary ` + t.literal(install.BootstrapPod()) + ` dict (.Values.bootstrap | default false))`
	pod["hostNetwork"] = t.value(`or .Values.bootstrap .Values.hostNetwork false`)
	pod["priorityClassName"] = t.value(`.Values.priorityClassName | default ` + bootstrap + `.priorityClassName`)
	// The server would store an empty one.
	pod["affinity"] = t.value(`merge (.Values.affinity | default dict | deepCopy) (` + bootstrap + `.affinity | default dict) | default nil`)
	pod["tolerations"] = t.value(`concat ` + t.literal(append([]corev1.Toleration{}, deployment.Spec.Template.Spec.Tolerations...)) + ` ` +
		`(` + bootstrap + `.tolerations | default (include "hookset.networkTolerations" . | fromYamlArray)) (.Values.tolerations | default list) | default list`)
	container := firstOf(pod, "containers")
	maps.Copy(container, map[string]any{
		"image": t.value(`include "hookset.image" .`), "imagePullPolicy": t.value(".Values.image.pullPolicy"),
		"resources": t.value(".Values.resources"), "env": t.block("env"), "envFrom": t.value(".Values.envFrom | default nil"),
		"volumeMounts": t.value(`concat ` + t.literal(container["volumeMounts"]) + ` (.Values.extraVolumeMounts | default list)`),
	})
	firstOf(container, "ports")["containerPort"] = t.value(".Values.metricsPort | int")
	for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
		objectAt(container, probe, "httpGet")["host"] = t.value(`include "hookset.probeHost" . | default nil`)
	}
	document, err := t.document(fields)
	return c.replicasCheck() + document, err
}

// needsOneReplica names a hook that two replicas without a leader would both run, and that must not be.
func (c Chart) needsOneReplica() string {
	for _, h := range c.Installation.Hooks {
		if h.Description.OneReplica && !c.Installation.ElectsLeader() {
			return h.Description.Name
		}
	}
	return ""
}

func (c Chart) replicasCheck() string {
	name := c.needsOneReplica()
	if name == "" {
		return ""
	}
	refusal := name + " must not run twice at once, and this chart has no leader election; set replicas to 1, " +
		"or write the chart with --operator hookset-operator and without a webhook that reads snapshots"
	return fmt.Sprintf("{{- if gt (int .Values.replicas) 1 }}{{ fail %q }}{{ end -}}\n", refusal)
}

// objectAt and firstOf return parts that the Deployment is known to have.
func objectAt(fields map[string]any, keys ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, keys...)
	return value.(map[string]any)
}

func firstOf(fields map[string]any, list string) map[string]any {
	return fields[list].([]any)[0].(map[string]any)
}
