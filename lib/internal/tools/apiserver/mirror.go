package apiserver

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A mirror carries the server's changes over to the objects as the user gave them. What the server has
// filled in, and its own objects, stay out of sight until someone changes them.
type mirror struct {
	shown *kube.State
	// stored is what the server had at the last Sync. It is nil before the first.
	stored kube.Objects
	// expected holds the keys whose next state is hookctl's own doing.
	expected map[kube.Key]bool
	// changed is set if Reconcile has seen a write since the last Sync.
	changed bool
	// versions are those in which the user has given each kind.
	versions map[schema.GroupKind]string
	// otherVersions holds the objects that were first given in another one.
	otherVersions map[kube.Key]string
	// webhooks is nil while the API server calls none.
	webhooks *Webhooks
}

func newMirror(shown *kube.State) mirror {
	return mirror{shown: shown, expected: map[kube.Key]bool{}, versions: map[schema.GroupKind]string{}, otherVersions: map[kube.Key]string{}}
}

func (m *mirror) expect(o kube.Object) {
	m.expected[kube.KeyOf(o)] = true
	m.noteVersion(o)
}

func (m *mirror) noteVersion(o kube.Object) {
	key, version := kube.KeyOf(o), o.GroupVersionKind().Version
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
func (c *Cluster) oneVersionOfEach() (kinds []kube.Kind) {
	coreEvent, newEvent := schema.GroupKind{Kind: "Event"}, schema.GroupKind{Group: "events.k8s.io", Kind: "Event"}
	taken := map[schema.GroupKind]bool{}
	if c.versions[newEvent] != "" && c.versions[coreEvent] == "" {
		taken[coreEvent] = true
	} else {
		taken[newEvent] = true
	}
	for _, k := range c.Kinds.Served() {
		if version := c.versions[k.GroupKind()]; version == k.Version && !taken[k.GroupKind()] {
			taken[k.GroupKind()] = true
			kinds = append(kinds, k)
		}
	}
	for _, k := range c.Kinds.Served() {
		if !taken[k.GroupKind()] && slices.Contains(k.Verbs, "watch") && !slices.Contains(unlisted, k.GroupKind()) {
			taken[k.GroupKind()] = true
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// IsSynced reports whether Sync would have had nothing to do at the last Reconcile.
func (m *mirror) IsSynced() bool { return m.stored != nil && !m.changed && len(m.expected) == 0 }

// Sync reads every object, whoever has written it, and brings the shown cluster up to date.
func (c *Cluster) Sync(ctx context.Context) error {
	if _, err := c.Reconcile(ctx); err != nil || c.IsSynced() {
		return err
	}
	c.changed = false
	if err := c.discover(ctx); err != nil {
		return err
	}
	lists, err := host.MapOrFail(c.oneVersionOfEach(), func(k kube.Kind) ([]kube.Object, error) {
		if c.webhooks.converts(k) {
			return c.listConverted(ctx, k), nil
		}
		return c.list(ctx, k)
	})
	if err != nil {
		return err
	}
	now := kube.Objects{}
	for _, o := range slices.Concat(lists...) {
		now[kube.KeyOf(o)] = o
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

func (c *Cluster) list(ctx context.Context, k kube.Kind) (objects []kube.Object, _ error) {
	err := kube.EachObject(ctx, c.dynamic.Resource(k.Resource()), metav1.ListOptions{}, func(o kube.Object) {
		if earlier := c.stored[kube.KeyOf(o)]; earlier != nil && earlier.GetResourceVersion() == o.GetResourceVersion() {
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
func (c *Cluster) listConverted(ctx context.Context, k kube.Kind) []kube.Object {
	objects, err := c.list(ctx, k)
	for i, o := range objects {
		if version := c.otherVersions[kube.KeyOf(o)]; err == nil && version != "" && version != o.GroupVersionKind().Version {
			k.Version = version
			objects[i], err = c.dynamic.Resource(k.Resource()).Namespace(o.GetNamespace()).Get(ctx, o.GetName(), metav1.GetOptions{})
		}
	}
	if err == nil {
		return objects
	}
	return c.stored.Where(func(key kube.Key) bool { return key.GroupKind == k.GroupKind() })
}

func (m *mirror) carryOver(key kube.Key, before, after kube.Object) {
	shown := m.shown.Objects[key]
	if before == after || m.expected[key] {
		return
	}
	if (shown == nil && isServersOwn(after)) || (shown != nil && m.isLeftOut(shown)) {
		return
	}
	change := kube.Change{Key: key, Before: shown}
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
	m.shown.Adopt(key, change.Before)
	m.shown.Put(key, change.After)
}

const serverManager = "kube-apiserver"

func isServerManager(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == serverManager || strings.HasPrefix(entry.Manager, "api-priority-and-fairness-")
}

func isServersOwn(o kube.Object) bool {
	if o == nil {
		return false
	}
	managers := o.GetManagedFields()
	return len(managers) > 0 && !slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool { return !isServerManager(entry) })
}

// withoutBookkeeping leaves out what differs from one run to the next, as the cluster in memory does.
func withoutBookkeeping(o kube.Object) kube.Object {
	return kube.Without(o, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionGracePeriodSeconds", "managedFields")
}
