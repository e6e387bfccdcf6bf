package apiserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// writers is how many objects of a state are stored at once.
const writers = 8

// restraints could refuse or change the other objects of a state, which are meant to exist already.
var restraints = []string{"LimitRange", "ResourceQuota", "ValidatingAdmissionPolicyBinding"}

// Load stores the objects that exist from the start.
func (c *Cluster) Load(ctx context.Context, objects []kube.Object) (err error) {
	if err := c.add(ctx, objects, writers); err != nil {
		return err
	}
	if _, err := c.aggregateRoles(ctx); err != nil {
		return err
	}
	// Reconcile leaves these objects alone. They stay as given, even if they were being deleted.
	if c.revision, err = c.store.revision(ctx); err != nil {
		return err
	}
	return c.Sync(ctx)
}

// Add creates objects one by one, so that hooks see them in order. The next Sync shows them as they were given,
// or as the server has them if they pass through webhooks. It passes over one that a webhook denies.
func (c *Cluster) Add(ctx context.Context, objects []kube.Object) error {
	for _, o := range objects {
		if !c.passesWebhooks(o) {
			c.shown.Put(kube.KeyOf(o), o)
		}
	}
	return c.add(ctx, objects, 1)
}

func (c *Cluster) add(ctx context.Context, objects []kube.Object, atOnce int) error {
	var crds, namespaces, nodes, others, last []kube.Object
	var kinds []kube.Kind
	for _, o := range objects {
		kind, err := c.shown.Kinds.Of(o)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(kinds, func(other kube.Kind) bool { return other.Resource() == kind.Resource() }) {
			kinds = append(kinds, kind)
		}
		switch key := kube.KeyOf(o); {
		case c.isLeftOut(o):
		case key.GroupKind == definition:
			crds = append(crds, withoutConversion(o))
		case key.GroupKind == kube.NamespaceKind:
			namespaces = append(namespaces, o)
		case key.GroupKind.String() == "Node" && atOnce > 1:
			nodes = append(nodes, o) // or chance would decide whether a Pod is older than its Node
		case slices.Contains(restraints, key.Kind):
			last = append(last, o)
		default:
			others = append(others, o)
		}
	}
	stored, err := c.putAll(ctx, crds, atOnce)
	if err != nil {
		return err
	}
	var defined []kube.Kind
	for _, crd := range stored {
		defined = append(defined, kube.KindsOfCRD(crd)...)
	}
	if err := c.awaitKinds(ctx, defined); err != nil {
		return err
	}
	if err := c.Define(ctx, kinds...); err != nil {
		return err
	}
	missing, err := c.missingNamespaces(ctx, objects)
	if err != nil {
		return err
	}
	for _, batch := range [][]kube.Object{namespaces, missing, nodes, others, last} {
		if _, err := c.putAll(ctx, batch, atOnce); err != nil {
			return err
		}
	}
	return c.awaitPolicies(ctx, objects)
}

// isLeftOut finds what the API server keeps up itself, and what would make it call another server.
func (m *mirror) isLeftOut(o kube.Object) bool {
	key := kube.KeyOf(o)
	return (m.webhooks != nil && isWebhookConfiguration(key)) || key.GroupKind == apiService || key.Group == "flowcontrol.apiserver.k8s.io" ||
		key.String() == "Service default/kubernetes" || strings.HasPrefix(key.String(), "Lease kube-system/apiserver-")
}

// withoutConversion drops a CRD's conversion webhook, whose server is not here.
func withoutConversion(crd kube.Object) kube.Object {
	crd = crd.DeepCopy()
	unstructured.RemoveNestedField(crd.Object, "spec", "conversion")
	return crd
}

func (c *Cluster) missingNamespaces(ctx context.Context, objects []kube.Object) (missing []kube.Object, _ error) {
	existing, err := c.typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	known := map[string]bool{"": true}
	for _, item := range existing.Items {
		known[item.Name] = true
	}
	for _, o := range objects {
		if kube.KeyOf(o).GroupKind == kube.NamespaceKind {
			known[o.GetName()] = true
		}
	}
	for _, o := range objects {
		if !known[o.GetNamespace()] {
			known[o.GetNamespace()] = true
			missing = append(missing, kube.NewObject("v1", "Namespace", o.GetNamespace()))
		}
	}
	return missing, nil
}

// putAll returns the objects that no webhook has denied.
func (c *Cluster) putAll(ctx context.Context, objects []kube.Object, atOnce int) ([]kube.Object, error) {
	stored := make([]kube.Object, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, o := range objects {
		write := c.write
		if c.passesWebhooks(o) {
			write = c.request
			c.noteVersion(o)
		} else {
			c.expect(o)
		}
		group.Go(func() error {
			switch err := write(ctx, o); {
			case err == nil:
				stored[i] = o
			case !IsDenial(err):
				return fmt.Errorf("the API server refuses %s: %w", kube.KeyOf(o), err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(stored, func(o kube.Object) bool { return o == nil }), err
}

func (c *Cluster) passesWebhooks(o kube.Object) bool {
	if c.webhooks == nil {
		return false
	}
	k := c.Kinds.Assume(o.GetAPIVersion(), o.GetKind()) // its CRD may be still to come
	return c.webhooks.converts(k) || c.webhooks.Admits(k)
}
