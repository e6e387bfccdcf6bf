package realcluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// writers is how many objects of a state are stored at once.
const writers = 8

// restraints could refuse or change the other objects of a state, which are meant to exist already.
var restraints = []string{"LimitRange", "ResourceQuota", "ValidatingAdmissionPolicyBinding"}

// Load stores the objects that exist from the start. custom are their kinds, for those that lack a CRD.
func (c *Cluster) Load(ctx context.Context, objects []memcluster.Object, custom []memcluster.Kind) error {
	if err := c.add(ctx, objects, custom, writers); err != nil {
		return err
	}
	if err := c.skipWrites(ctx); err != nil {
		return err
	}
	return c.Sync(ctx)
}

// Add creates objects one by one, so that hooks see them in order. The next Sync shows them as they were given.
func (c *Cluster) Add(ctx context.Context, objects []memcluster.Object, custom []memcluster.Kind) error {
	for _, o := range objects {
		c.shown.Record(memcluster.Change{Key: memcluster.KeyOf(o), After: o})
	}
	return c.add(ctx, objects, custom, 1)
}

func (c *Cluster) add(ctx context.Context, objects []memcluster.Object, custom []memcluster.Kind, atOnce int) error {
	var crds, namespaces, others, last []memcluster.Object
	var defined []memcluster.Kind
	for _, o := range objects {
		switch key := memcluster.KeyOf(o); {
		case isLeftOut(o):
		case key.GroupKind == definition:
			crds = append(crds, withoutConversion(o))
			defined = append(defined, memcluster.KindsOfCRD(o)...)
		case key.GroupKind == namespace:
			namespaces = append(namespaces, o)
		case slices.Contains(restraints, key.Kind):
			last = append(last, o)
		default:
			others = append(others, o)
		}
	}
	if err := c.putAll(ctx, crds, atOnce); err != nil {
		return err
	}
	if err := c.awaitKinds(ctx, defined); err != nil {
		return err
	}
	if err := c.Define(ctx, custom...); err != nil {
		return err
	}
	missing, err := c.missingNamespaces(ctx, objects)
	if err != nil {
		return err
	}
	for _, batch := range [][]memcluster.Object{namespaces, missing, others, last} {
		if err := c.putAll(ctx, batch, atOnce); err != nil {
			return err
		}
	}
	return c.awaitPolicies(ctx, objects)
}

// isLeftOut finds what the API server keeps up itself, and what would make it call another server.
func isLeftOut(o memcluster.Object) bool {
	key := memcluster.KeyOf(o)
	return key.GroupKind == apiService || key.Group == "flowcontrol.apiserver.k8s.io" ||
		key.String() == "Service default/kubernetes" || strings.HasPrefix(key.String(), "Lease kube-system/apiserver-")
}

// withoutConversion drops a CRD's conversion webhook, whose server is not here.
func withoutConversion(crd memcluster.Object) memcluster.Object {
	crd = crd.DeepCopy()
	unstructured.RemoveNestedField(crd.Object, "spec", "conversion")
	return crd
}

func (c *Cluster) missingNamespaces(ctx context.Context, objects []memcluster.Object) (missing []memcluster.Object, _ error) {
	existing, err := c.typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	known := map[string]bool{"": true}
	for _, item := range existing.Items {
		known[item.Name] = true
	}
	for _, o := range objects {
		if memcluster.KeyOf(o).GroupKind == namespace {
			known[o.GetName()] = true
		}
	}
	for _, o := range objects {
		if !known[o.GetNamespace()] {
			known[o.GetNamespace()] = true
			made := &unstructured.Unstructured{}
			made.SetGroupVersionKind(namespace.WithVersion("v1"))
			made.SetName(o.GetNamespace())
			missing = append(missing, made)
		}
	}
	return missing, nil
}

func (c *Cluster) putAll(ctx context.Context, objects []memcluster.Object, atOnce int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, o := range objects {
		c.expect(o)
		group.Go(func() error {
			if err := c.write(ctx, o); err != nil {
				return fmt.Errorf("the API server refuses %s: %w", memcluster.KeyOf(o), err)
			}
			return nil
		})
	}
	return group.Wait()
}
