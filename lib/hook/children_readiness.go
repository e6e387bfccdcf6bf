package hook

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// This file follows kstatus, to which the tests hold it.

const unseen = "waits for its controller"

// readinessOf says why a child that is as wanted is not ready, or returns "". A failure needs more than time.
func readinessOf(child Object) (problem string, isFailure bool) {
	ref := child.Ref()
	if _, progress := keysOfChild(ref.APIVersion, ref.Kind); len(progress) == 0 {
		return "", false
	}
	if isBehind(child, statusOf(child, "observedGeneration")) {
		return unseen, false
	}
	switch ref.APIVersion + " " + ref.Kind {
	case "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "apps/v1 ReplicaSet":
		if findCondition(child, "Progressing").Get("reason").Str == "ProgressDeadlineExceeded" {
			return "has passed its progress deadline", true
		}
		return rolloutOf(child).awaited(child), false
	case "batch/v1 Job":
		if isTrue(child, "Failed") {
			return "has failed", true
		}
		return unless(isTrue(child, "Complete") || statusOf(child, "startTime").Exists(), "has not started"), false
	case "v1 Pod":
		phase := statusOf(child, "phase").Str
		if phase == "Failed" {
			return "has failed", true
		}
		return unless(phase == "Succeeded" || isTrue(child, "Ready"), "is not Ready"), false
	case "v1 PersistentVolumeClaim":
		return unless(statusOf(child, "phase").Str == "Bound", "is not bound"), false
	case "apiextensions.k8s.io/v1 CustomResourceDefinition":
		if findCondition(child, "NamesAccepted").Get("status").Str == "False" {
			return "has a name that is in use", true
		}
		return unless(isTrue(child, "Established"), "is not established"), false
	}
	switch ready := findCondition(child, "Ready"); {
	case isTrue(child, "Reconciling"):
		return "is being reconciled", false
	case isTrue(child, "Stalled"):
		return "has stalled", true
	case ready.Get("observedGeneration").Int() > 0 && isBehind(child, ready.Get("observedGeneration")): // 0 means not kept up
		return unseen, false
	default:
		return unless(!ready.Exists() || ready.Get("status").Str == "True", "is not Ready"), false
	}
}

func statusOf(child Object, key string) gjson.Result { return child.Get(Field("status", key)) }

func isTrue(child Object, condition string) bool {
	return findCondition(child, condition).Get("status").Str == "True"
}

// isBehind passes over an observedGeneration that is no number, as Argo Rollouts writes it.
func isBehind(child Object, observed gjson.Result) bool {
	return observed.Type == gjson.Number && observed.Int() < child.Get(generationField()).Int()
}

func unless(holds bool, problem string) string {
	if holds {
		return ""
	}
	return problem
}

// A rollout counts a workload's Pods. Of the wanted ones, toUpdate must have the newest template.
type rollout struct{ wanted, toUpdate, existing, updated, available int64 }

func rolloutOf(child Object) rollout {
	count := func(key string) int64 { return statusOf(child, key).Int() }
	kind, spec := child.Ref().Kind, child.Get(Field("spec"))
	if kind == "DaemonSet" {
		wanted := count("desiredNumberScheduled")
		return rollout{wanted: wanted, toUpdate: wanted, updated: count("updatedNumberScheduled"), available: count("numberAvailable")}
	}
	r := rollout{wanted: 1, existing: count("replicas"), updated: count("updatedReplicas"), available: count("availableReplicas")}
	if replicas := spec.Get("replicas"); replicas.Exists() {
		r.wanted = replicas.Int()
	}
	if strategy := spec.Get("updateStrategy"); kind != "ReplicaSet" && strategy.Get("type").Str != "OnDelete" {
		r.toUpdate = r.wanted - strategy.Get("rollingUpdate.partition").Int()
	}
	return r
}

func (r rollout) awaited(child Object) string {
	switch {
	case statusOf(child, "observedGeneration").Int() < child.Get(generationField()).Int():
		return unseen
	case r.updated < r.toUpdate:
		return fmt.Sprintf("has %d of %d Pods up to date", r.updated, r.toUpdate)
	case r.existing > r.wanted:
		return "still has old Pods"
	case r.available < r.wanted:
		return fmt.Sprintf("has %d of %d Pods available", r.available, r.wanted)
	}
	return ""
}
