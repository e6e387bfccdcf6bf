package watch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flant/shell-operator/pkg/metrics"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// An Item is what a binding shows of one version of an object. It never changes.
type Item struct {
	types.NamespacedName
	UID     types.UID
	Version string

	view *view
	// object is set if the binding keeps whole objects, if result is a digest, and for a Secret.
	object *object
	// result is the filter's, and empty if there is no filter.
	result   string
	isDigest bool
}

// maxKeptResult bounds what is held twice, in an object and in a filter's result. A larger result is computed anew for each run.
const maxKeptResult = 16 << 10

// itemOf takes the object as a store keeps it, and its text, which the caller may have at hand.
func (v *view) itemOf(o *object, text string) (_ *Item, err error) {
	defer v.monitor.observe(metrics.KubeJqFilterDurationSeconds, time.Now())
	item := &Item{NamespacedName: o.key(), UID: o.UID, Version: o.ResourceVersion, view: v}
	if v.monitor.config.JqFilter != "" {
		if item.result, err = v.monitor.filter.Select(text); err != nil {
			return nil, fmt.Errorf("jqFilter: %w", err)
		}
	}
	if len(item.result) > maxKeptResult {
		digest := sha256.Sum256([]byte(item.result))
		item.result = string(digest[:])
		item.isDigest = true
	}
	if item.isDigest || v.monitor.config.KeepFullObjectsInMemory || v.store.kind == "Secret" {
		item.object = o
	}
	return item, nil
}

// JSON returns an empty text for a part that the binding does not ask for.
func (i *Item) JSON() (filterResult, object string, err error) {
	if i.view.monitor.config.KeepFullObjectsInMemory {
		object = i.object.text()
	}
	filterResult = i.result
	if i.isDigest {
		filterResult, err = i.view.monitor.filter.Select(i.object.text())
	}
	return filterResult, object, err
}

// Whole returns a Secret, and "" or the object for another kind.
func (i *Item) Whole() string {
	if i.object == nil {
		return ""
	}
	return i.object.text()
}

// Filter applies the binding's filter to another object.
func (i *Item) Filter(object string) (string, error) { return i.view.monitor.filter.Select(object) }

// APIVersion is the binding's.
func (i *Item) APIVersion() string { return i.view.store.resource.GroupVersion().String() }

// Kind is as the server spells it.
func (i *Item) Kind() string { return i.view.store.kind }

// Resource is the same for all versions of a kind.
func (i *Item) Resource() schema.GroupResource { return i.view.store.resource.GroupResource() }

// HasGroup reports whether the binding has one, so that its hook decides from snapshots and not from events.
func (i *Item) HasGroup() bool { return i.view.monitor.hasGroup }

// Matches reports whether the other is of the same object, and the change between the two would bring no event.
func (i *Item) Matches(other *Item) bool {
	return other != nil && i.UID == other.UID && i.result == other.result && (i.result != "" || i.Version == other.Version)
}

// CompareVersions orders two Items of one object, the older first.
func CompareVersions(a, b *Item) int { return cmp.Compare(versionOf(a.Version), versionOf(b.Version)) }

// Newest is the object's Item in a snapshot that is taken now, or nil.
func (i *Item) Newest() *Item {
	i.view.store.mutex.Lock()
	defer i.view.store.mutex.Unlock()
	return i.view.newest(i.NamespacedName)
}

// Reread is the Item of what the server has now, or nil.
func (i *Item) Reread(ctx context.Context, server rest.Interface) (*Item, error) {
	current, _, err := i.view.store.read(ctx, server, i.Namespace, i.Name)
	if current == nil {
		return nil, err
	}
	return i.view.itemOf(current, current.text())
}

func compareNames(a, b types.NamespacedName) int {
	if a.Namespace == b.Namespace {
		return strings.Compare(a.Name, b.Name)
	}
	return strings.Compare(a.Namespace, b.Namespace)
}

// compare is the stock operator's order. Without whole objects, it compares texts in which a slash ends the namespace.
func (m *monitor) compare(a, b types.NamespacedName) int {
	if a.Namespace != b.Namespace && !m.config.KeepFullObjectsInMemory {
		return strings.Compare(a.Namespace+"/", b.Namespace+"/")
	}
	return compareNames(a, b)
}

func (m *monitor) sort(items []*Item) {
	slices.SortFunc(items, func(a, b *Item) int { return m.compare(a.NamespacedName, b.NamespacedName) })
}
