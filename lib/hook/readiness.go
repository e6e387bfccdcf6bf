package hook

import "fmt"

func readiness(taken, awaited []string) Condition {
	switch {
	case len(taken) > 0:
		return notReady("NameTaken", taken[0])
	case len(awaited) > 0:
		return notReady("Progressing", awaited[0])
	}
	return Condition{Type: "Ready", Status: "True", Reason: "Reconciled", Message: "all children are as wanted"}
}

func notReady(reason, message string) Condition {
	return Condition{Type: "Ready", Status: "False", Reason: reason, Message: message}
}

// awaitedOf says why a child that is as wanted is not ready, or returns "".
func awaitedOf(child Object) string {
	ref := child.Ref()
	status := func(key string) int64 { return child.Get(Field("status", key)).Int() }
	switch ref.APIVersion + " " + ref.Kind {
	case "apps/v1 Deployment", "apps/v1 StatefulSet":
		wanted := int64(1)
		if replicas := child.Get(Field("spec")).Get("replicas"); replicas.Exists() {
			wanted = replicas.Int()
		}
		return rollout{wanted, status("replicas"), status("updatedReplicas"), status("availableReplicas")}.awaited(child)
	case "apps/v1 DaemonSet":
		wanted := status("desiredNumberScheduled")
		return rollout{wanted, wanted, status("updatedNumberScheduled"), status("numberAvailable")}.awaited(child)
	}
	if child.snapshot.slot(conditionsField()) < 0 {
		return ""
	}
	if ready := findCondition(child, "Ready"); ready.Exists() && ready.Get("status").Str != "True" {
		return ref.String() + " is not Ready"
	}
	return ""
}

// A rollout counts a workload's Pods.
type rollout struct{ wanted, existing, updated, available int64 }

func (r rollout) awaited(child Object) string {
	switch {
	case child.Get(Field("status", "observedGeneration")).Int() < child.Get(generationField()).Int():
		return child.Ref().String() + " waits for its controller"
	case r.updated < r.wanted:
		return fmt.Sprintf("%s has %d of %d Pods up to date", child.Ref(), r.updated, r.wanted)
	case r.existing > r.updated:
		return child.Ref().String() + " still has old Pods"
	case r.available < r.wanted:
		return fmt.Sprintf("%s has %d of %d Pods available", child.Ref(), r.available, r.wanted)
	}
	return ""
}
