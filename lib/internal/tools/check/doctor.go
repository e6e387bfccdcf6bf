package check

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

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A check has passed if it has no remedy, unless it could not be made.
type check struct {
	text, remedy      string
	isSkipped, isNote bool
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
	Cluster, Account *kube.Live
	// Installation has the Name and the Namespace of the operator's ServiceAccount, if those are known.
	Installation install.Installation
	// Variables and Operator are those that the user has given.
	Variables map[string]install.Variable
	Operator  string

	launch program.Launch
	// crds are what hookctl manifests --crds installs.
	crds kube.CRDs
	// listNodes reads them once for all checks. Report sets it.
	listNodes func() ([]corev1.Node, error)
}

// Load takes the hooks with the settings that really run, and asks allowed once they are described.
// catalogCRDs is the YAML of those that hookctl ships.
func (d *Doctor) Load(ctx context.Context, launch program.Launch, hooks []*program.Hook, allowed func([]*program.Hook) []protocol.Permission, catalogCRDs string, note func(string)) (err error) {
	in := &d.Installation
	if launch, err = install.WithPlaceholders(ctx, launch, hooks); err != nil {
		return err
	}
	if d.launch, err = d.describeAsInstalled(ctx, launch, hooks, note); err != nil {
		return err
	}
	if err := in.Load(ctx, d.launch, hooks, allowed(hooks), note); err != nil {
		return err
	}
	if in.HasWebhooks() && in.Name == "" {
		return errors.New("the objects of webhooks are named after the operator's ServiceAccount; give it with --as NAMESPACE/NAME")
	}
	d.crds, err = in.CRDs(catalogCRDs)
	return err
}

// Report examines each hook. An error means that the cluster could not be asked.
func (d Doctor) Report(ctx context.Context) (report string, problems int, _ error) {
	d.listNodes = sync.OnceValues(func() ([]corev1.Node, error) { return kube.ListAs[corev1.Node](ctx, d.Cluster, "v1", "Node", "", "") })
	var text strings.Builder
	section := func(title string, all checks) {
		text.WriteString("\n" + title + "\n")
		for _, c := range all {
			switch {
			case c.isSkipped:
				text.WriteString("  skip  " + c.text + "\n")
			case c.isNote:
				text.WriteString("  note  " + c.text + "\n")
			case c.remedy == "":
				text.WriteString("  ok    " + c.text + "\n")
			default:
				text.WriteString("  FAIL  " + c.text + "\n        fix: " + c.remedy + "\n")
				problems++
			}
		}
	}
	found, err := d.examineStatus(ctx)
	if err != nil {
		return "", 0, err
	}
	for _, h := range d.Installation.Hooks {
		all, err := d.examine(ctx, h)
		if err != nil {
			return "", 0, err
		}
		section(h.Description.Name, append(all, found[h.Description.Name]...))
	}
	own, err := d.examineOwnRights(ctx)
	if err != nil {
		return "", 0, err
	}
	if len(own) > 0 {
		section(protocol.HooksetOperator, own)
	}
	placement, err := d.examineOperatorPod(ctx)
	if err != nil {
		return "", 0, err
	}
	section("the operator's pod", append(placement, found[""]...))
	leftovers, err := d.examineLeftovers(ctx)
	if len(leftovers) > 0 {
		section("webhook configurations", leftovers)
	}
	return printable(text.String()), problems, err
}

func (d Doctor) examine(ctx context.Context, h *program.Hook) (all checks, _ error) {
	if h.Description.Off != "" {
		all.add("it is off, and needs nothing; to turn it on, "+h.Description.Off, "")
	}
	for _, need := range d.Installation.NeedsOf(h) {
		kind, err := d.examineKind(&all, need, h)
		if err != nil {
			return nil, err
		}
		if err := d.examineNamespace(ctx, &all, need.Namespace); err != nil {
			return nil, err
		}
		if err := d.examineVerbs(ctx, &all, need, kind, h); err != nil {
			return nil, err
		}
	}
	for _, watch := range h.Description.Watches {
		if err := d.examineCRDLabels(ctx, &all, watch); err != nil {
			return nil, err
		}
	}
	if err := d.examineObjects(ctx, &all, h); err != nil {
		return nil, err
	}
	if err := d.examineDaemonSets(ctx, &all, h); err != nil {
		return nil, err
	}
	if err := d.examineDryRun(ctx, &all, h); err != nil {
		return nil, err
	}
	err := d.examineWebhooks(ctx, &all, h)
	return all, err
}

