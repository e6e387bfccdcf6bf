package hook

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/hookset/hookset/lib/internal/core/jsontree"
	"github.com/hookset/hookset/lib/internal/core/recording"
)

// learn takes in the whole objects, since a field that is not recorded may recur in one that is.
func (r *admissionReview) learn(rec *recorder) {
	rec.redactor.Exempt(r.Name, r.Namespace, r.watch.Kind, r.watch.APIVersion, r.User.Name)
	for _, object := range []string{r.object, r.oldObject} {
		if object != "" {
			rec.redactor.Learn(object, r.watch.policy())
		}
	}
}

func (r *admissionReview) recordedRequest(rec *recorder) string {
	group, version := splitAPIVersion(r.watch.APIVersion)
	kind := `{"group":` + encode(group) + `,"version":` + encode(version) + `,"kind":` + encode(r.watch.Kind) + `}`
	user := `{"username":` + encode(r.User.Name) + `,"groups":` + string(appendTexts(nil, r.User.Groups)) + `}`
	return `,"type":"` + r.binding.contextType() + `","review":{"request":{"operation":"` + string(r.Operation) + `","kind":` + kind +
		`,"namespace":` + encode(r.Namespace) + `,"name":` + encode(r.Name) + `,"subResource":` + encode(r.Subresource) +
		`,"dryRun":` + strconv.FormatBool(r.DryRun) + `,"userInfo":` + user +
		`,"object":` + r.recordedObject(rec, r.object, r.tree) + `,"oldObject":` + r.recordedObject(rec, r.oldObject, nil) + `}}`
}

// recordedObject holds the Fields, and what else Mutate has looked at in its tree.
func (r *admissionReview) recordedObject(rec *recorder, text string, tree *jsontree.Node) string {
	if text == "" {
		return "null"
	}
	if tree == nil {
		tree = jsontree.Parse(text)
	}
	for _, field := range slices.Concat(identityFields, r.watch.Fields) {
		tree.Keep(field.keys, field.each)
	}
	object, _ := rec.redactor.Apply(tree.Used(), r.watch.policy())
	return object
}

func (r *admissionReview) recordedResponse(rec *recorder) *recording.Response {
	response := &recording.Response{Allowed: new(r.denial == ""), Message: rec.redactor.Sweep(r.denial)}
	for _, warning := range r.warnings {
		response.Warnings = append(response.Warnings, rec.redactor.Sweep(warning))
	}
	return response
}

func (r *admissionReview) recordedPatch(rec *recorder) (patch []json.RawMessage) {
	for _, step := range r.patch {
		if step.Value != "" {
			step.Value, _ = rec.redactor.Apply(step.Value, r.patchPolicy(), step.Keys...)
		}
		patch = append(patch, step.JSON())
	}
	return patch
}
