package check

import (
	"fmt"
	"strings"

	"github.com/go-logr/logr"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// selects is the scheduler's own test of a pod's nodeSelector and required node affinity.
func selects(pod corev1.PodSpec, node *corev1.Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: pod}).Match(node) // a bad term matches nothing
	return matches
}

// untolerated returns the first of the taints that keeps a pod off a Node, or "".
func untolerated(pod corev1.PodSpec, taints []corev1.Taint) string {
	keepsOff := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	const comparesNumbers = true // a cluster without the operators Lt and Gt stores no such toleration
	taint, found := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Tolerations, keepsOff, comparesNumbers)
	if !found {
		return ""
	}
	return taint.ToString()
}

// obstacles are the names of Nodes, by what keeps a pod off them.
type obstacles map[string][]string

// judge reports whether a pod can go on a Node with these taints, and notes the cause if not.
func (o obstacles) judge(pod corev1.PodSpec, node *corev1.Node, taints []corev1.Taint) (fits bool) {
	var cause string
	switch taint := untolerated(pod, taints); {
	case !selects(pod, node):
		cause = "its nodeSelector or node affinity does not match"
	case taint != "":
		cause = "it does not tolerate the taint " + taint
	default:
		return true
	}
	o[cause] = append(o[cause], node.Name)
	return false
}

// someOf names a few Nodes, and counts the rest.
func someOf(nodes []string) string {
	const named = 3
	text := strings.Join(nodes[:min(len(nodes), named)], ", ")
	if len(nodes) > named {
		text += fmt.Sprintf(" and %d more", len(nodes)-named)
	}
	return text
}
