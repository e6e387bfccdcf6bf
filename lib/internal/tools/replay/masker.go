package replay

import (
	"path"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// anyShape is for what a script's filter gives, in which a credential can sit anywhere.
var anyShape = mask.Policies{{Encoded: [][]string{{}}, Public: [][]string{{"metadata"}}}}

// Masker returns one that knows the credentials of the context and of the outputs.
func (res *Result) Masker() *mask.Masker {
	h := res.replay.Hook
	m := mask.New(h)
	watchesCredentials := res.learnContext(m)
	res.learnReview(m)
	if h.Described || watchesCredentials {
		m.GuardValues(redact.AllValues, h.Description.PublicValues)
	}
	for _, raw := range res.Outputs.Operations {
		subject := program.DecodeEntry(raw).Subject()
		m.LearnObject(subject, m.ForObject(subject))
	}
	for _, raw := range res.Outputs.ValuesPatch {
		step := gjson.ParseBytes(raw)
		m.Learn(step.Get("value").Value(), m.ForValues(), program.PointerKeys(step.Get("path").Str)...)
	}
	return m
}

// learnReview is for a webhook run. A hand-written object need not name its kind.
func (res *Result) learnReview(m *mask.Masker) {
	context := res.replay.Recorded.Context
	kind := gjson.GetBytes(context, "0.review.request.kind")
	requested := m.ForKind(path.Join(kind.Get("group").Str, kind.Get("version").Str), kind.Get("kind").Str)
	for _, o := range program.ReviewedObjects(context) {
		policies := append(m.ForObject(o), requested...)
		m.LearnObject(o, policies)
		m.GuardPatch(policies)
	}
}

// learnContext reports whether the hook watches credentials. One whose config is unknown may do so.
func (res *Result) learnContext(m *mask.Masker) (watchesCredentials bool) {
	r := res.replay
	err := res.configure()
	for _, b := range r.Hook.Config.OnKubernetesEvents {
		policies := m.ForKind(b.Monitor.ApiVersion, b.Monitor.Kind)
		if !policies.Guards() {
			continue
		}
		watchesCredentials = true
		for _, item := range r.itemsOf(b.BindingName) {
			object, _ := item.Get("object").Value().(map[string]any)
			m.LearnObject(&unstructured.Unstructured{Object: object}, policies)
			filtered := item.Get("filterResult").Value()
			object, _ = filtered.(map[string]any)
			m.LearnObject(&unstructured.Unstructured{Object: object}, policies)
			if !r.Hook.Described {
				m.Learn(filtered, anyShape)
			}
		}
	}
	return watchesCredentials || err != nil
}