func (d Doctor) examineKind(all *checks, need program.Need, h *program.Hook) (kube.Kind, error) {
	if assumed := need.AssumedKind(); program.IsSigners(assumed) {
		return assumed, nil
	}
	find := d.Cluster.Kinds.Resolve
	// --allow names a custom resource without a version.
	place, lacksVersion := strings.CutSuffix(need.APIVersion, "/")
	if lacksVersion {
		find = d.Cluster.Kinds.ResolveInGroup
	}
	name := place + " " + need.Kind
	kind, err := find(place, need.Kind)
	if errors.Is(err, kube.ErrNotServed) {
		effect := "which would block every hook"
		if d.Installation.HooksetOperator {
			effect = "so this hook cannot start"
		}
		all.add(name+" is not served, "+effect, d.kindRemedy(need, h))
		return need.AssumedKind(), nil
	}
	if err != nil {
		return kind, err
	}
	all.add(name+" is served", "")
	if need.Subresource == "status" && !kind.HasStatus {
		all.add(name+" has no status subresource", "add subresources: {status: {}} to its CRD")
	}
	return kind, nil
}

// examineNamespace has nothing to say about one that may not be read.
func (d Doctor) examineNamespace(ctx context.Context, all *checks, namespace string) error {
	if namespace == "" {
		return nil
	}
	namespaces, _ := kube.BuiltIn("v1", "Namespace")
	found, err := d.Cluster.Get(ctx, namespaces, "", namespace)
	if apierrors.IsForbidden(err) {
		return nil
	}
	if err == nil && found == nil {
		all.add("the namespace "+namespace+" does not exist", "kubectl create namespace "+namespace)
	}
	return err
}

func (d Doctor) examineVerbs(ctx context.Context, all *checks, need program.Need, kind kube.Kind, h *program.Hook) error {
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
		all.add("may not "+strings.Join(denied, ", ")+" "+need.Describe(kind), d.grantRemedy(need, kind, h))
	}
	return nil
}

// examineCRDLabels has nothing to say about a CRD that is missing or may not be read.
func (d Doctor) examineCRDLabels(ctx context.Context, all *checks, watch protocol.Watched) error {
	if len(watch.CRDLabels) == 0 {
		return nil
	}
	kind, err := d.Cluster.Kinds.Resolve(watch.APIVersion, watch.Kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	if err != nil {
		return err
	}
	crds, _ := kube.BuiltIn(kube.CRDVersion, kube.CRDKind)
	name := kind.FullName()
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

func (d Doctor) grantRemedy(n program.Need, served kube.Kind, h *program.Hook) string {
	remedy := "apply hookctl manifests with this hook and the same settings, or grant this in a " + install.RoleKind(n.Namespace)
	isRegistration := strings.HasSuffix(n.Kind, "WebhookConfiguration") && d.Installation.HasWebhooks()
	if !h.Described && !isRegistration {
		allow := strings.Join(n.Verbs, ",") + ":" + path.Join(served.FullName(), n.Subresource)
		if n.Namespace != "" {
			allow += ":" + n.Namespace
		}
		return "apply hookctl manifests with this hook and --allow " + allow + ", or grant this in a " + install.RoleKind(n.Namespace)
	}
	if n.AssumedKind().Name != served.Name {
		return fmt.Sprintf("give the hook's Watch or Permission the Resource %q, and then %s", served.Name, remedy)
	}
	return remedy
}

func (d Doctor) kindRemedy(need program.Need, h *program.Hook) string {
	if err := kube.CheckNotRemoved(need.APIVersion, need.Kind); err != nil {
		return err.Error()
	}
	if !h.Described {
		return "install its CRD, or take " + h.Description.Name + " out of the image"
	}
	how := "install its CRD"
	if d.crds.Of(need.APIVersion, need.Kind) != nil {
		how += ", as hookctl manifests --crds does"
	}
	return fmt.Sprintf("%s, or list %s in %s", how, h.Description.Name, protocol.Disable)
}
