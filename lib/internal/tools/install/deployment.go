package install

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

const (
	containerName      = "shell-operator"
	defaultMetricsPort = 9115
	nonRootUser        = 65532
	// NoHook is no valid name of a hook. An empty list would enable all of them.
	NoHook = "(none)"
)

// Deployment runs the operator.
func (in Installation) Deployment() *appsv1.Deployment {
	// The stock operator has no health endpoint. Its front page shows that it is up.
	frontPage := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: in.probeHost(), Path: "/", Port: intstr.FromString("metrics")}}
	container := corev1.Container{
		Name: containerName, Image: in.Image, Env: in.environment(),
		Ports: []corev1.ContainerPort{{Name: "metrics", ContainerPort: in.metricsPort()}},
		// The stock operator listens only once it has loaded every hook. Until then, the liveness probe must not count.
		StartupProbe:   &corev1.Probe{ProbeHandler: *frontPage.DeepCopy(), TimeoutSeconds: 5, PeriodSeconds: 2, FailureThreshold: 150},
		ReadinessProbe: &corev1.Probe{ProbeHandler: frontPage, TimeoutSeconds: 5},
		LivenessProbe:  &corev1.Probe{ProbeHandler: *frontPage.DeepCopy(), TimeoutSeconds: 5, FailureThreshold: 6},
		Resources:      in.resources(),
		SecurityContext: &corev1.SecurityContext{
			ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
	}
	deployment := &appsv1.Deployment{
		TypeMeta: typeMeta("apps/v1", "Deployment"), ObjectMeta: in.meta(in.Namespace, in.Name),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)),
			// An old and a new setting must never be at work together.
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			Selector: &metav1.LabelSelector{MatchLabels: in.labels()},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: in.meta("", ""),
				Spec: corev1.PodSpec{
					ServiceAccountName: in.Name, Containers: []corev1.Container{container}, Tolerations: in.tolerations(),
					SecurityContext: &corev1.PodSecurityContext{
						RunAsNonRoot: new(true), RunAsUser: new(int64(nonRootUser)), RunAsGroup: new(int64(nonRootUser)),
						SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
					},
					// Not DoNotSchedule, or a cluster with one usable Node could not take a second pod.
					TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
						MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
						LabelSelector: &metav1.LabelSelector{MatchLabels: in.labels()}, MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
					}},
					// In memory, because binding contexts hold Secret data.
					Volumes: []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{
						EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
					}}},
				},
			},
		},
	}
	in.serveWebhooks(&deployment.Spec.Template.Spec)
	if in.HooksetOperator {
		in.useHooksetOperator(deployment)
	}
	if in.Bootstrap {
		bootstrap(&deployment.Spec.Template.Spec)
	}
	return deployment
}

func (in Installation) resources() corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
		Limits:   in.Resources.Limits,
	}
	maps.Copy(resources.Requests, in.Resources.Requests)
	return resources
}

func (in Installation) checkResources() error {
	for name, request := range in.resources().Requests {
		if limit, isLimited := in.Resources.Limits[name]; isLimited && limit.Cmp(request) < 0 {
			return fmt.Errorf("the limit of %s, %s, is below its request of %s", name, &limit, &request)
		}
	}
	return nil
}

// Variables are the operator's environment.
func (in Installation) Variables() map[string]string {
	values := map[string]string{
		// Out of reach: a queue has few requests in flight, so the API server sets the pace.
		"OBJECT_PATCHER_KUBE_CLIENT_QPS": "10000", "OBJECT_PATCHER_KUBE_CLIENT_BURST": "10000",
		// Otherwise the patcher reads and parses a discovery file for every operation.
		"FLANT_KUBE_CLIENT_IN_MEMORY_DISCOVERY_CACHE": "true",

		"DEBUG_UNIX_SOCKET": "/tmp/debug.socket", // its default is on the read-only root
		"LOG_TYPE":          "json",

		protocol.Disable: "", // the image of our Dockerfile disables the hooks that need CRDs
	}
	if program.HasScripts(in.Hooks) {
		values["HOME"] = "/tmp" // kubectl and most interpreters keep a cache there, and the root is read-only
	}
	maps.Copy(values, in.Settings)
	if in.Bootstrap {
		values[listenAddressVariable] = in.listenAddress()
	}
	maps.Copy(values, in.NamedVariables())
	// Any other hook in the image has no rights, and its refused list would block the queue "main".
	values[protocol.Only] = cmp.Or(strings.Join(in.Names(), ","), NoHook)
	return values
}

func (in Installation) environment() (env []corev1.EnvVar) {
	values := in.Variables()
	// As in a chart. The rest is for the hooks and their files.
	if limit := in.Resources.Limits.Memory().Value(); limit > 0 && values["GOMEMLIMIT"] == "" {
		values["GOMEMLIMIT"] = strconv.FormatInt(limit/5*4, 10)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// The kubelet would expand $(NAME).
		env = append(env, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(values[name], "$", "$$")})
	}
	return append(env, in.FromSecrets.Env()...)
}

// ToleratedKeys are those of the taints that the hooks wait on.
func (in Installation) ToleratedKeys() (keys []string) {
	for _, h := range in.Hooks {
		keys = append(keys, h.Description.Tolerates...)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func (in Installation) tolerations() (tolerations []corev1.Toleration) {
	for _, key := range in.ToleratedKeys() {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return tolerations
}
