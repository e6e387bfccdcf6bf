package replay

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// recordedResponse returns nil for a run that is no webhook's.
func recordedResponse(response program.Response, isReview bool) (_ *recording.Response, patch []json.RawMessage, _ error) {
	if answer := response.Admission; answer != nil {
		recorded := &recording.Response{Allowed: &answer.Allowed, Warnings: answer.Warnings}
		if !answer.Allowed {
			recorded.Message = answer.Message
		}
		if response.Mutated == nil {
			return recorded, nil, nil
		}
		err := json.Unmarshal(answer.Patch, &patch)
		return recorded, patch, err
	}
	if !isReview {
		return nil, nil, nil
	}
	recorded := &recording.Response{}
	for _, o := range response.Converted {
		encoded, err := json.Marshal(o.Object)
		if err != nil {
			return nil, nil, err
		}
		recorded.ConvertedObjects = append(recorded.ConvertedObjects, encoded)
	}
	return recorded, nil, nil
}

type decodedResponse struct {
	Allowed          *bool           `yaml:"allowed,omitempty"`
	Message          string          `yaml:"message,omitempty"`
	Warnings         []string        `yaml:"warnings,omitempty"`
	ConvertedObjects []program.Entry `yaml:"convertedObjects,omitempty"`
}

func decodeResponse(r *recording.Response) *decodedResponse {
	if r == nil {
		return nil
	}
	return &decodedResponse{r.Allowed, r.Message, append([]string(nil), r.Warnings...), decodeExactly(r.ConvertedObjects)}
}

// decodeExactly keeps large integers, which reach the API server as they are in a webhook's response.
func decodeExactly(list []json.RawMessage) (decoded []program.Entry) {
	for _, entry := range list {
		decoded = append(decoded, kube.DecodeObject(entry).Object)
	}
	return decoded
}

func (r *decodedResponse) masked(m *mask.Masker) *decodedResponse {
	if r == nil {
		return nil
	}
	masked := &decodedResponse{Allowed: r.Allowed, Message: m.Text(r.Message), ConvertedObjects: mapEntries(r.ConvertedObjects, m.Object)}
	for _, warning := range r.Warnings {
		masked.Warnings = append(masked.Warnings, m.Text(warning))
	}
	return masked
}

// adoptRedacted takes any object for one whose content the recording could not keep.
func (r *decodedResponse) adoptRedacted(recorded *decodedResponse) {
	if r == nil || recorded == nil {
		return
	}
	for i := range min(len(r.ConvertedObjects), len(recorded.ConvertedObjects)) {
		if object := recorded.ConvertedObjects[i]; object["redacted"] == true && len(object) == 1 {
			r.ConvertedObjects[i] = object
		}
	}
}

// samePatch allows another order of the same steps, if that leads to the same object. Other steps with the
// same result would not do: they could replace fields that the recording has left out.
func samePatch(recorded, replayed []program.Entry, context json.RawMessage) bool {
	object := gjson.GetBytes(context, "0.review.request.object").Raw
	apply := func(steps []program.Entry) (sorted []string, result map[string]any) {
		for _, step := range steps {
			encoded, _ := json.Marshal(step) // it was decoded from JSON
			sorted = append(sorted, string(encoded))
		}
		patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(sorted, ",") + "]"))
		if err != nil {
			return nil, nil
		}
		patched, err := patch.Apply([]byte(object))
		if err != nil {
			return nil, nil
		}
		slices.Sort(sorted)
		return sorted, kube.DecodeObject(patched).Object
	}
	if len(recorded) == 0 || len(recorded) != len(replayed) {
		return false
	}
	recordedSteps, want := apply(recorded)
	replayedSteps, got := apply(replayed)
	return want != nil && slices.Equal(recordedSteps, replayedSteps) && reflect.DeepEqual(want, got)
}
