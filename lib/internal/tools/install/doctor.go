package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/crd"
	"github.com/hookset/hookset/lib/internal/tools/live"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/rights"
)

// A check has passed if it has no remedy, unless it could not be made.
type check struct {
	text, remedy string
	isSkipped    bool
}

type checks []check

func (all *checks) add(text, remedy string) {
	if !slices.ContainsFunc(*all, func(c check) bool { return c.text == text }) {
		*all = append(*all, check{text: text, remedy: remedy})
	}
}

func (all *checks) skip(text string) { *all = append(*all, check{text: text, isSkipped: true}) }

func (all checks) hasFailed() bool {
	return slices.ContainsFunc(all, func(c check) bool { return c.remedy != "" })
}

// A Doctor asks cluster what exists, and account, the same cluster as the operator's user, what is allowed.
type Doctor struct {
	Cluster, Account *live.Cluster
	// CRDs are what hookctl manifests --crds installs.
	CRDs crd.Set
	// Scripts names the hooks that are not built on lib/hook, for which some remedies differ.
	Scripts []string
	// Installation gives the names of the webhooks' objects.
	Installation Installation
	// Launch and Programs give the dry runs. The Programs are those of the Installation's Hooks, in their order.
	Launch   program.Launch
	Programs []program.Program

	// listNodes reads them once for all checks. Report sets it.
	listNodes func() ([]corev1.Node, error)
}

// Report examines each hook. An error means that the cluster could not be asked.
func (d Doctor) Report(ctx context.Context, descriptions []hook.Description) (report string, problems int, _ error) {
	d.listNodes = sync.OnceValues(func() ([]corev1.Node, error) { return list[corev1.Node](ctx, d.Cluster, "v1", "Node", "", "") })
	var text strings.Builder
	section := func(title string, all checks) {
		text.WriteString("\n" + title + "\n")
		for _, c := range all {
			switch {
			case c.isSkipped:
				text.WriteString("  skip  " + c.text + "\n")
			case c.remedy == "":
				text.WriteString("  ok    " + c.text + "\n")
			default:
				text.WriteString("  FAIL  " + c.text + "\n        fix: " + c.remedy + "\n")
				problems++
			}
		}
	}
	for _, description := range descriptions {
		all, err := d.examine(ctx, description)
		if err != nil {
			return "", 0, err
		}
		section(description.Name, all)
	}
	placement, err := d.examineOperatorPod(ctx)
	if err != nil {
		return "", 0, err
	}
	section("the operator's pod", placement)
	leftovers, err := d.examineLeftovers(ctx)
	if len(leftovers) > 0 {
		section("webhook configurations", leftovers)
	}
	return text.String(), problems, err
}

func (d Doctor) examine(ctx context.Context, description hook.Description) (all checks, _ error) {
	if description.Off != "" {
		all.add("it is off, and needs nothing; to turn it on, "+description.Off, "")
	}
	for _, need := range rights.Needs([]hook.Description{d.Installation.withRegistration(description)}) {
		kind, err := d.examineKind(&all, need, description.Name)
		if err != nil {
			return nil, err
		}
		if err := d.examineNamespace(ctx, &all, need.Namespace); err != nil {
			return nil, err
		}
		if err := d.examineVerbs(ctx, &all, need, kind, description.Name); err != nil {
			return nil, err
		}
	}
	for _, watch := range description.Watches {
		if err := d.examineCRDLabels(ctx, &all, watch); err != nil {
			return nil, err
		}
	}
	if err := d.examineDaemonSets(ctx, &all, description); err != nil {
		return nil, err
	}
	if err := d.examineDryRun(ctx, &all, description); err != nil {
		return nil, err
	}
	err := d.examineWebhooks(ctx, &all, description)
	return all, err
}

func (d Doctor) examineKind(all *checks, need rights.Need, hookName string) (memcluster.Kind, error) {
	if assumed := need.AssumedKind(); rights.IsSigners(assumed) {
		return assumed, nil
	}
	find := d.Cluster.Kind
	// --allow names a custom resource without a version.
	place, lacksVersion := strings.CutSuffix(need.APIVersion, "/")
	if lacksVersion {
		find = d.Cluster.KindInGroup
	}
	name := place + " " + need.Kind
	kind, err := find(place, need.Kind)
	if errors.Is(err, live.ErrNotServed) {
		all.add(name+" is not served, which would block every hook", d.kindRemedy(need, hookName))
		return need.AssumedKind(), nil
	}
	if err != nil {
		return kind, err
	}
	all.add(name+" is served", "")
	if need.Subresource == "status" && !kind.HasStatus() {
		all.add(name+" has no status subresource", "add subresources: {status: {}} to its CRD")
	}
	return kind, nil
}

