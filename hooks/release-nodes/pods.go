package main

import (
	"iter"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

var (
	nodeName = hook.Field("spec", "nodeName")
	owners   = hook.Field("metadata", "ownerReferences").Each("apiVersion", "kind", "name", "controller")
)

// podsOf watches the Pods in the DaemonSets' namespaces.
func podsOf(daemonSets []requirement) hook.Watch {
	var namespaces []string
	for _, r := range daemonSets {
		namespace, _, _ := strings.Cut(r.name, "/")
		namespaces = append(namespaces, namespace)
	}
	return hook.Watch{
		Name: "pods", APIVersion: "v1", Kind: "Pod", Namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces))), SkipWait: true, SkipUID: true,
		Fields: hook.Fields{nodeName, owners, conditions, hook.Field("metadata", "deletionTimestamp")},
	}
}

// An agent is the Pod of a DaemonSet, named as namespace/name, on one Node.
type agent struct{ daemonSet, node string }

// readyAgents holds those on the given Nodes. During a rollout one of two Pods is enough.
func readyAgents(pods iter.Seq[hook.Object], gated []hook.Object) map[agent]bool {
	isGated := map[string]bool{}
	for _, node := range gated {
		isGated[node.Name()] = true
	}
	agents := map[agent]bool{}
	for pod := range pods {
		node := pod.Text(nodeName)
		if !isGated[node] || pod.Deleting() || !hasCondition(pod, "Ready", "True") {
			continue
		}
		for owner := range pod.List(owners) {
			if owner.Get("controller").Bool() && owner.Get("kind").Str == "DaemonSet" && owner.Get("apiVersion").Str == "apps/v1" {
				agents[agent{pod.Ref().Namespace + "/" + owner.Get("name").Str, node}] = true
			}
		}
	}
	return agents
}
