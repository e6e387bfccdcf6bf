package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/live"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// A Check has passed if it has no Remedy.
type Check struct{ Text, Remedy string }

// A Doctor asks cluster what exists, and account, the same cluster as the operator's user, what is allowed.
type Doctor struct {
	Cluster, Account *live.Cluster
	// CRDs is what hookctl manifests --crds installs.
	CRDs string
}

// Examine checks one hook. An error means that the cluster could not be asked.
func (d Doctor) Examine(ctx context.Context, description hook.Description) (checks []Check, err error) {
	seen := map[string]bool{}
	add := func(text, remedy string) {
		if !seen[text] {
			checks, seen[text] = append(checks, Check{text, remedy}), true
		}
	}
	for _, need := range Needs([]hook.Description{description}) {
		name := need.APIVersion + " " + need.Kind
		kind, err := d.Cluster.Kind(need.APIVersion, need.Kind)
		if errors.Is(err, live.ErrNotServed) {
			add(name+" is not served, which would block every hook", d.kindRemedy(need, description.Name))
			kind = need.assumedKind()
		} else if err != nil {
			return nil, err
		} else if add(name+" is served", ""); need.Subresource == "status" && !kind.HasStatus() {
			add(name+" has no status subresource", "add subresources: {status: {}} to its CRD")
		}
		if need.Namespace != "" {
			namespaces, _ := memcluster.BuiltIn("v1", "Namespace")
			found, err := d.Cluster.Get(ctx, namespaces, "", need.Namespace)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, err
			} else if found == nil && err == nil {
				add("the namespace "+need.Namespace+" does not exist", "kubectl create namespace "+need.Namespace)
			}
		}
		var denied []string
		for _, verb := range need.Verbs {
			allowed, err := d.Account.May(ctx, verb, kind, need.Subresource, need.Namespace, need.Name)
			if err != nil {
				return nil, err
			} else if !allowed {
				denied = append(denied, verb)
			}
		}
		if objects := need.describe(kind); len(denied) == 0 {
			add("may "+strings.Join(need.Verbs, ", ")+" "+objects, "")
		} else {
			add("may not "+strings.Join(denied, ", ")+" "+objects, need.grantRemedy(kind))
		}
	}
	for _, watch := range description.Watches {
		labelChecks, err := d.examineCRDLabels(ctx, watch)
		if err != nil {
			return nil, err
		}
		checks = append(checks, labelChecks...)
	}
	return checks, nil
}

// examineCRDLabels has nothing to say about a CRD that is missing or may not be read.
func (d Doctor) examineCRDLabels(ctx context.Context, watch hook.Watched) (checks []Check, _ error) {
	if len(watch.CRDLabels) == 0 {
		return nil, nil
	}
	kind, err := d.Cluster.Kind(watch.APIVersion, watch.Kind)
	if errors.Is(err, live.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	crds, _ := memcluster.BuiltIn("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	name := kind.Resource().GroupResource().String()
	crd, err := d.Cluster.Get(ctx, crds, "", name)
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if crd == nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(watch.CRDLabels)) {
		want := watch.CRDLabels[key]
		command := "change the hook's settings, or kubectl label crd " + name + " " + key
		switch _, present := crd.GetLabels()[key]; {
		case present && want == "":
			checks = append(checks, Check{"the CRD has the label " + key + ", which contradicts the hook's settings", command + "-"})
		case !present && want != "":
			checks = append(checks, Check{"the CRD lacks the label " + key + ", which the hook's settings need", command + "=" + want})
		case present:
			checks = append(checks, Check{Text: "the CRD has the label " + key})
		}
	}
	return checks, nil
}

func (n Need) grantRemedy(served memcluster.Kind) string {
	remedy := "apply hookctl manifests with this hook and the same settings, or grant this in " + n.roleKind()
	if n.assumedKind().Name != served.Name {
		return fmt.Sprintf("give the hook's Watch or Permission the Resource %q, and then %s", served.Name, remedy)
	}
	return remedy
}

func (d Doctor) kindRemedy(need Need, hookName string) string {
	if err := memcluster.CheckNotRemoved(need.APIVersion, need.Kind); err != nil {
		return err.Error()
	}
	how := "install its CRD"
	if defines(d.CRDs, need.Kind) {
		how += ", as hookctl manifests --crds does"
	}
	return fmt.Sprintf("%s, or list %s in HOOKSET_DISABLE", how, hookName)
}

func (n Need) describe(kind memcluster.Kind) string {
	text := strings.TrimSpace(path.Join(kind.Resource().GroupResource().String(), n.Subresource) + " " + n.Name)
	if n.Namespace != "" {
		text += " in " + n.Namespace
	}
	return text
}

func (n Need) roleKind() string {
	if n.Namespace == "" {
		return "a ClusterRole"
	}
	return "a Role"
}