// examineNamespace has nothing to say about one that may not be read.
func (d Doctor) examineNamespace(ctx context.Context, all *checks, namespace string) error {
	if namespace == "" {
		return nil
	}
	namespaces, _ := memcluster.BuiltIn("v1", "Namespace")
	found, err := d.Cluster.Get(ctx, namespaces, "", namespace)
	if apierrors.IsForbidden(err) {
		return nil
	}
	if err == nil && found == nil {
		all.add("the namespace "+namespace+" does not exist", "kubectl create namespace "+namespace)
	}
	return err
}

func (d Doctor) examineVerbs(ctx context.Context, all *checks, need rights.Need, kind memcluster.Kind, hookName string) error {
	var denied []string
	for _, verb := range need.Verbs {
		allowed, err := d.Account.May(ctx, verb, kind, need.Subresource, need.Namespace, need.Name)
		if err != nil {
			return err
		}
		if !allowed {
			denied = append(denied, verb)
		}
	}
	if len(denied) == 0 {
		all.add("may "+strings.Join(need.Verbs, ", ")+" "+need.Describe(kind), "")
	} else {
		all.add("may not "+strings.Join(denied, ", ")+" "+need.Describe(kind), d.grantRemedy(need, kind, hookName))
	}
	return nil
}

// examineCRDLabels has nothing to say about a CRD that is missing or may not be read.
func (d Doctor) examineCRDLabels(ctx context.Context, all *checks, watch hook.Watched) error {
	if len(watch.CRDLabels) == 0 {
		return nil
	}
	kind, err := d.Cluster.Kind(watch.APIVersion, watch.Kind)
	if errors.Is(err, live.ErrNotServed) {
		return nil
	}
	if err != nil {
		return err
	}
	crds, _ := memcluster.BuiltIn("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	name := kind.Resource().GroupResource().String()
	definition, err := d.Cluster.Get(ctx, crds, "", name)
	if apierrors.IsForbidden(err) {
		return nil
	}
	if definition == nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(watch.CRDLabels)) {
		want := watch.CRDLabels[key]
		command := "change the hook's settings, or kubectl label crd " + name + " " + key
		_, present := definition.GetLabels()[key]
		switch {
		case present && want == "":
			all.add("the CRD has the label "+key+", which contradicts the hook's settings", command+"-")
		case !present && want != "":
			all.add("the CRD lacks the label "+key+", which the hook's settings need", command+"="+want)
		case present:
			all.add("the CRD has the label "+key, "")
		}
	}
	return nil
}

func (d Doctor) grantRemedy(n rights.Need, served memcluster.Kind, hookName string) string {
	remedy := "apply hookctl manifests with this hook and the same settings, or grant this in a " + roleKind(n.Namespace)
	isRegistration := strings.HasSuffix(n.Kind, "WebhookConfiguration") && d.Installation.HasWebhooks()
	if slices.Contains(d.Scripts, hookName) && !isRegistration {
		allow := strings.Join(n.Verbs, ",") + ":" + path.Join(served.Resource().GroupResource().String(), n.Subresource)
		if n.Namespace != "" {
			allow += ":" + n.Namespace
		}
		return "apply hookctl manifests with this hook and --allow " + allow + ", or grant this in a " + roleKind(n.Namespace)
	}
	if n.AssumedKind().Name != served.Name {
		return fmt.Sprintf("give the hook's Watch or Permission the Resource %q, and then %s", served.Name, remedy)
	}
	return remedy
}

func (d Doctor) kindRemedy(need rights.Need, hookName string) string {
	if err := memcluster.CheckNotRemoved(need.APIVersion, need.Kind); err != nil {
		return err.Error()
	}
	if slices.Contains(d.Scripts, hookName) {
		return "install its CRD, or take " + hookName + " out of the image"
	}
	how := "install its CRD"
	if d.CRDs.Of(need.APIVersion, need.Kind) != nil {
		how += ", as hookctl manifests --crds does"
	}
	return fmt.Sprintf("%s, or list %s in %s", how, hookName, protocol.Disable)
}
