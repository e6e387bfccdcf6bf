package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/nodes"
	"github.com/hookset/hookset/lib/selector"
)

// examineDaemonSets finds what would keep a Node waiting for ever, or would let it pass without the Pod.
func (d Doctor) examineDaemonSets(ctx context.Context, all *checks, h *program.Hook) error {
	if len(h.Description.DaemonSets) == 0 {
		return nil
	}
	fleet, err := d.listNodes()
	if apierrors.IsForbidden(err) {
		all.add("the DaemonSets cannot be checked", "run doctor as a user who may list Nodes")
		return nil
	}
	if err != nil {
		return err
	}
	share := labels.Everything()
	if h.Declares(selector.Nodes.Name) {
		if share, err = labels.Parse(d.Installation.Settings[selector.Nodes.Name]); err != nil {
			return err
		}
	}
	served := slices.DeleteFunc(slices.Clone(fleet), func(node corev1.Node) bool { return !share.Matches(labels.Set(node.Labels)) })
	for _, awaited := range h.Description.DaemonSets {
		ref := hook.Ref{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: awaited.Namespace, Name: awaited.Name}
		var daemonSet appsv1.DaemonSet
		found, err := d.read(ctx, all, ref, &daemonSet, "install it, or correct its name in the hook's settings; see kubectl get daemonsets --all-namespaces")
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		needing, err := labels.Parse(awaited.NodeSelector)
		if err != nil {
			return fmt.Errorf("%s: the Nodes of the %s: %w", h.Description.Name, ref, err)
		}
		a := agent{subject: "the " + ref.String(), pod: daemonSet.Spec.Template.Spec, needing: needing}
		all.add(a.subject+" exists", "")
		for _, key := range h.Description.Tolerates {
			a.examineToleration(all, key, fleet)
		}
		if !slices.ContainsFunc(fleet, a.isNeededOn) {
			a.examineUnneeded(all, fleet)
			continue
		}
		a.examineNodes(all, served, d.Installation.ToleratedKeys())
	}
	return nil
}

// An agent is the Pod of a DaemonSet that a hook waits for.
type agent struct {
	subject string
	pod     corev1.PodSpec
	needing labels.Selector
}

func (a agent) isNeededOn(node corev1.Node) bool { return a.needing.Matches(labels.Set(node.Labels)) }

// examineToleration goes by the taint as Nodes have it, or else by its usual form.
func (a agent) examineToleration(all *checks, key string, fleet []corev1.Node) {
	var forms []corev1.Taint
	for _, node := range fleet {
		for _, taint := range node.Spec.Taints {
			if taint.Key == key && a.isNeededOn(node) {
				forms = append(forms, taint)
			}
		}
	}
	if len(forms) == 0 {
		forms = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
	if taint := untolerated(a.pod, forms); taint != "" {
		all.add(a.subject+" does not tolerate the taint "+taint+", so its Pod never comes", "add {key: "+key+", operator: Exists} to its tolerations")
		return
	}
	all.add(a.subject+" tolerates the taint "+key, "")
}

// examineUnneeded tells a slip in the selector from a pool that has no Node yet, by the Nodes that the DaemonSet itself picks.
func (a agent) examineUnneeded(all *checks, fleet []corev1.Node) {
	var picked []string
	for _, node := range fleet {
		if selects(a.pod, &node) {
			picked = append(picked, node.Name)
		}
	}
	if len(picked) == 0 || len(picked) == len(fleet) {
		all.skip(fmt.Sprintf("no Node matches %q, so none waits for %s", a.needing, a.subject))
		return
	}
	all.add(fmt.Sprintf("%s is for %s, but no Node matches %q, so none waits for it", a.subject, someOf(picked), a.needing),
		"in the hook's settings, give it the selector of its own Nodes")
}

// examineNodes passes over the taints that Kubernetes or a hook removes in time.
func (a agent) examineNodes(all *checks, fleet []corev1.Node, passing []string) {
	blocked, count := obstacles{}, 0
	for _, node := range fleet {
		if !a.isNeededOn(node) {
			continue
		}
		count++
		lasting := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
			return nodes.IsKubernetesTaint(taint.Key) || slices.Contains(passing, taint.Key)
		})
		blocked.judge(a.pod, &node, lasting)
	}
	for _, cause := range slices.Sorted(maps.Keys(blocked)) {
		all.add(a.subject+" is needed on "+someOf(blocked[cause])+", but "+cause,
			"change that in the DaemonSet, or give it a selector in the hook's settings that leaves those Nodes out")
	}
	if len(blocked) == 0 {
		all.add(fmt.Sprintf("%s can run on each Node that needs it (%d)", a.subject, count), "")
	}
}
