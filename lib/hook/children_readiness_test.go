package hook

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"
)

type fields = map[string]any

// verdicts gives ours, through the child's Watch, and that of kstatus.
func verdicts(t tester, object string) (ours, theirs kstatus.Status) {
	parsed := &unstructured.Unstructured{}
	must(t, parsed.UnmarshalJSON([]byte(object)))
	result, err := kstatus.Compute(parsed)
	must(t, err)

	job := Job{Watches: []Watch{Watch{Name: "w", APIVersion: parsed.GetAPIVersion(), Kind: parsed.GetKind()}.Owned()}}
	job.extend()
	switch problem, isFailure := readinessOf(see(t, job.Watches[0], "object", object)); {
	case isFailure:
		return kstatus.FailedStatus, result.Status
	case problem != "":
		return kstatus.InProgressStatus, result.Status
	}
	return kstatus.CurrentStatus, result.Status
}

func conditionOf(conditionType string, holds bool, reason string) fields {
	status := "False"
	if holds {
		status = "True"
	}
	return fields{"type": conditionType, "status": status, "reason": reason}
}

func oneOf[T any](t *rapid.T, label string, options ...T) T {
	return rapid.SampledFrom(options).Draw(t, label)
}

// workload draws counts that agree with each other, as a controller writes them.
func workload(t *rapid.T, kind string) (spec, status fields) {
	wanted, existing := rapid.IntRange(0, 3).Draw(t, "wanted"), rapid.IntRange(0, 4).Draw(t, "existing")
	if kind == "DaemonSet" {
		existing = min(existing, wanted)
	}
	updated, ready := existing-rapid.IntRange(0, existing).Draw(t, "old"), existing-rapid.IntRange(0, existing).Draw(t, "unready")
	spec = fields{"replicas": wanted}
	status = fields{"replicas": existing, "updatedReplicas": updated, "readyReplicas": ready, "availableReplicas": ready}
	isComplete := existing == wanted && updated == wanted && ready == wanted
	switch kind {
	case "Deployment":
		reason := "NewReplicaSetAvailable"
		if !isComplete {
			reason = oneOf(t, "reason", reason, "ReplicaSetUpdated", "ProgressDeadlineExceeded")
		}
		spec["progressDeadlineSeconds"] = 600
		status["conditions"] = []fields{conditionOf("Available", ready >= wanted, ""), conditionOf("Progressing", reason != "ProgressDeadlineExceeded", reason)}
	case "StatefulSet":
		strategy := fields{"type": "RollingUpdate"}
		if partition := rapid.IntRange(-1, 4).Draw(t, "partition"); partition >= 0 {
			strategy["rollingUpdate"] = fields{"partition": partition}
		} else if ready == wanted && existing == wanted {
			strategy["type"] = oneOf(t, "strategy", "RollingUpdate", "OnDelete")
		}
		spec["updateStrategy"] = strategy
		status["currentReplicas"] = existing - updated
		status["updateRevision"] = "new"
		if isComplete {
			status["currentReplicas"] = existing
			status["currentRevision"] = "new"
		}
	case "ReplicaSet":
		status["fullyLabeledReplicas"] = existing
	case "DaemonSet":
		status = fields{"desiredNumberScheduled": wanted, "currentNumberScheduled": existing, "updatedNumberScheduled": updated, "numberReady": ready, "numberAvailable": ready}
	}
	status["observedGeneration"] = oneOf(t, "observed", 2, 2, 1)
	return spec, status
}

func otherStatus(t *rapid.T, kind string) fields {
	switch kind {
	case "Job":
		ending := oneOf(t, "ending", "Complete", "Failed", "Suspended", "FailureTarget")
		return fields{"startTime": oneOf[any](t, "start", nil, "2026-01-01T00:00:00Z"), "conditions": []fields{conditionOf(ending, oneOf(t, "holds", true, false), "")}}
	case "Pod":
		phase := oneOf(t, "phase", "Pending", "Running", "Succeeded")
		return fields{"phase": phase, "conditions": []fields{conditionOf("Ready", phase == "Running" && oneOf(t, "ready", true, false), "")}}
	case "PersistentVolumeClaim":
		return fields{"phase": oneOf(t, "phase", "Pending", "Bound", "Lost")}
	case "CustomResourceDefinition":
		accepted := oneOf(t, "accepted", true, false)
		return fields{"conditions": []fields{conditionOf("NamesAccepted", accepted, ""), conditionOf("Established", oneOf(t, "established", true, false), "Installing")}}
	case "Widget":
		var conditions []fields
		for _, conditionType := range []string{"Reconciling", "Stalled", "Ready", "Other"} {
			if status := oneOf(t, conditionType, "", "True", "False", "Unknown"); status != "" {
				conditions = append(conditions, fields{"type": conditionType, "status": status})
			}
		}
		return oneOf(t, "observed", fields{"conditions": conditions}, fields{"conditions": conditions, "observedGeneration": oneOf(t, "generation", 1, 2)})
	case "PodDisruptionBudget":
		return oneOf(t, "observed", fields{}, fields{"observedGeneration": 1}, fields{"observedGeneration": 2})
	}
	return fields{}
}

func TestReadyAgreesWithKstatus(t *testing.T) {
	for _, name := range []string{
		"apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "apps/v1 ReplicaSet", "batch/v1 Job", "batch/v1 CronJob",
		"v1 Pod", "v1 PersistentVolumeClaim", "v1 Service", "v1 ConfigMap", "policy/v1 PodDisruptionBudget",
		"apiextensions.k8s.io/v1 CustomResourceDefinition", "example.com/v1 Widget",
	} {
		apiVersion, kind, _ := strings.Cut(name, " ")
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			object := fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{"name": "a", "generation": 2}}
			if apiVersion == "apps/v1" {
				object["spec"], object["status"] = workload(t, kind)
			} else {
				object["status"] = otherStatus(t, kind)
			}
			if ours, theirs := verdicts(t, encode(object)); ours != theirs {
				t.Fatalf("%s is %s, and for kstatus %s", encode(object), ours, theirs)
			}
		}))
	}
}

// docs/reference/children.md lists these.
func TestWhereReadyDiffersFromKstatus(t *testing.T) {
	const statefulSet, pod = "apiVersion: apps/v1, kind: StatefulSet, ", "apiVersion: v1, kind: Pod, "
	for object, want := range map[string]string{
		statefulSet + `spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, replicas: 1}`:                                              "InProgress, not Current",
		statefulSet + `spec: {replicas: 0}, status: {}`:                                                                                                     "InProgress, not Current",
		statefulSet + `spec: {minReadySeconds: 60}, status: {observedGeneration: 2, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1}`: "InProgress, not Current",
		`apiVersion: example.com/v1, kind: Widget, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`:                            "InProgress, not Current",
		pod + `status: {phase: Failed}`: "Failed, not Current",
		pod + `status: {phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]}`: "InProgress, not Failed",
		`apiVersion: apps/v1, kind: Deployment, spec: {paused: true, progressDeadlineSeconds: 600}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1,
			readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}, {type: Progressing, status: Unknown}]}`: "Current, not InProgress",
	} {
		text, err := yaml.YAMLToJSON([]byte("{metadata: {name: a, generation: 2}, " + object + "}"))
		must(t, err)
		if ours, theirs := verdicts(t, string(text)); string(ours+", not "+theirs) != want {
			t.Errorf("%s is %s, and for kstatus %s", gjson.GetBytes(text, "[kind,spec,status]"), ours, theirs)
		}
	}
}
