package memory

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
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A selection is the objects that a kubernetes binding watches.
type selection struct {
	kind              kube.Kind
	namespaces, names []string // none means all
	labels            labels.Selector
	fields            fields.Selector
}

func newSelection(ctx context.Context, monitor *kubeevents.MonitorConfig, server *server) (s selection, err error) {
	if s.kind, err = server.state.Kinds.Resolve(monitor.ApiVersion, monitor.Kind); err != nil {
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
		s.namespaces, err = labelledNamespaces(ctx, scope.LabelSelector, server)
	case scope.NameSelector != nil:
		s.namespaces = scope.NameSelector.MatchNames
	}
	return s, err
}

// noNamespace keeps a selector that matches nothing from meaning all namespaces.
const noNamespace = "/"

func labelledNamespaces(ctx context.Context, selector *metav1.LabelSelector, server *server) ([]string, error) {
	wanted, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, err
	}
	kind, _ := kube.BuiltIn("v1", "Namespace")
	if err := server.fetch(ctx, kind, "", metav1.ListOptions{LabelSelector: wanted.String()}); err != nil {
		return nil, err
	}
	namespaces := []string{noNamespace}
	for _, o := range server.state.Objects.Where(func(key kube.Key) bool { return key.GroupKind == kube.NamespaceKind }) {
		if wanted.Matches(labels.Set(o.GetLabels())) {
			namespaces = append(namespaces, o.GetName())
		}
	}
	return namespaces, nil
}

// fetch makes the lists that the operator would make, so it needs no wider permissions.
func (s selection) fetch(ctx context.Context, server *server) error {
	for _, namespace := range program.OrAll(s.namespaces) {
		if namespace == noNamespace {
			continue
		}
		for _, name := range program.OrAll(s.names) {
			options := metav1.ListOptions{LabelSelector: s.labels.String(), FieldSelector: s.fields.String()}
			if name != "" {
				byName := fields.OneTermEqualSelector("metadata.name", name).String()
				options.FieldSelector = strings.TrimPrefix(options.FieldSelector+","+byName, ",")
			}
			if err := server.fetch(ctx, s.kind, namespace, options); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s selection) selects(key kube.Key, o kube.Object) bool {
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

func selectableText(o kube.Object, field selectable.Field) string {
	return field.Text(func(keys []string) (string, bool) {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, keys...)
		return fmt.Sprint(value), value != nil
	})
}
