package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// staleAfter is the age at which a report no longer says how the hooks are doing.
const staleAfter = 3 * status.Interval

// A Status is how the installations of a cluster are doing. Its JSON is that of hookctl status -o json.
type Status struct {
	// Time is the API server's.
	Time          time.Time    `json:"time"`
	Installations []*Installed `json:"installations"`
}

// Installed is the status of one installation.
type Installed struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Operator  string `json:"operator"`
	Image     string `json:"image"`
	Pods      []Pod  `json:"pods"`
	// Leader is a pod's name, or the host name in the Lease if that is no pod's.
	Leader   string        `json:"leader,omitempty"`
	Hooks    []status.Hook `json:"hooks"`
	Findings []Finding     `json:"findings"`
	// Unseen says what could not be read.
	Unseen []string `json:"unseen,omitempty"`

	deployment appsv1.Deployment
	pods       []corev1.Pod
	// libraryHooks lists those on lib/hook, as HOOKSET_ONLY does.
	libraryHooks string
	// hasSeenRuns is set if the Hooks are as the operator has them now.
	hasSeenRuns bool
	// knowsImage is set if the operator has named all hooks that it has loaded.
	knowsImage bool
}

// A Pod is one of the operator's.
type Pod struct {
	Name  string `json:"name"`
	Node  string `json:"node,omitempty"`
	Ready bool   `json:"ready"`
}

// ReadStatus only sends GET requests. A wait that is shorter than allowedWait counts as no problem.
func ReadStatus(ctx context.Context, cluster *kube.Live, namespace string, allowedWait time.Duration) (Status, error) {
	deployments, err := install.FindDeployments(ctx, cluster, namespace)
	var s Status
	for _, deployment := range deployments {
		in := newInstalled(deployment)
		in.readPods(ctx, cluster)
		in.readHooks(ctx, cluster)
		in.applySettings()
		in.judgeHooks(cluster.Now(), allowedWait)
		s.Installations = append(s.Installations, in)
	}
	s.Time = cluster.Now().UTC().Truncate(time.Second)
	return s, cmp.Or(err, context.Cause(ctx))
}

// HasProblems reports whether anything is wrong.
func (s Status) HasProblems() bool {
	return slices.ContainsFunc(s.Installations, func(in *Installed) bool { return in.countProblems() > 0 })
}

// IsIncomplete reports whether something may be wrong that could not be seen.
func (s Status) IsIncomplete() bool {
	return slices.ContainsFunc(s.Installations, func(in *Installed) bool { return !in.hasSeenRuns })
}

func newInstalled(deployment appsv1.Deployment) *Installed {
	in := &Installed{
		Namespace: deployment.Namespace, Name: deployment.Name, Operator: protocol.ShellOperator, Image: install.ContainerOf(deployment).Image,
		Pods: []Pod{}, Hooks: []status.Hook{}, Findings: []Finding{}, deployment: deployment,
	}
	in.libraryHooks = in.variable(protocol.Only)
	if install.RunsHooksetOperator(deployment) {
		in.Operator = protocol.HooksetOperator
	}
	return in
}

func (in *Installed) variable(name string) string {
	return strings.TrimSpace(install.VariableOf(in.deployment, name))
}

func (in *Installed) cannotSee(what string, cause any) {
	in.Unseen = append(in.Unseen, fmt.Sprint(what, ": ", status.Cut(fmt.Sprint(cause))))
}

func (in *Installed) kubectl(command string) string {
	return "kubectl --namespace " + in.Namespace + " " + command + " deployment/" + in.Name
}

func (in *Installed) readPods(ctx context.Context, cluster *kube.Live) {
	var err error
	if in.pods, err = install.PodsOf(ctx, cluster, in.deployment); err != nil {
		in.cannotSee("the pods", err)
		return
	}
	if len(in.pods) == 0 {
		in.fail("", "it has no pod, so no hook runs", "see "+in.kubectl("describe"))
	}
	for _, pod := range in.pods {
		isReady := conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
		in.Pods = append(in.Pods, Pod{Name: pod.Name, Node: pod.Spec.NodeName, Ready: isReady})
		if isReady {
			continue
		}
		cause, remedy := whyNotReady(pod)
		if scheduled := conditionOf(pod, corev1.PodScheduled); pod.Spec.NodeName == "" {
			cause = "it is not scheduled. " + scheduled.Message
		} else if setting := in.badSettingOf(ctx, cluster, pod); setting != "" {
			cause, remedy = setting, "correct the setting"
		}
		in.fail("", "the pod "+pod.Name+" is not Ready: "+strings.TrimSpace(cause), remedy)
	}
}

