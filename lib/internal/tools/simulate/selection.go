package simulate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/internal/core/selectable"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// A selection is the objects that a kubernetes binding watches.
type selection struct {
	kind              memcluster.Kind
	namespaces, names []string // none means all
	labels            labels.Selector
	fields            fields.Selector
}

func newSelection(ctx context.Context, monitor *kubeevents.MonitorConfig, cluster *memcluster.Cluster) (s selection, err error) {
	if s.kind, err = cluster.Kind(monitor.ApiVersion, monitor.Kind); err != nil {
		return s, err
	}
	if monitor.NameSelector != nil {
		s.names = monitor.NameSelector.MatchNames
	}
	s.labels = labels.Everything()
	if monitor.LabelSelector != nil {
		if s.labels, err = metav1.LabelSelectorAsSelector(monitor.LabelSelector); err != nil {
			return s, err
		}
	}
	fieldSelector, err := kubeevents.FormatFieldSelector(monitor.FieldSelector)
	if err != nil {
		return s, err
	}
	if s.fields, err = fields.ParseSelector(fieldSelector); err != nil {
		return s, err
	}
	switch scope := monitor.NamespaceSelector; {
	case scope == nil:
	case scope.LabelSelector != nil:
		s.namespaces, err = labelledNamespaces(ctx, scope.LabelSelector, cluster)
	case scope.NameSelector != nil:
		s.namespaces = scope.NameSelector.MatchNames
	}
	return s, err
}

// noNamespace keeps a selector that matches nothing from meaning all namespaces.
const noNamespace = "/"

func labelledNamespaces(ctx context.Context, selector *metav1.LabelSelector, cluster *memcluster.Cluster) ([]string, error) {
	wanted, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, err
	}
	kind, _ := memcluster.BuiltIn("v1", "Namespace")
	if err := cluster.Fetch(ctx, kind, "", metav1.ListOptions{LabelSelector: wanted.String()}); err != nil {
		return nil, err
	}
	namespaces := []string{noNamespace}
	for _, o := range cluster.Objects() {
		if o.GetKind() == kind.Kind && wanted.Matches(labels.Set(o.GetLabels())) {
			namespaces = append(namespaces, o.GetName())
		}
	}
	return namespaces, nil
}

// fetch makes the lists that the operator would make, so it needs no wider permissions.
func (s selection) fetch(ctx context.Context, cluster *memcluster.Cluster) error {
	orAll := func(list []string) []string {
		if len(list) == 0 {
			return []string{""}
		}
		return list
	}
	for _, namespace := range orAll(s.namespaces) {
		if namespace == noNamespace {
			continue
		}
		for _, name := range orAll(s.names) {
			options := metav1.ListOptions{LabelSelector: s.labels.String(), FieldSelector: s.fields.String()}
			if name != "" {
				byName := fields.OneTermEqualSelector("metadata.name", name).String()
				options.FieldSelector = strings.TrimPrefix(options.FieldSelector+","+byName, ",")
			}
			if err := cluster.Fetch(ctx, s.kind, namespace, options); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s selection) selects(key memcluster.Key, o memcluster.Object) bool {
	within := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	if o == nil || key.Group != s.kind.Group || !strings.EqualFold(key.Kind, s.kind.Kind) {
		return false
	}
	if !within(s.namespaces, key.Namespace) || !within(s.names, key.Name) || !s.labels.Matches(labels.Set(o.GetLabels())) {
		return false
	}
	shown := fields.Set{}
	for _, requirement := range s.fields.Requirements() {
		shown[requirement.Field] = selectableText(o, selectable.Lookup(s.kind.APIVersion(), requirement.Field))
	}
	return s.fields.Matches(shown)
}

func selectableText(o memcluster.Object, field selectable.Field) string {
	for _, keys := range field.Paths {
		if value, _, _ := unstructured.NestedFieldNoCopy(o.Object, keys...); value != nil {
			return fmt.Sprint(value)
		}
	}
	return field.Absent
}
