package check

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// examineStatus adds the findings of hookctl status, by the names of their hooks. Those of the operator are under "".
// Without a pod that is Ready it judges only the settings, since examineOperatorPod tells of the pods.
func (d Doctor) examineStatus(ctx context.Context) (map[string]checks, error) {
	found := map[string]checks{}
	deployments, err := d.deployments(ctx)
	if apierrors.IsForbidden(err) {
		return found, nil // examineOperatorPod tells of that too
	}
	for _, deployment := range deployments {
		in := newInstalled(deployment)
		in.libraryHooks = cmp.Or(in.libraryHooks, strings.Join(d.Installation.Names(), ",")) // an operator of the user's own has no such list
		in.pods, _ = install.PodsOf(ctx, d.Cluster, deployment)
		d.describeSettings(ctx, in)
		described := in.Hooks
		in.Hooks = nil
		isReady := func(pod corev1.Pod) bool { return conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue }
		if slices.ContainsFunc(in.pods, isReady) && !d.launch.Addon {
			in.readHooks(ctx, d.Cluster)
		}
		in.applySettings()
		in.adoptModes(described)
		in.judgeHooks(d.Cluster.Now(), math.MaxInt64)
		for _, f := range in.Findings {
			name := d.nameOf(f.Hook)
			if f.Hook != "" && name == "" {
				continue // doctor was not asked about that hook
			}
			all := found[name]
			if f.IsAllowed {
				all = append(all, check{text: f.describe(d.Cluster.Now()), isNote: true})
			} else {
				all.add(f.describe(d.Cluster.Now()), f.Fix)
			}
			found[name] = all
		}
		for _, unseen := range in.Unseen {
			found[""] = append(found[""], check{text: "cannot see " + unseen, isSkipped: true})
		}
	}
	return found, err
}

// nameOf is "" for a hook that is none of doctor's.
func (d Doctor) nameOf(installed string) string {
	for _, h := range d.Installation.Hooks {
		if installed != "" && protocol.NamesHook(installed, h.Description.Name, h.Path) {
			return h.Description.Name
		}
	}
	return ""
}

// describeSettings asks each hook what it does with exactly the Deployment's settings.
func (d Doctor) describeSettings(ctx context.Context, in *Installed) {
	for _, h := range d.Installation.Hooks {
		if !h.Described {
			continue
		}
		asked := new(*h)
		launch, isComplete := d.launchOf(h, in.deployment)
		only := in.variable(protocol.Only)
		switch err := launch.DescribeStrictly(ctx, asked); {
		case only != "" && !protocol.ListsHook(only, h.Description.Name, h.Path):
			if d.Installation.Name != "" {
				in.fail(h.Description.Name, "the Deployment "+in.Namespace+"/"+in.Name+" does not list it in "+protocol.Only+", so it does nothing", "install it")
			}
		case !isComplete:
			in.cannotSee("all settings of "+h.Description.Name, "the Deployment takes some from other objects")
		case err != nil:
			in.fail(h.Description.Name, "the operator cannot start with the settings of the Deployment "+in.Namespace+"/"+in.Name+": "+status.Cut(err.Error()), "correct the setting")
		case asked.Description.Mode != "":
			in.Hooks = append(in.Hooks, status.Hook{Name: h.Description.Name, Mode: asked.Description.Mode})
		}
	}
}

// launchOf passes on only what the hook declares, and never a variable such as LD_PRELOAD.
func (d Doctor) launchOf(h *program.Hook, deployment appsv1.Deployment) (_ program.Launch, isComplete bool) {
	container := install.ContainerOf(deployment)
	launch := program.Launch{Hermetic: true, Addon: d.launch.Addon, Timeout: d.launch.Timeout}.With(protocol.Namespace, deployment.Namespace)
	launch = launch.With("ZONEINFO", "any") // the image may have time zones
	isComplete = len(container.EnvFrom) == 0
	for _, setting := range h.Description.Settings {
		at := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == setting.Name })
		value := install.VariableOf(deployment, setting.Name)
		if setting.Secret && at >= 0 {
			value = program.Placeholder
		} else if at >= 0 && container.Env[at].ValueFrom != nil {
			isComplete = false
		}
		launch = launch.With(setting.Name, value)
	}
	return launch, isComplete
}

// adoptModes takes what the hooks have said about the Deployment's settings, which a running pod may not have yet.
func (in *Installed) adoptModes(described []status.Hook) {
	for _, h := range described {
		if at := slices.IndexFunc(in.Hooks, func(other status.Hook) bool { return other.Name == h.Name }); at < 0 {
			in.Hooks = append(in.Hooks, h)
		} else if h.Mode != protocol.ModeOn {
			in.Hooks[at].Mode = h.Mode
		}
	}
}
