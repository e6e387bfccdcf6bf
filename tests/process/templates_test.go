package process

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flant/shell-operator/pkg/filter/jq"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/tests/internal/programs"
)

// A slot is a label, or with an effect a taint. There are few, so that templates and strangers often meet.
type slot struct {
	key    string
	effect corev1.TaintEffect
}

var slots = []slot{{"a", ""}, {"b", ""}, {"a", "NoSchedule"}, {"a", "PreferNoSchedule"}, {"b", "NoSchedule"}}

// A world is one Node, the templates for its two pools, and what an outsider knows of who has put what on the Node.
type world struct {
	t         *testing.T
	random    *rand.Rand
	node      corev1.Node
	templates [3]map[slot]string // for the pool 0, the pool 1, and the Node's name
	foreign   map[slot]string
	// foreignOrder is that of the foreign taints.
	foreignOrder []slot
	wasForged    bool
	history      []string
}

const recordAnnotation = "hookset.io/template-owned"

func (w *world) get(s slot) (string, bool) {
	if s.effect == "" {
		value, exists := w.node.Labels[s.key]
		return value, exists
	}
	for _, taint := range w.node.Spec.Taints {
		if (slot{taint.Key, taint.Effect}) == s {
			return taint.Value, true
		}
	}
	return "", false
}

// isRecorded is true for an item that the hook still takes for its own, although a stranger has deleted it.
func (w *world) isRecorded(s slot) bool {
	path := "labels." + s.key
	if s.effect != "" {
		path = "taints." + s.key + ":" + string(s.effect)
	}
	return gjson.Get(w.node.Annotations[recordAnnotation], path).Exists()
}

func (w *world) disturb() {
	s, value := slots[w.random.IntN(len(slots))], fmt.Sprint(w.random.IntN(2))
	_, exists := w.get(s)
	action := w.random.IntN(20)
	w.history = append(w.history, fmt.Sprint(action, s, value))
	switch {
	case action < 6:
		w.templates[w.random.IntN(3)][s] = value
	case action < 10:
		delete(w.templates[w.random.IntN(3)], s)
	case action < 12:
		w.node.Labels["pool"] = value
	case action < 15:
		delete(w.foreign, s)
		w.foreignOrder = slices.DeleteFunc(w.foreignOrder, func(other slot) bool { return other == s })
		w.node.Spec.Taints = slices.DeleteFunc(w.node.Spec.Taints, func(t corev1.Taint) bool { return slot{t.Key, t.Effect} == s })
		if s.effect == "" {
			delete(w.node.Labels, s.key)
		}
	case action == 15 && len(w.foreignOrder) > 0:
		victim := w.foreignOrder[0]
		w.node.Annotations = map[string]string{recordAnnotation: fmt.Sprintf(`{"taints":{"%s:%s":%q}}`, victim.key, victim.effect, w.foreign[victim])}
		w.wasForged = true
	case exists || w.isRecorded(s):
	case s.effect == "":
		w.foreign[s] = value
		w.node.Labels[s.key] = value
	default:
		w.foreign[s] = value
		w.foreignOrder = slices.Insert(w.foreignOrder, 0, s)
		w.node.Spec.Taints = slices.Insert(w.node.Spec.Taints, 0, corev1.Taint{Key: s.key, Value: value, Effect: s.effect})
	}
}

func (w *world) fields() map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&w.node)
	must(w.t, err)
	return fields
}

// decide runs the hook, and returns the jq filter of its write, or "".
func (w *world) decide() string {
	data := map[string]string{}
	for i, wanted := range w.templates {
		if len(wanted) == 0 {
			continue // an entry without items is invalid
		}
		text := []string{"selector: pool=0", "selector: pool=1", "names: [metal]"}[i]
		var labels, taints []string
		for s, value := range wanted {
			if s.effect == "" {
				labels = append(labels, s.key+": "+value)
			} else {
				taints = append(taints, fmt.Sprintf("{key: %s, value: %s, effect: %s}", s.key, value, s.effect))
			}
		}
		data[fmt.Sprint(i)] = fmt.Sprintf("{%s, labels: {%s}, taints: [%s]}", text, strings.Join(labels, ", "), strings.Join(taints, ", "))
	}
	configMap := map[string]any{"metadata": map[string]any{"name": "templates"}, "data": data}
	context, err := json.Marshal([]any{map[string]any{"binding": "g", "snapshots": map[string]any{
		"templates": []any{map[string]any{"object": configMap}}, "nodes": []any{map[string]any{"object": w.fields()}},
	}}})
	must(w.t, err)
	got := programs.Run{Context: string(context), Env: []string{"HOOKSET_TEMPLATES_CONFIGMAP=ops/templates"}}.Do(w.t, programs.Hook(w.t, "node-templates"))
	got.OK(w.t)
	return gjson.Get(got.Operations, "jqFilter").Str
}

func (w *world) write(filter string) {
	if filter != "" {
		result, err := jq.NewFilter().ApplyFilter(filter, w.fields())
		must(w.t, err)
		w.node = corev1.Node{}
		must(w.t, json.Unmarshal(result, &w.node))
	}
	var order []slot
	for _, taint := range w.node.Spec.Taints {
		if _, isForeign := w.foreign[slot{taint.Key, taint.Effect}]; isForeign {
			order = append(order, slot{taint.Key, taint.Effect})
		}
	}
	for s, want := range w.foreign {
		if got, exists := w.get(s); !exists || got != want || !slices.Equal(order, w.foreignOrder) {
			w.t.Fatalf("the foreign %v is lost, changed or moved after %q:\n%v", s, w.history, w.node)
		}
	}
}

// expectSettled demands each undisputed item, and no other. A forged record turns the hook's items into foreign ones.
func (w *world) expectSettled() {
	w.write(w.decide())
	if again := w.decide(); again != "" {
		w.t.Fatalf("it still writes after %q: %s", w.history, again)
	}
	ofPool := w.templates[slices.Index([]string{"0", "1"}, w.node.Labels["pool"])]
	union := maps.Clone(ofPool)
	maps.Copy(union, w.templates[2])
	for _, s := range slots {
		_, isForeign := w.foreign[s]
		want, isWanted := union[s]
		other, isInPool := ofPool[s]
		if got, exists := w.get(s); !w.wasForged && !isForeign && (!isInPool || other == want) && (exists != isWanted || got != want) {
			w.t.Fatalf("%v should be %q after %q:\n%v", s, want, w.history, w.node)
		}
	}
}

// Templates and strangers change at random, also between a run's decision and the operator's write.
func TestNodeTemplatesLoseNothingForeignAndSettle(t *testing.T) {
	for seed := range uint64(60) {
		w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), templates: [3]map[slot]string{{}, {}, {}}, foreign: map[slot]string{}}
		w.node.Name = "metal"
		w.node.UID = "u"
		w.node.Labels = map[string]string{"pool": "0"}
		for range 10 {
			for range w.random.IntN(5) {
				w.disturb()
			}
			filter := w.decide()
			for range w.random.IntN(4) / 2 {
				w.disturb()
			}
			w.write(filter)
		}
		w.expectSettled()
	}
}
