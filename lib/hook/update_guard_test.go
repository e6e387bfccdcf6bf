package hook

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
)

func TestGuardHoldsExactlyWhileTheLabelSelectorMatches(t *testing.T) {
	keys, values := rapid.SampledFrom([]string{"pool", "a.b/c", "if"}), rapid.SampledFrom([]string{"", "metal", "aws"})
	rapid.Check(t, func(t *rapid.T) {
		watch := Watch{Name: "w"}
		var selector metav1.LabelSelector
		for range rapid.IntRange(1, 3).Draw(t, "rules") {
			rule := LabelRule{Key: keys.Draw(t, "key"), Operator: rapid.SampledFrom([]string{"In", "NotIn", "Exists", "DoesNotExist"}).Draw(t, "operator")}
			if rule.Operator == "In" || rule.Operator == "NotIn" {
				rule.Values = rapid.SliceOfN(values, 1, 2).Draw(t, "values")
			}
			watch.LabelSelector = append(watch.LabelSelector, rule)
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: rule.Key, Operator: metav1.LabelSelectorOperator(rule.Operator), Values: rule.Values})
		}
		matcher, err := metav1.LabelSelectorAsSelector(&selector)
		must(t, err)
		live := rapid.MapOf(keys, values).Draw(t, "labels")
		filter := guardedJQ(see(t, watch, "filterResult", `{"metadata":{"name":"a","uid":"1"}}`), []Change{Set(size, 2)})
		updated := applyJQ(t, string(filter), `{"metadata":{"name":"a","uid":"1","labels":`+encode(live)+`}}`)
		if want := matcher.Matches(labels.Set(live)); gjson.Get(updated, "spec.size").Exists() != want {
			t.Fatalf("with the selector %q, want written=%v, got %s", matcher, want, updated)
		}
	})
}

func TestFieldSelectorValueStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wanted, live := awkwardText.Draw(t, "wanted"), awkwardText.Draw(t, "live")
		watch := Watch{Name: "w", FieldSelector: []FieldRule{{"type", "Equals", wanted}}}
		filter := guardedJQ(see(t, watch, "filterResult", `{"metadata":{"name":"a","uid":"1"}}`), []Change{Set(size, 2)})
		for _, value := range []string{wanted, live} {
			updated := applyJQ(t, string(filter), `{"metadata":{"name":"a","uid":"1"},"type":`+encode(value)+`}`)
			if gjson.Get(updated, "spec.size").Exists() != (value == wanted) {
				t.Fatalf("with the selector type=%q, the type %q gives %s", wanted, value, updated)
			}
		}
	})
}

const widgetWithParts = `{"metadata":{"name":"a","uid":"1"},"spec":{"parts":[{"name":"x","weight":1}]}}`

func TestListThatIsSeenInPartCannotBeReplaced(t *testing.T) {
	update := func(change Change) outcome {
		return trial{context: `[{"binding":"g","snapshots":{"widgets":[{"object":` + widgetWithParts + `}]}}]`, job: widgetJob(func(in *Input, out *Output) {
			for widget := range in.Snapshot(widgets) {
				out.UpdateSubresource(widget, "status", change)
			}
		})}.run(t)
	}
	update(Set(Field("spec", "parts"), []string{})).failedWith(t, "would lose data")
	update(Set(Field("spec"), map[string]int{})).failedWith(t, "would lose data")
	equal(t, gjson.Get(update(RemoveWhere(parts, "name", "x")).ok(t).operations, "subresource").Str, "status")
}

func TestListShowsTheSameFromAnObjectAndAFilterResult(t *testing.T) {
	filtered := applyJQ(t, newProjection(widgets).jqFilter(), widgetWithParts)
	for _, widget := range []Object{see(t, widgets, "object", widgetWithParts), see(t, widgets, "filterResult", filtered)} {
		var elements string
		for part := range widget.List(parts) {
			elements += part.Raw
		}
		equal(t, elements, `{"name":"x"}`)
	}
}

func TestUnguardedFieldsMayChangeUnderAnUpdate(t *testing.T) {
	spec, labels := Field("spec"), Field("metadata", "labels")
	watch := Watch{
		Name: "w", APIVersion: "v1", Kind: "Widget", Fields: Fields{spec, size, labels}, Unguarded: Fields{spec, labels},
		LabelSelector: []LabelRule{{Key: "pool", Operator: "Exists"}},
	}
	must(t, watch.validate())
	const seen = `{"metadata":{"name":"a","uid":"1","labels":{"pool":"x"}},"spec":{"size":1,"note":"x"}}`
	filter := string(guardedJQ(see(t, watch, "object", seen), []Change{Set(Field("done"), true)}))
	for live, written := range map[string]bool{
		strings.ReplaceAll(seen, `"x"`, `"y"`):           true,
		strings.Replace(seen, `"size":1`, `"size":2`, 1): false,
		strings.Replace(seen, `"pool"`, `"other"`, 1):    false,
		strings.Replace(seen, `"1"`, `"2"`, 1):           false,
	} {
		if updated := applyJQ(t, filter, live); gjson.Get(updated, "done").Exists() != written {
			t.Fatalf("want written=%v for %s, got %s", written, live, updated)
		}
	}
	uid := Field("metadata", "uid")
	watch.Fields = append(watch.Fields, uid)
	for _, refused := range (Fields{uid, Field("status")}) {
		watch.Unguarded = Fields{refused}
		if watch.validate() == nil {
			t.Fatalf("%v is accepted as Unguarded", refused)
		}
	}
}
