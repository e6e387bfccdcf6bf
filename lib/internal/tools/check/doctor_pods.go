package check

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/internal/tools/install"
)

// examinePods says whether an installed operator runs. canBePlaced is false if doctor has already said why no Node takes its pod.
func (d Doctor) examinePods(ctx context.Context, all *checks, deployment appsv1.Deployment, canBePlaced bool) error {
	subject := "the Deployment " + deployment.Namespace + "/" + deployment.Name
	if replicas := deployment.Spec.Replicas; replicas != nil && *replicas == 0 {
		all.add(subject+" has no replicas, so no hook runs", "kubectl scale --replicas 1 --namespace "+deployment.Namespace+" deployment/"+deployment.Name)
		return nil
	}
	pods, err := install.PodsOf(ctx, d.Cluster, deployment)
	if apierrors.IsForbidden(err) {
		all.skip("whether " + subject + " runs cannot be checked by a user who may not list its Pods")
		return nil
	}
	if err != nil {
		return err
	}
	if len(pods) == 0 {
		all.skip(subject + " has no pod yet")
	}
	for _, pod := range pods {
		all.examinePod(pod, canBePlaced)
	}
	return nil
}

func (all *checks) examinePod(pod corev1.Pod, canBePlaced bool) {
	subject := "the pod " + pod.Namespace + "/" + pod.Name
	scheduled, ready := conditionOf(pod, corev1.PodScheduled), conditionOf(pod, corev1.PodReady)
	switch {
	case ready.Status == corev1.ConditionTrue:
		all.add(subject+" is Ready", "")
	case ready.Status != "":
		cause, remedy := whyNotReady(pod)
		all.add(subject+" is not Ready: "+cause, remedy)
	case scheduled.Reason != corev1.PodReasonUnschedulable:
		all.skip("no kubelet has reported on " + subject + " yet")
	case canBePlaced:
		all.add(subject+" is not scheduled: "+scheduled.Message, "make room on a Node, or change what the pod asks for")
	}
}

func conditionOf(pod corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// whyNotReady quotes no message of the kubelet, since a runtime's error can hold a variable's value.
func whyNotReady(pod corev1.Pod) (cause, remedy string) {
	target := "--namespace " + pod.Namespace + " pod/" + pod.Name
	describe := "kubectl describe " + target
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var reason string
		if container.State.Waiting != nil {
			reason = container.State.Waiting.Reason
		}
		switch {
		case container.Ready:
		case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, reason):
			return "its Node cannot pull " + container.Image, "push that image, correct its name, or give the pod imagePullSecrets; see " + describe
		case reason == "CreateContainerConfigError":
			return reason, "create the Secret or ConfigMap, with its key, that the pod refers to; see " + describe
		case container.State.Terminated != nil || container.LastTerminationState.Terminated != nil: // it may run again for a moment
			return "its container " + container.Name + " has exited", "see kubectl logs " + target + ", also with --previous, and " + describe
		case container.State.Running != nil:
			return "its container " + container.Name + " runs, but has not passed its readiness probe", "if it has only just started, wait; otherwise see kubectl logs " + target
		default:
			return "its container " + container.Name + " has not started", "if the pod is new, wait; otherwise see " + describe
		}
	}
	return "its Node may be down", "see " + describe
}
