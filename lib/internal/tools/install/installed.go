package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Deployments returns those that hookctl manifests or a chart has made, in one namespace or in all.
func Deployments(ctx context.Context, cluster *kube.Live, namespace string) ([]appsv1.Deployment, error) {
	return kube.ListAs[appsv1.Deployment](ctx, cluster, "apps/v1", "Deployment", namespace, NameLabel+"="+AppName)
}

// FindDeployments is Deployments for a command that needs at least one.
func FindDeployments(ctx context.Context, cluster *kube.Live, namespace string) ([]appsv1.Deployment, error) {
	found, err := Deployments(ctx, cluster, namespace)
	switch {
	case apierrors.IsForbidden(err) && namespace == "":
		return nil, fmt.Errorf("%w; give the operator's namespace with --namespace", err)
	case err == nil && len(found) == 0:
		return nil, fmt.Errorf("there is no installation in %s: no Deployment has the label %s=%s", cmp.Or(namespace, "any namespace"), NameLabel, AppName)
	}
	return found, err
}

// PodsOf leaves out those that were evicted or are being deleted, since they get a successor.
func PodsOf(ctx context.Context, cluster *kube.Live, deployment appsv1.Deployment) ([]corev1.Pod, error) {
	pods, err := kube.ListAs[corev1.Pod](ctx, cluster, "v1", "Pod", deployment.Namespace, metav1.FormatLabelSelector(deployment.Spec.Selector))
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	}), err
}

// ContainerOf returns the operator's.
func ContainerOf(deployment appsv1.Deployment) corev1.Container {
	containers := deployment.Spec.Template.Spec.Containers
	return containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == containerName }))]
}

// RunsHooksetOperator is false for the stock operator.
func RunsHooksetOperator(deployment appsv1.Deployment) bool {
	return slices.Contains(ContainerOf(deployment).Command, OperatorPath)
}

// DeploymentsOf returns those that run as a ServiceAccount.
func DeploymentsOf(ctx context.Context, cluster *kube.Live, namespace, account string) ([]appsv1.Deployment, error) {
	found, err := kube.ListAs[appsv1.Deployment](ctx, cluster, "apps/v1", "Deployment", namespace, "")
	return slices.DeleteFunc(found, func(other appsv1.Deployment) bool { return other.Spec.Template.Spec.ServiceAccountName != account }), err
}

// VariableOf returns the value that a Deployment's pod gets, or "".
func VariableOf(deployment appsv1.Deployment, name string) string {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == name {
				return strings.ReplaceAll(variable.Value, "$$", "$") // as the kubelet does
			}
		}
	}
	return ""
}

// AsInstalled adds a Deployment's settings to those that the user has given.
func AsInstalled(ctx context.Context, launch program.Launch, hooks []*program.Hook, installed appsv1.Deployment, note func(string)) (program.Launch, error) {
	// Only the hooks can say which variables are their settings. Any other, such as LD_PRELOAD, must not reach them.
	if err := listSettings(ctx, launch, hooks); err != nil {
		return launch, err
	}
	// These say how the operator runs, and some would make a hook write on this machine.
	common := []string{protocol.Operator, protocol.Disable, protocol.Only, protocol.DryRun, protocol.Resync, protocol.Retry, protocol.RecordDir, protocol.RecordLimit}
	settings := map[string]string{}
	for _, h := range hooks {
		for _, setting := range h.Description.Settings {
			if value := VariableOf(installed, setting.Name); value != "" && !setting.Secret && !slices.Contains(common, setting.Name) && !isGiven(launch, setting.Name) {
				settings[setting.Name] = value
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		launch = launch.With(name, settings[name])
		note("Taking " + name + "=" + settings[name] + " from the operator's Deployment.")
	}
	return launch, nil
}
