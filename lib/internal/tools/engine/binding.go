package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	"github.com/flant/shell-operator/pkg/hook/controller"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/internal/core/selectable"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

type item = eventtypes.ObjectAndFilterResult

// A binding does the job of the operator's informers for one kubernetes binding, without waiting.
type binding struct {
	hooktypes.OnKubernetesEventConfig
	kind memcluster.Kind
	jq   jqFilter

	namespaces, names []string // none means all
	labels            labels.Selector
	fields            fields.Selector

	items map[memcluster.Key]item
}

func startBinding(ctx context.Context, config hooktypes.OnKubernetesEventConfig, cluster *memcluster.Cluster) (b *binding, err error) {
	b = &binding{OnKubernetesEventConfig: config, jq: newJQFilter(config.Monitor.JqFilter), labels: labels.Everything(), items: map[memcluster.Key]item{}}
	monitor := config.Monitor
	if b.kind, err = cluster.Kind(monitor.ApiVersion, monitor.Kind); err != nil {
		return nil, err
	}
	if monitor.NameSelector != nil {
		b.names = monitor.NameSelector.MatchNames
	}
	if monitor.LabelSelector != nil {
		if b.labels, err = metav1.LabelSelectorAsSelector(monitor.LabelSelector); err != nil {
			return nil, err
		}
	}
	fieldSelector, err := kubeevents.FormatFieldSelector(monitor.FieldSelector)
	if err == nil {
		b.fields, err = fields.ParseSelector(fieldSelector)
	}
	if err != nil {
		return nil, err
	}
	if err := b.selectNamespaces(ctx, cluster); err != nil {
		return nil, err
	}
	if err := b.fetch(ctx, cluster); err != nil {
		return nil, err
	}
	var existing []memcluster.Change
	for _, o := range cluster.Objects() {
		existing = append(existing, memcluster.Change{Key: memcluster.KeyOf(o), After: o})
	}
	_, err = b.observe(existing)
	return b, err
}

// noNamespace keeps a selector that matches nothing from meaning all namespaces.
const noNamespace = "/"

func (b *binding) selectNamespaces(ctx context.Context, cluster *memcluster.Cluster) error {
	selector := b.Monitor.NamespaceSelector
	if selector == nil || selector.LabelSelector == nil {
		if selector != nil && selector.NameSelector != nil {
			b.namespaces = selector.NameSelector.MatchNames
		}
		return nil
	}
	wanted, err := metav1.LabelSelectorAsSelector(selector.LabelSelector)
	if err != nil {
		return err
	}
	kind, _ := memcluster.BuiltIn("v1", "Namespace")
	if err := cluster.Fetch(ctx, kind, "", metav1.ListOptions{LabelSelector: wanted.String()}); err != nil {
		return err
	}
	b.namespaces = []string{noNamespace}
	for _, o := range cluster.Objects() {
		if o.GetKind() == kind.Kind && wanted.Matches(labels.Set(o.GetLabels())) {
			b.namespaces = append(b.namespaces, o.GetName())
		}
	}
	return nil
}

// fetch makes the lists that the operator would make, so it needs no wider permissions.
func (b *binding) fetch(ctx context.Context, cluster *memcluster.Cluster) error {
	orAll := func(list []string) []string {
		if len(list) == 0 {
			return []string{""}
		}
		return list
	}
	for _, namespace := range orAll(b.namespaces) {
		if namespace == noNamespace {
			continue
		}
		for _, name := range orAll(b.names) {
			options := metav1.ListOptions{LabelSelector: b.labels.String(), FieldSelector: b.fields.String()}
			if name != "" {
				options.FieldSelector = strings.TrimPrefix(options.FieldSelector+","+fields.OneTermEqualSelector("metadata.name", name).String(), ",")
			}
			if err := cluster.Fetch(ctx, b.kind, namespace, options); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *binding) selects(key memcluster.Key, o memcluster.Object) bool {
	within := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	if o == nil || key.Group != b.kind.Group || !strings.EqualFold(key.Kind, b.kind.Kind) {
		return false
	}
	if !within(b.namespaces, key.Namespace) || !within(b.names, key.Name) || !b.labels.Matches(labels.Set(o.GetLabels())) {
		return false
	}
	shown := fields.Set{}
	for _, requirement := range b.fields.Requirements() {
		shown[requirement.Field] = selectableText(o, selectable.Lookup(b.kind.APIVersion(), requirement.Field))
	}
	return b.fields.Matches(shown)
}

func selectableText(o memcluster.Object, field selectable.Field) string {
	for _, keys := range field.Paths {
		if value, _, _ := unstructured.NestedFieldNoCopy(o.Object, keys...); value != nil {
			return fmt.Sprint(value)
		}
	}
	return field.Absent
}

// observe updates the snapshot, and returns for each change the contexts that it brings.
func (b *binding) observe(changes []memcluster.Change) ([][]bindingcontext.BindingContext, error) {
	type filtered struct {
		item *item // nil if the object is not selected
		err  error
	}
	results := mapParallel(changes, func(change memcluster.Change) filtered {
		if !b.selects(change.Key, change.After) {
			return filtered{}
		}
		result, err := b.filter(change.After)
		return filtered{&result, err}
	})
	contexts := make([][]bindingcontext.BindingContext, len(changes))
	for i, result := range results {
		if result.err != nil {
			return nil, fmt.Errorf("its jqFilter fails on %s: %w", changes[i].Key, result.err)
		}
		if event, subject := b.store(changes[i].Key, result.item); slices.Contains(b.Monitor.EventTypes, event) {
			contexts[i] = b.contexts(eventtypes.KubeEvent{
				Type: eventtypes.TypeEvent, WatchEvents: []eventtypes.WatchEventType{event}, Objects: []item{subject},
			})
		}
	}
	return contexts, nil
}

// store returns no event for a change that the filter does not show.
func (b *binding) store(key memcluster.Key, next *item) (event eventtypes.WatchEventType, subject item) {
	previous, known := b.items[key]
	if next == nil {
		if delete(b.items, key); known {
			event = eventtypes.WatchEventDeleted
		}
		return event, previous
	}
	if b.items[key] = *next; !known {
		event = eventtypes.WatchEventAdded
	} else if b.Monitor.JqFilter == "" || previous.FilterResult != next.FilterResult {
		event = eventtypes.WatchEventModified
	}
	return event, *next
}

func (b *binding) filter(o memcluster.Object) (item, error) {
	result := item{Object: o}
	if result.Metadata.JqFilter = b.Monitor.JqFilter; b.Monitor.JqFilter != "" {
		filtered, err := b.jq.apply(o.Object)
		if err != nil {
			return item{}, withoutContent(err, b.kind.Kind == "Secret")
		}
		result.FilterResult = string(filtered)
	}
	if !b.Monitor.KeepFullObjectsInMemory {
		result.RemoveFullObject()
	}
	return result, nil
}

func (b *binding) contexts(event eventtypes.KubeEvent) []bindingcontext.BindingContext {
	return controller.ConvertKubeEventToBindingContext(event, &controller.KubernetesBindingToMonitorLink{BindingConfig: b.OnKubernetesEventConfig})
}

func (b *binding) snapshot() []item {
	items := make([]item, 0, len(b.items))
	for _, key := range slices.SortedFunc(maps.Keys(b.items), memcluster.Key.Compare) {
		items = append(items, b.items[key])
	}
	return items
}
