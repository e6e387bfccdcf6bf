package realcluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/live"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/parallel"
)

// A mirror carries the server's changes over to the objects as the user gave them. What the server has
// filled in, and its own objects, stay out of sight until someone changes them.
type mirror struct {
	shown *memcluster.Cluster
	// stored is what the server had at the last Sync. It is nil before the first.
	stored map[memcluster.Key]memcluster.Object
	// expected holds the keys whose next state is hookctl's own doing.
	expected map[memcluster.Key]bool
	// versions are those in which the user has given each kind.
	versions map[schema.GroupKind]string
	// otherVersions holds the objects that were first given in another one.
	otherVersions map[memcluster.Key]string
	// webhooks is nil while the API server calls none.
	webhooks *Webhooks
}

func newMirror(shown *memcluster.Cluster) mirror {
	return mirror{shown: shown, expected: map[memcluster.Key]bool{}, versions: map[schema.GroupKind]string{}, otherVersions: map[memcluster.Key]string{}}
}

func (m *mirror) expect(o memcluster.Object) {
	m.expected[memcluster.KeyOf(o)] = true
	m.noteVersion(o)
}

func (m *mirror) noteVersion(o memcluster.Object) {
	key, version := memcluster.KeyOf(o), o.GroupVersionKind().Version
	if m.versions[key.GroupKind] == "" {
		m.versions[key.GroupKind] = version
	}
	if m.versions[key.GroupKind] != version && m.stored[key] == nil {
		m.otherVersions[key] = version
	}
}

// unlisted are kinds in which the server only keeps its own books.
var unlisted = []schema.GroupKind{apiService, {Group: "networking.k8s.io", Kind: "IPAddress"}}

// oneVersionOfEach also takes only one of the two groups that serve the same Events.
func (c *Cluster) oneVersionOfEach() (kinds []kind) {
	coreEvent, newEvent := schema.GroupKind{Kind: "Event"}, schema.GroupKind{Group: "events.k8s.io", Kind: "Event"}
	taken := map[schema.GroupKind]bool{}
	if c.versions[newEvent] != "" && c.versions[coreEvent] == "" {
		taken[coreEvent] = true
	} else {
		taken[newEvent] = true
	}
	for _, k := range c.served {
		if version := c.versions[k.GroupKind()]; version == k.Version && !taken[k.GroupKind()] {
			taken[k.GroupKind()] = true
			kinds = append(kinds, k)
		}
	}
	for _, k := range c.served {
		if !taken[k.GroupKind()] && !slices.Contains(unlisted, k.GroupKind()) {
			taken[k.GroupKind()] = true
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// Sync reads every object, whoever has written it, and brings the shown cluster up to date.
func (c *Cluster) Sync(ctx context.Context) error {
	if err := c.discover(ctx); err != nil {
		return err
	}
	lists, err := parallel.MapOrFail(c.oneVersionOfEach(), func(k kind) ([]memcluster.Object, error) {
		if c.webhooks.converts(k.Kind) {
			return c.listConverted(ctx, k), nil
		}
		return c.list(ctx, k)
	})
	if err != nil {
		return err
	}
	now := map[memcluster.Key]memcluster.Object{}
	for _, o := range slices.Concat(lists...) {
		now[memcluster.KeyOf(o)] = o
	}
	if c.stored != nil {
		keys := maps.Clone(now)
		maps.Copy(keys, c.stored)
		for key := range keys {
			c.carryOver(key, c.stored[key], now[key])
		}
	}
	c.stored = now
	clear(c.expected)
	return nil
}

func (c *Cluster) list(ctx context.Context, k kind) (objects []memcluster.Object, _ error) {
	err := live.EachObject(ctx, c.dynamic.Resource(k.Resource()), metav1.ListOptions{}, func(o memcluster.Object) {
		if earlier := c.stored[memcluster.KeyOf(o)]; earlier != nil && earlier.GetResourceVersion() == o.GetResourceVersion() {
			o = earlier
		}
		objects = append(objects, o)
	})
	if apierrors.IsNotFound(err) {
		return nil, nil // its CRD has just been deleted
	}
	return objects, err
}

// listConverted reads each object in the version in which it was given. Objects that cannot be converted
// stay as they were last seen, since the webhook's own run reports its failure.
func (c *Cluster) listConverted(ctx context.Context, k kind) []memcluster.Object {
	objects, err := c.list(ctx, k)
	for i, o := range objects {
		if version := c.otherVersions[memcluster.KeyOf(o)]; err == nil && version != "" && version != o.GroupVersionKind().Version {
			k.Version = version
			objects[i], err = c.dynamic.Resource(k.Resource()).Namespace(o.GetNamespace()).Get(ctx, o.GetName(), metav1.GetOptions{})
		}
	}
	if err == nil {
		return objects
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(c.stored)), func(o memcluster.Object) bool { return memcluster.KeyOf(o).GroupKind != k.GroupKind() })
}

func (m *mirror) carryOver(key memcluster.Key, before, after memcluster.Object) {
	shown := m.shown.Get(key)
	if before == after || m.expected[key] {
		return
	}
	if (shown == nil && isServersOwn(after)) || (shown != nil && m.isLeftOut(shown)) {
		return
	}
	change := memcluster.Change{Key: key, Before: shown}
	if shown == nil && before != nil {
		change.Before = withoutBookkeeping(before)
	}
	switch {
	case after == nil:
	case change.Before == nil || before == nil:
		change.After = withoutBookkeeping(after)
	default:
		fields := rebase(change.Before.Object, withoutBookkeeping(before).Object, withoutBookkeeping(after).Object)
		change.After = &unstructured.Unstructured{Object: fields.(map[string]any)}
	}
	m.shown.Record(change)
}

const serverManager = "kube-apiserver"

func isServerManager(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == serverManager || strings.HasPrefix(entry.Manager, "api-priority-and-fairness-")
}

func isServersOwn(o memcluster.Object) bool {
	if o == nil {
		return false
	}
	managers := o.GetManagedFields()
	return len(managers) > 0 && !slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool { return !isServerManager(entry) })
}

// withoutBookkeeping leaves out what differs from one run to the next, as the cluster in memory does.
func withoutBookkeeping(o memcluster.Object) memcluster.Object {
	metadata, _ := o.Object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionGracePeriodSeconds", "managedFields"} {
		delete(metadata, field)
	}
	fields := maps.Clone(o.Object)
	fields["metadata"] = metadata
	return &unstructured.Unstructured{Object: fields}
}
