package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

const placementRemedy = "on a cluster that has only a control plane, or no pod network, install with --bootstrap or the chart's value bootstrap; " +
	"otherwise give the pod a toleration or a selector that fits a Node"

// deployments returns the operators that are installed: those that run as the Installation's ServiceAccount,
// or, if that has no name, the generated ones that have any of its hooks.
func (d Doctor) deployments(ctx context.Context) ([]appsv1.Deployment, error) {
	in := d.Installation
	if in.Name != "" {
		return install.DeploymentsOf(ctx, d.Cluster, in.Namespace, in.Name)
	}
	found, err := install.Deployments(ctx, d.Cluster, "")
	return slices.DeleteFunc(found, func(other appsv1.Deployment) bool {
		enabled := strings.Split(install.VariableOf(other, protocol.Only), ",")
		return !slices.ContainsFunc(in.Names(), func(name string) bool { return slices.Contains(enabled, name) })
	}), err
}

// describeAsInstalled adds the settings of the ServiceAccount's operator to those that the user has given.
// Before there is such an operator, or if the user may not see it, it adds those that manifests would.
func (d *Doctor) describeAsInstalled(ctx context.Context, launch program.Launch, hooks []*program.Hook, note func(string)) (program.Launch, error) {
	if launch.Addon || d.Installation.Name == "" {
		return launch, launch.DescribeStrictly(ctx, hooks...)
	}
	installed, err := d.deployments(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return launch, err
	}
	if len(installed) == 0 {
		return install.Describe(ctx, launch, hooks)
	}
	launch.HooksetOperator = d.Operator == protocol.HooksetOperator || install.RunsHooksetOperator(installed[0])
	d.Installation.Registers = launch.HooksetOperator && install.VariableOf(installed[0], protocol.DeclaredWebhooks) == ""
	d.Installation.LacksStatus = install.VariableOf(installed[0], protocol.Status) == ""
	if launch, err = install.AsInstalled(ctx, launch, hooks, installed[0], note); err != nil {
		return launch, err
	}
	return launch, launch.DescribeStrictly(ctx, hooks...)
}

// examineFile keeps doctor from approving settings that are not the installed ones.
func (d Doctor) examineFile(all *checks, deployment appsv1.Deployment) {
	for _, name := range slices.Sorted(maps.Keys(d.Variables)) {
		wanted, installed := d.Variables[name], install.VariableOf(deployment, name)
		if name == protocol.Disable { // the Deployment also lists hooks that are not installed
			installed, wanted.Value = d.disabledBy(installed), d.disabledBy(wanted.Value)
		}
		if wanted.Origin != install.FromFlag && wanted.Secret == nil && installed != wanted.Value {
			all.add("the Deployment "+deployment.Namespace+"/"+deployment.Name+" has another "+name+" than "+install.FileName,
				"apply hookctl manifests, or write the chart again and upgrade its release")
		}
	}
}

func (d Doctor) disabledBy(list string) string {
	return strings.Join(slices.DeleteFunc(d.Installation.Names(), func(name string) bool {
		return !protocol.ListsHook(list, name, name)
	}), ",")
}

func (d Doctor) examineOwnRights(ctx context.Context) (all checks, _ error) {
	for _, need := range d.Installation.OwnNeeds() {
		if err := d.examineVerbs(ctx, &all, need, need.AssumedKind(), &program.Hook{Described: true}); err != nil {
			return nil, err
		}
	}
	if d.Installation.ElectsLeader() && d.Installation.Name == "" {
		all.skip("the Lease is named after the operator's ServiceAccount; give that with --as NAMESPACE/NAME")
	}
	return all, nil
}

// examineOperatorPod leaves resources, ports and other pods to the scheduler, and so judges those only once there is a pod.
func (d Doctor) examineOperatorPod(ctx context.Context) (all checks, _ error) {
	installed, err := d.deployments(ctx)
	var fleet []corev1.Node
	if err == nil {
		fleet, err = d.listNodes()
	}
	if apierrors.IsForbidden(err) {
		all.skip("it cannot be checked by a user who may not list Deployments and Nodes")
		return all, nil
	}
	if err != nil {
		return nil, err
	}
	for _, deployment := range installed {
		subject := "the pod of the Deployment " + deployment.Namespace + "/" + deployment.Name
		d.examineFile(&all, deployment)
		canBePlaced := all.examinePlacement(subject, deployment.Spec.Template.Spec, fleet)
		for _, condition := range deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				all.add(subject+" cannot be created: "+condition.Message, creationRemedy(deployment.Namespace, condition.Message))
			}
		}
		if err := d.examinePods(ctx, &all, deployment, canBePlaced); err != nil {
			return nil, err
		}
	}
	switch {
	case len(installed) > 0:
	case d.launch.Addon:
		all.skip("no Deployment of addon-operator was found; --as NAMESPACE/NAME names its ServiceAccount")
	default:
		all.examinePlacement("the pod that hookctl manifests would give", d.Installation.Deployment().Spec.Template.Spec, fleet)
	}
	return all, nil
}

func creationRemedy(namespace, refusal string) string {
	if strings.Contains(refusal, "violates PodSecurity") {
		return "kubectl label --overwrite namespace " + namespace + " pod-security.kubernetes.io/enforce=privileged"
	}
	return "change the quota or the policy that refuses it"
}

func (all *checks) examinePlacement(subject string, pod corev1.PodSpec, fleet []corev1.Node) (fits bool) {
	if len(fleet) == 0 {
		all.add("no Node can take "+subject+": the cluster has none", "join a Node")
		return false
	}
	blocked := obstacles{}
	for _, node := range fleet {
		taints := slices.Clone(node.Spec.Taints)
		if node.Spec.Unschedulable { // the scheduler does not wait for a controller to add this taint
			taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
		}
		if blocked.judge(pod, &node, taints) {
			all.add("the Node "+node.Name+" can take "+subject, "")
			return true
		}
	}
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(blocked)) {
		causes = append(causes, cause+" ("+someOf(blocked[cause])+")")
	}
	all.add("no Node can take "+subject+": "+strings.Join(causes, "; "), placementRemedy)
	return false
}
