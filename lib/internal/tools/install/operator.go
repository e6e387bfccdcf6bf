package install

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// OperatorPath is that of hookset-operator in an image.
const OperatorPath = "/" + protocol.HooksetOperator

// rollsOut reports whether two pods may run at once. If a webhook reads snapshots, a standby would lack them.
func (in Installation) rollsOut() bool {
	return in.HooksetOperator && !slices.ContainsFunc(in.Hooks, func(h *program.Hook) bool { return operator.HasWebhookWithSnapshots(&h.Config.HookConfig) })
}

// HasOnlyWebhooks reports whether no hook runs except for a request. Every replica then answers, and none needs a Lease.
func (in Installation) HasOnlyWebhooks() bool {
	return in.HasWebhooks() && !slices.ContainsFunc(slices.Concat(in.Hooks, in.disabled), func(h *program.Hook) bool {
		return h.Config.OnStartup != nil || len(h.Config.Schedules)+len(h.Config.OnKubernetesEvents) > 0
	})
}

// ElectsLeader reports whether the operator runs hooks only while it holds a Lease.
func (in Installation) ElectsLeader() bool { return in.rollsOut() && !in.HasOnlyWebhooks() }

// NamedVariables are those of the operator's variables that follow from its name, its namespace and its hooks.
func (in Installation) NamedVariables() map[string]string {
	variables := in.webhookVariables()
	variables[protocol.Installation] = in.Namespace + "/" + in.Name
	if in.HooksetOperator {
		maps.Copy(variables, map[string]string{
			protocol.LeaderElect: strconv.FormatBool(in.ElectsLeader()), protocol.Lease: in.Name, protocol.Namespace: in.Namespace, protocol.Status: in.statusName(),
		})
		if declared := in.declaredWebhooks(); declared != "" {
			variables[protocol.DeclaredWebhooks] = declared
		}
	}
	return variables
}

func (in Installation) hasStatus() bool { return in.HooksetOperator && !in.LacksStatus && !in.IsLocal }

func (in Installation) statusName() string { return in.Name + "-status" }

// StatusObjects is the empty ConfigMap that hookset-operator fills for hookctl status, so that it needs no right to create one.
func (in Installation) StatusObjects() []runtime.Object {
	if !in.hasStatus() {
		return nil
	}
	return []runtime.Object{&corev1.ConfigMap{TypeMeta: typeMeta("v1", "ConfigMap"), ObjectMeta: in.meta(in.Namespace, in.statusName())}}
}

// OwnNeeds are what hookset-operator must be allowed besides the work of its hooks.
func (in Installation) OwnNeeds() []program.Need { return program.Needs(in.ownRights()) }

func (in Installation) ownRights() (rights protocol.Description) {
	if in.ElectsLeader() && in.Name != "" {
		rights.Writes = append(rights.Writes, protocol.Permission{
			APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespaces: []string{in.Namespace}, Names: []string{in.Name}, Verbs: []string{"create", "get", "update"},
		})
	}
	if in.hasStatus() && in.Name != "" {
		rights.Writes = append(rights.Writes, protocol.Permission{
			APIVersion: "v1", Kind: "ConfigMap", Namespaces: []string{in.Namespace}, Names: []string{in.statusName()}, Verbs: []string{"get", "patch"},
		})
	}
	if namespaces := in.eventNamespaces(); in.HooksetOperator && len(namespaces) > 0 {
		rights.Writes = append(rights.Writes, protocol.Permission{APIVersion: "v1", Kind: "Event", Namespaces: namespaces, Verbs: []string{"create", "patch"}})
	}
	return rights
}

// eventNamespaces are those in which a refused write is reported, with "" for all. The Event of an object
// without a namespace is in "default", and that object may also be the owner of one that cannot be created.
func (in Installation) eventNamespaces() (namespaces []string) {
	for _, h := range in.Hooks {
		creates := false
		for _, need := range program.Needs(protocol.Description{Writes: h.Description.Writes}) {
			kind := need.AssumedKind()
			switch {
			case program.IsSigners(kind) || !slices.ContainsFunc(need.Verbs, isWrite):
			case need.Namespace == "" && isClusterScoped(kind):
				namespaces = append(namespaces, metav1.NamespaceDefault)
			default:
				namespaces = append(namespaces, need.Namespace)
				creates = creates || slices.Contains(need.Verbs, "create")
			}
		}
		if creates && slices.ContainsFunc(h.Description.Watches, func(w protocol.Watched) bool { return len(w.Namespaces) == 0 }) {
			namespaces = append(namespaces, metav1.NamespaceDefault)
		}
	}
	if slices.Contains(namespaces, "") {
		return []string{""}
	}
	return namespaces
}

func isWrite(verb string) bool { return !slices.Contains([]string{"get", "list", "watch"}, verb) }

func isClusterScoped(kind kube.Kind) bool {
	builtIn, isBuiltIn := kube.BuiltIn(kind.APIVersion(), kind.Kind)
	return isBuiltIn && !builtIn.Namespaced
}

// useHooksetOperator changes a Deployment of the stock operator.
func (in Installation) useHooksetOperator(deployment *appsv1.Deployment) {
	container := &deployment.Spec.Template.Spec.Containers[0]
	// With the stock image the pod then fails at once, and does not run hooks without the Lease.
	container.Command = []string{OperatorPath, "start"}
	container.StartupProbe.HTTPGet.Path = "/healthz"
	container.LivenessProbe.HTTPGet.Path = "/healthz"
	container.ReadinessProbe.HTTPGet.Path = "/readyz"
	container.ReadinessProbe.PeriodSeconds = 2
	if !in.rollsOut() {
		return
	}
	// The new pod answers webhooks before the old one ends, and any Lease keeps it from running hooks until then.
	update := &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))}
	if in.Bootstrap { // two pods cannot share a Node's ports
		update.MaxSurge, update.MaxUnavailable = update.MaxUnavailable, update.MaxSurge
	}
	deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: update}
}

// checkOperatorSettings refuses a value at which hookset-operator would not start, or that the stock operator would ignore.
func (in Installation) checkOperatorSettings() error {
	switch policy := admissionv1.FailurePolicyType(in.Settings[failurePolicyVariable]); {
	case policy != "" && policy != admissionv1.Fail && policy != admissionv1.Ignore:
		return fmt.Errorf("%s=%q is neither Fail nor Ignore", failurePolicyVariable, policy)
	case policy == admissionv1.Ignore && !in.HooksetOperator:
		return fmt.Errorf("shell-operator ignores %s since v1.18.0; give the binding a failurePolicy, or use %s", failurePolicyVariable, protocol.HooksetOperator)
	}
	if !in.HooksetOperator {
		return nil
	}
	if text := in.Settings[protocol.PprofPort]; text != "" {
		if number, err := strconv.ParseUint(text, 10, 16); err != nil || number == 0 {
			return fmt.Errorf("%s=%q is not a number from 1 to 65535", protocol.PprofPort, text)
		}
	}
	if text := in.Settings[protocol.RecordLimit]; text != "" {
		if _, err := recording.ParseLimit(text); err != nil {
			return fmt.Errorf("bad setting %s=%q: %w", protocol.RecordLimit, text, err)
		}
	}
	_, err := operator.ParseLimits(func(name string) string { return in.Settings[name] })
	return err
}
