package operator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/hook"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/operator/watch"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// RecordScripts saves their runs in the folder of the recordings, as a hook on lib/hook does itself. It must come before Start.
func (o *Operator) RecordScripts() (err error) {
	o.recordDir = strings.TrimSpace(os.Getenv(protocol.RecordDir))
	o.recordLimit, err = recording.ParseLimit(cmp.Or(strings.TrimSpace(os.Getenv(protocol.RecordLimit)), recording.DefaultLimit))
	return err
}

// A scriptRecorder turns a run into a recording that holds no credentials.
type scriptRecorder struct {
	*Operator
	redactor redact.Redactor
	// masker also knows the credentials that only the run's operations hold.
	masker func(string) string
}

// record passes over a webhook's run, whose request a script may quote anywhere in its answer.
func (o *Operator) record(b *batch, h *hook.Hook, contexts contextFile, result runResult, failure error) {
	if o.recordDir == "" || !o.descriptions[h.Name].isScript() || b.isReview {
		return
	}
	r := &scriptRecorder{Operator: o, masker: b.mask}
	o.learnInputs(&r.redactor, h.Name, contexts)
	saved, err := r.recording(h, contexts, result, failure)
	if err == nil {
		err = saved.Save(o.recordDir, o.recordLimit)
	}
	if err != nil {
		b.logger.Warn("cannot record this run", log.Err(err))
	}
}

func (r *scriptRecorder) recording(h *hook.Hook, contexts contextFile, result runResult, failure error) (recording.Recording, error) {
	saved := recording.Recording{Hook: h.SafeName(), Time: time.Now().UTC()}
	saved.ExactNumbers = true
	var context bytes.Buffer
	contexts.show = r.item
	if err := contexts.write(&context); err != nil {
		return saved, err
	}
	saved.Context = context.Bytes()
	if failure != nil {
		saved.Outputs.Error = r.masker(r.redactor.Sweep(strings.TrimSpace(strings.TrimPrefix(failure.Error(), h.Name+failedMark))))
		return saved, nil
	}
	metrics, err := runfiles.Decode[json.RawMessage](result.rawMetrics)
	if err != nil {
		return saved, err
	}
	for _, metric := range metrics {
		saved.Outputs.Metrics = append(saved.Outputs.Metrics, r.ordinary(string(metric)))
	}
	for _, op := range result.operations {
		entry, err := r.operation(op)
		if err != nil {
			return saved, err
		}
		saved.Outputs.Operations = append(saved.Outputs.Operations, entry)
	}
	return saved, nil
}

// item filters a Secret anew after its credentials have been replaced, since a script's filter can put them anywhere.
func (r *scriptRecorder) item(item *watch.Item) (filterResult, object string, err error) {
	if filterResult, object, err = item.JSON(); err != nil {
		return "", "", err
	}
	ofKind := r.policiesFor(item.APIVersion(), item.Kind())
	if len(ofKind) == 0 {
		return string(r.ordinary(filterResult)), string(r.ordinary(object)), nil
	}
	redacted := cmp.Or(item.Whole(), "null")
	for _, policy := range ofKind {
		redacted, _ = r.redactor.Apply(redacted, policy)
	}
	if object != "" {
		object = redacted
	}
	if filterResult != "" {
		if filterResult, err = item.Filter(redacted); err != nil {
			filterResult = "null" // it may parse a credential
		}
	}
	return filterResult, object, nil
}

// ordinary replaces the credentials that have been copied into a document.
func (r *scriptRecorder) ordinary(document string) json.RawMessage {
	if document == "" {
		return nil
	}
	redacted, _ := r.redactor.Apply(document, redact.Policy{})
	return json.RawMessage(redacted)
}

// operation keeps only the target of one that holds a credential which the run's inputs lack.
func (r *scriptRecorder) operation(op objectpatch.OperationSpec) (json.RawMessage, error) {
	subject := runfiles.Subject(op)
	ofKind := r.policiesFor(subject.GetAPIVersion(), subject.GetKind())
	target := map[string]any{"operation": op.Operation, "apiVersion": op.ApiVersion, "kind": op.Kind, "namespace": op.Namespace, "name": op.Name}
	entry := maps.Clone(target)
	maps.Copy(entry, map[string]any{"subresource": op.Subresource, "ignoreMissingObject": op.IgnoreMissingObject, "ignoreHookError": op.IgnoreHookError})
	for key, body := range map[string]any{"object": op.Object, "mergePatch": op.MergePatch, "jsonPatch": op.JSONPatch, "jqFilter": op.JQFilter} {
		if body == nil || body == "" {
			continue
		}
		text, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		redacted, isExact := string(r.ordinary(string(text))), true
		if len(ofKind) > 0 {
			redacted, isExact = r.redactor.Apply(string(text), ofKind[0])
			isExact = isExact && text[0] == '{' && len(ofKind) == 1 // nothing else has the object's shape
		}
		if !isExact || r.masker(redacted) != redacted {
			entry = target
			maps.Copy(entry, map[string]any{
				"apiVersion": subject.GetAPIVersion(), "kind": subject.GetKind(), "namespace": subject.GetNamespace(), "name": subject.GetName(), "redacted": true,
			})
			break
		}
		entry[key] = json.RawMessage(redacted)
	}
	maps.DeleteFunc(entry, func(_ string, value any) bool { return value == "" || value == false })
	return json.Marshal(entry)
}
