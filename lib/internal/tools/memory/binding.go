package memory

import (
	"context"
	"fmt"
	"maps"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	"github.com/flant/shell-operator/pkg/hook/controller"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"

	"github.com/hookset/hookset/lib/internal/jq"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

type item = eventtypes.ObjectAndFilterResult

// jsonText is a filter's result. The operator's code would parse a string, and round large integers.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) { return []byte(t), nil }

// A binding does the job of the operator's informers for one kubernetes binding, without waiting.
type binding struct {
	hooktypes.OnKubernetesEventConfig
	selection
	// runFilter is nil without a jqFilter.
	runFilter func(context.Context, kube.Object) ([]byte, error)

	server *server
	items  map[kube.Key]item
}

func (e *Engine) startBinding(ctx context.Context, config hooktypes.OnKubernetesEventConfig) (*binding, error) {
	selected, err := newSelection(ctx, config.Monitor, e.server)
	if err != nil {
		return nil, err
	}
	if err := selected.fetch(ctx, e.server); err != nil {
		return nil, err
	}
	b := &binding{OnKubernetesEventConfig: config, selection: selected, server: e.server, items: map[kube.Key]item{}}
	if config.Monitor.JqFilter != "" {
		filter := jq.Compile(config.Monitor.JqFilter)
		b.runFilter = func(ctx context.Context, o kube.Object) ([]byte, error) {
			return e.applyFilter(ctx, filter, o)
		}
	}
	var existing []kube.Change
	for _, o := range e.server.state.Objects.Sorted() {
		existing = append(existing, kube.Change{Key: kube.KeyOf(o), After: o})
	}
	_, err = b.observe(ctx, existing)
	return b, err
}

// followNamespaces keeps up with a namespace's labels. As in the stock operator, the objects that a namespace
// has already when it begins or ceases to match bring no event.
func (b *binding) followNamespaces(ctx context.Context, changes []kube.Change) error {
	scope := b.Monitor.NamespaceSelector
	isNamespace := func(change kube.Change) bool { return change.Key.Kind == "Namespace" }
	if scope == nil || scope.LabelSelector == nil || !slices.ContainsFunc(changes, isNamespace) {
		return nil
	}
	earlier := b.namespaces
	matching, err := labelledNamespaces(ctx, scope.LabelSelector, b.server)
	if err != nil {
		return err
	}
	// A deleted namespace goes only after its objects, whose events are still to come.
	for _, change := range changes {
		if isNamespace(change) && change.After == nil && slices.Contains(earlier, change.Key.Name) {
			matching = append(matching, change.Key.Name)
		}
	}
	b.namespaces = matching
	if err := b.fetch(ctx, b.server); err != nil {
		return err
	}
	changed := map[kube.Key]bool{}
	for _, change := range changes {
		changed[change.Key] = true
	}
	var silent []kube.Change
	for _, o := range b.server.state.Objects.Sorted() {
		key := kube.KeyOf(o)
		if !changed[key] && slices.Contains(earlier, key.Namespace) != slices.Contains(matching, key.Namespace) {
			silent = append(silent, kube.Change{Key: key, After: o})
		}
	}
	_, err = b.observe(ctx, silent)
	return err
}

// observe updates the snapshot, and returns for each change the contexts that it brings.
func (b *binding) observe(ctx context.Context, changes []kube.Change) ([][]bindingcontext.BindingContext, error) {
	changes, err := b.server.asWatched(changes, b.kind)
	if err != nil {
		return nil, err
	}
	items, err := host.MapOrFail(changes, func(change kube.Change) (*item, error) { return b.itemAfter(ctx, change) })
	if err != nil {
		return nil, err
	}
	contexts := make([][]bindingcontext.BindingContext, len(changes))
	for i, next := range items {
		event, subject := b.store(changes[i].Key, next)
		if slices.Contains(b.Monitor.EventTypes, event) {
			contexts[i] = b.contexts(eventtypes.KubeEvent{
				Type: eventtypes.TypeEvent, WatchEvents: []eventtypes.WatchEventType{event}, Objects: []item{subject},
			})
		}
	}
	return contexts, nil
}

// store returns no event for a change that the filter does not show.
func (b *binding) store(key kube.Key, next *item) (event eventtypes.WatchEventType, subject item) {
	previous, known := b.items[key]
	if next == nil {
		if !known {
			return "", item{}
		}
		delete(b.items, key)
		return eventtypes.WatchEventDeleted, previous
	}
	b.items[key] = *next
	switch {
	case !known:
		event = eventtypes.WatchEventAdded
	case b.runFilter == nil || previous.FilterResult != next.FilterResult:
		event = eventtypes.WatchEventModified
	}
	return event, *next
}

// itemAfter returns nil if the binding does not select the object after the change.
func (b *binding) itemAfter(ctx context.Context, change kube.Change) (*item, error) {
	if !b.selects(change.Key, change.After) {
		return nil, nil
	}
	result := &item{Object: change.After}
	if b.runFilter != nil {
		filtered, err := b.runFilter(ctx, change.After)
		if err != nil {
			return nil, fmt.Errorf("its jqFilter fails on %s: %w", change.Key, err)
		}
		result.FilterResult = jsonText(filtered)
	}
	if !b.Monitor.KeepFullObjectsInMemory && b.Monitor.Mode != eventtypes.ModeV0 { // whose contexts take the name from the object
		result.RemoveFullObject()
	}
	return result, nil
}

func (b *binding) contexts(event eventtypes.KubeEvent) []bindingcontext.BindingContext {
	return controller.ConvertKubeEventToBindingContext(event, &controller.KubernetesBindingToMonitorLink{BindingConfig: b.OnKubernetesEventConfig})
}

func (b *binding) snapshot() []item {
	items := make([]item, 0, len(b.items))
	for _, key := range slices.SortedFunc(maps.Keys(b.items), kube.Key.Compare) {
		items = append(items, b.items[key])
	}
	return items
}