func (in *Installed) readHooks(ctx context.Context, cluster *kube.Live) {
	if in.Operator == protocol.HooksetOperator {
		in.readReport(ctx, cluster)
	} else {
		in.readStockLog(ctx, cluster)
	}
}

// readLeader returns when the leader has taken the Lease, and false if there is none.
func (in *Installed) readLeader(ctx context.Context, cluster *kube.Live) (since time.Time, mayHaveLeader bool) {
	if elects, _ := hook.ParseSwitch(in.variable(protocol.LeaderElect)); !elects {
		if len(in.pods) > 1 {
			in.cannotSee("the hooks in all pods", "there is no leader, and the pod that has reported last speaks for all")
		}
		return since, true
	}
	var lease coordinationv1.Lease
	name := in.variable(protocol.Lease)
	if _, err := cluster.GetAs(ctx, "coordination.k8s.io/v1", "Lease", in.Namespace, name, &lease); err != nil {
		in.cannotSee("the leader", err)
		return since, true
	}
	spec := lease.Spec
	if spec.HolderIdentity == nil || *spec.HolderIdentity == "" || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil ||
		cluster.Now().Sub(spec.RenewTime.Time) > time.Duration(*spec.LeaseDurationSeconds)*time.Second {
		in.fail("", "there is no leader, so no hook runs: no pod holds the Lease "+name, "see "+in.kubectl("logs"))
		return since, false
	}
	in.Leader, _, _ = strings.Cut(*spec.HolderIdentity, "_")
	for _, pod := range in.pods {
		if pod.Spec.HostNetwork && pod.Spec.NodeName == in.Leader { // the pod has its Node's host name
			in.Leader = pod.Name
		}
	}
	if spec.AcquireTime != nil {
		since = spec.AcquireTime.Truncate(time.Second)
	}
	return since, true
}

func (in *Installed) readReport(ctx context.Context, cluster *kube.Live) {
	leadsSince, mayHaveLeader := in.readLeader(ctx, cluster)
	name := in.variable(protocol.Status)
	if name == "" {
		in.cannotSee(hookRuns, "the installation is of an earlier release; build the image again, and apply hookctl manifests or upgrade the chart")
		return
	}
	var stored corev1.ConfigMap
	if _, err := cluster.GetAs(ctx, "v1", "ConfigMap", in.Namespace, name, &stored); err != nil {
		in.cannotSee(hookRuns, err)
		return
	}
	report, err := status.Decode(stored.BinaryData[status.Key])
	age := cluster.Now().Sub(report.Time)
	switch {
	case err != nil:
		in.cannotSee(hookRuns, "the operator has not written them into the ConfigMap "+name)
		return
	case !mayHaveLeader || report.Time.Before(leadsSince):
		in.cannotSee(hookRuns, "the report is that of an earlier leader, "+ago(age))
	case age > staleAfter:
		in.fail("", "the operator has last reported "+ago(age)+", so it may hang", "see "+in.kubectl("logs"))
	default:
		in.hasSeenRuns = true
		in.knowsImage = true
	}
	in.Hooks = append(in.Hooks, report.Hooks...)
}

const hookRuns = "the hooks' runs"

// applySettings adds the hooks and the modes that the Deployment asks for, which are known even if the operator says nothing.
func (in *Installed) applySettings() {
	only, dryRun := in.variable(protocol.Only), cmp.Or(in.variable(protocol.DryRun), "false")
	isAllDry, notSwitch := hook.ParseSwitch(dryRun)
	for _, name := range protocol.ListedHooks(only) {
		if name == install.NoHook || in.has(name) {
			continue
		}
		missing := status.Hook{Name: name, Mode: protocol.ModeOn}
		if in.knowsImage {
			missing.NotStarted = "the running pod's image lacks it, or that pod has earlier settings"
		}
		in.Hooks = append(in.Hooks, missing)
	}
	for i := range in.Hooks {
		h := &in.Hooks[i]
		switch {
		case !protocol.ListsHook(in.libraryHooks, h.Name, h.Name): // a script reads no setting
		case protocol.ListsHook(in.variable(protocol.Disable), h.Name, h.Name):
			h.Mode = protocol.ModeDisabled
		case h.Mode == protocol.ModeOn && (isAllDry || protocol.ListsHook(dryRun, h.Name, h.Name)):
			h.Mode = protocol.ModeDryRun
		}
	}
	if notSwitch == nil || only == "" {
		return
	}
	for _, entry := range protocol.ListedHooks(dryRun) {
		if !in.has(entry) {
			in.fail("", "bad setting "+protocol.DryRun+": "+entry+" is not true, false or one of the hooks", "correct the setting")
		}
	}
}

func (in *Installed) has(entry string) bool {
	return slices.ContainsFunc(in.Hooks, func(h status.Hook) bool { return protocol.NamesHook(entry, h.Name, h.Name) })
}
