package replay

import (
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/internal/core/selectable"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// objectViews hold what a recorded context shows of each object, once for each binding that has it.
type objectViews map[viewKey][]map[string]any

type viewKey struct{ kind, name string }

// of also returns the views without a namespace, which a hand-written context may leave out.
func (v objectViews) of(o kube.Object) (views []map[string]any) {
	for _, view := range v[viewKey{strings.ToLower(o.GetKind()), o.GetName()}] {
		if namespace, _, _ := unstructured.NestedString(view, "metadata", "namespace"); namespace == "" || namespace == o.GetNamespace() {
			views = append(views, view)
		}
	}
	return views
}

// views is empty if the hook has no valid config, since only that gives a binding's kind.
func (res *Result) views() objectViews {
	r := res.replay
	_ = res.configure()
	views := objectViews{}
	for _, b := range r.Hook.Config.OnKubernetesEvents {
		newest := map[string]gjson.Result{}
		for _, item := range r.itemsOf(b.BindingName) {
			view := item.Get("object")
			if !view.IsObject() {
				view = item.Get("filterResult")
			}
			newest[view.Get("metadata.namespace").Str+"/"+view.Get("metadata.name").Str] = view
		}
		for _, item := range newest {
			if view, isObject := item.Value().(map[string]any); isObject {
				satisfySelectors(view, b)
				key := viewKey{strings.ToLower(b.Monitor.Kind), item.Get("metadata.name").Str}
				views[key] = append(views[key], view)
			}
		}
	}
	return views
}

// itemsOf returns every item of a binding in the recorded context, oldest first.
func (r Replay) itemsOf(binding string) (items []gjson.Result) {
	for _, c := range gjson.ParseBytes(r.Recorded.Context).Array() {
		if c.Get("binding").Str == binding {
			items = append(items, c)
			items = append(items, c.Get("objects").Array()...)
		}
		items = append(items, c.Get("snapshots").Map()[binding].Array()...)
	}
	return items
}

// satisfySelectors fills in the labels and fields that an object must have had to be in the snapshot.
func satisfySelectors(view map[string]any, b hooktypes.OnKubernetesEventConfig) {
	fill := func(value string, keys ...string) {
		if present, _, _ := unstructured.NestedFieldNoCopy(view, keys...); present == nil {
			_ = unstructured.SetNestedField(view, value, keys...) // a view of another shape stays as it is
		}
	}
	if selector := b.Monitor.LabelSelector; selector != nil {
		for key, value := range selector.MatchLabels {
			fill(value, "metadata", "labels", key)
		}
		for _, rule := range selector.MatchExpressions {
			if value, demanded := allowedLabel(rule.Key, selector); demanded {
				fill(value, "metadata", "labels", rule.Key)
			}
		}
	}
	if selector := b.Monitor.FieldSelector; selector != nil {
		for _, rule := range selector.MatchExpressions {
			field := selectable.Lookup(b.Monitor.ApiVersion, rule.Field)
			wantsEqual := rule.Operator != "NotEquals" && rule.Operator != "!="
			if wantsEqual && rule.Value != field.Absent {
				fill(rule.Value, field.Paths[0]...)
			} else if !wantsEqual && rule.Value == field.Absent {
				fill("not "+rule.Value, field.Paths[0]...)
			}
		}
	}
}

// allowedLabel returns a value that meets all rules on a label, if they demand that it exists.
func allowedLabel(key string, selector *metav1.LabelSelector) (value string, demanded bool) {
	var rules metav1.LabelSelector
	candidates := []string{"any"}
	for _, rule := range selector.MatchExpressions {
		if rule.Key == key {
			rules.MatchExpressions = append(rules.MatchExpressions, rule)
			candidates = append(candidates, rule.Values...)
		}
	}
	matcher, err := metav1.LabelSelectorAsSelector(&rules)
	if err != nil || matcher.Matches(labels.Set{}) {
		return "", false
	}
	for _, candidate := range candidates {
		if matcher.Matches(labels.Set{key: candidate}) {
			return candidate, true
		}
	}
	return "", false
}
