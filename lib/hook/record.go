package hook

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// Redacted starts each text that stands for a credential in a recording.
const Redacted = redact.Prefix

var gaugePolicy = redact.Policy{Verbatim: [][]string{{"group"}, {"action"}, {"name"}}}

// A recorder turns an attempt into a recording that holds no credentials.
type recorder struct {
	attempt
	redactor redact.Redactor
	// sources knows the credentials that the run can have taken from its inputs, if it has children with others.
	sources  *redact.Redactor
	replayed map[string]map[Ref]Object // by binding: the objects as a replay will see them
}

// record cannot fail the run. A failed run has had its one line, so it gets no warning either.
func (p *process) record(a *attempt, failure error) {
	dir := a.settings.values[recordSetting.Name]
	if dir == "" || a.isIdle || a.hasWorker || a.settings.recordLimit == 0 {
		return
	}
	err := protect(func() error {
		return (&recorder{attempt: *a}).recording(p.hook.Name, failure).Save(dir, a.settings.recordLimit)
	})
	if err != nil && failure == nil {
		p.logger().Warn("cannot record this run", "error", err.Error())
	}
}

func (r *recorder) recording(name string, failure error) recording.Recording {
	saved := recording.Recording{Hook: name, HookVersion: Version(), Time: r.in.now.UTC(), Settings: maps.Clone(r.settings.values)}
	delete(saved.Settings, recordSetting.Name)
	delete(saved.Settings, recordLimitSetting.Name)
	maps.Copy(saved.Settings, r.settings.registerSecrets(&r.redactor))
	saved.Backoff = r.out.recordedWaits
	r.redactor.Exempt(name)
	r.redactor.Exempt(slices.Collect(maps.Values(saved.Settings))...)

	// Every credential is learnt before any is replaced, since one can recur in an ordinary field.
	values := r.in.values.used()
	if r.in.context != nil {
		for _, snapshot := range r.in.context.snapshots {
			snapshot.registerCredentials(&r.redactor)
		}
	}
	if r.review != nil {
		r.review.learn(r)
	}
	r.redactor.Learn(values, r.valuesPolicy())
	// A request that could not be read cannot be redacted either.
	if r.in.context != nil && r.in.context.isReview == (r.review != nil) {
		saved.Context = r.context()
		saved.Circumstances = r.circumstances()
	}
	if r.in.values.writable || r.in.values.initial != "" {
		values, _ = r.redactor.Apply(values, r.valuesPolicy())
		saved.Values = json.RawMessage(values)
	}
	if failure != nil {
		saved.Outputs.Error = r.redactor.Sweep(oneLine(failure.Error()))
		return saved
	}
	saved.Outputs.RunAt = r.out.runAt
	for line := range strings.Lines(string(r.metrics())) {
		line, _ = r.redactor.Apply(line, gaugePolicy)
		saved.Outputs.Metrics = append(saved.Outputs.Metrics, json.RawMessage(line))
	}
	if len(r.out.operations) > 0 {
		r.pairWithReplayed(saved.Context)
		r.learnSources()
	}
	var asked recording.Writes
	for _, op := range r.out.operations {
		asked.Operations = append(asked.Operations, r.operation(op))
	}
	for _, step := range r.in.values.steps {
		asked.ValuesPatch = append(asked.ValuesPatch, r.valueStep(step))
	}
	if r.review != nil {
		saved.Outputs.Response = r.review.recordedResponse(r)
		asked.Patch = r.review.recordedPatch(r)
	}
	saved.Outputs.Writes, saved.Outputs.Withheld = r.withhold(asked)
	return saved
}

func (r *recorder) circumstances() recording.Circumstances {
	c := recording.Circumstances{ExactNumbers: !r.in.isRounded, Fields: map[string][][]string{}, Differences: r.out.differences}
	for _, snapshot := range r.seenSnapshots() {
		c.Fields[snapshot.watch.Name] = append([][]string{}, snapshot.watch.Fields.narrowedKeys()...)
	}
	c.Reconciled = r.out.reconciled
	for binding, record := range c.Reconciled {
		names := redact.Policy{Verbatim: [][]string{{"called"}, {"reports", "object"}, {"reports", "gauges", "name"}, {"reports", "problems", "state"}}}
		redacted, _ := r.redactor.Apply(string(record), names)
		c.Reconciled[binding] = json.RawMessage(redacted)
	}
	return c
}

func (w Watch) policy() redact.Policy {
	return redact.ForObjects(w.APIVersion, w.Kind, w.Sensitive.keys(), w.Public.narrowedKeys())
}

func (r *recorder) valuesPolicy() redact.Policy {
	return redact.ForValues(redact.AllValues, r.job.PublicValues.narrowedKeys())
}

// policyFor is for a plain operation, whose object no snapshot need hold.
func (j *Job) policyFor(ref Ref) redact.Policy {
	for _, watch := range j.Watches {
		if watch.APIVersion == ref.APIVersion && watch.Kind == ref.Kind && watch.policy().Guards() {
			return watch.policy()
		}
	}
	return redact.ForObjects(ref.APIVersion, ref.Kind, nil, nil)
}

// watched is a field as the binding's filter gives it, whatever else the context held.
func (o Object) watched(slot int) string {
	if raw := o.raw(slot); raw != "" && len(o.snapshot.fields[slot].each) == 0 {
		return raw // a copy of large Secrets would double the run's memory
	}
	return string(o.appendWatched(nil, slot))
}

// registerCredentials gives a Redactor the snapshot's credentials.
func (n *snapshot) registerCredentials(redactor *redact.Redactor) {
	policy := n.watch.policy()
	for _, row := range n.rows {
		object := Object{n, row}
		redactor.Exempt(object.Name(), object.Ref().Namespace, n.watch.Kind, n.watch.APIVersion)
		for slot, field := range n.fields {
			redactor.Learn(object.watched(slot), policy, field.keys...)
		}
	}
}

// context writes one context for each trigger. The last holds the snapshots that the run decided from.
func (r *recorder) context() json.RawMessage {
	dst := []byte{'['}
	for _, trigger := range slices.Compact(slices.Sorted(slices.Values(r.in.context.triggers))) {
		dst = append(appendComma(dst), `{"binding":`...)
		dst = append(gjson.AppendJSONString(dst, trigger), '}')
	}
	dst = dst[:len(dst)-1]
	if r.review != nil {
		dst = append(dst, r.review.recordedRequest(r)...)
	}
	dst = append(dst, `,"snapshots":{`...)
	for _, snapshot := range r.in.context.snapshots {
		if !snapshot.present {
			continue
		}
		dst = gjson.AppendJSONString(appendComma(dst), snapshot.watch.Name)
		dst = append(dst, ":["...)
		policy := snapshot.watch.policy()
		for _, row := range snapshot.rows {
			dst = append(appendComma(dst), `{"filterResult":`...)
			dst = snapshot.root.appendShape(dst, func(dst []byte, slot int) []byte {
				value, _ := r.redactor.Apply(Object{snapshot, row}.watched(slot), policy, snapshot.fields[slot].keys...)
				return append(dst, value...)
			})
			dst = append(dst, '}')
		}
		dst = append(dst, ']')
	}
	return append(dst, "}}]"...)
}

// pairWithReplayed finds each object in the recorded context, from which an Update's guard is written anew.
func (r *recorder) pairWithReplayed(context json.RawMessage) {
	replayed, err := readContext(string(context), r.job.Watches)
	check(err)
	r.replayed = map[string]map[Ref]Object{}
	for i, snapshot := range r.in.context.snapshots {
		objects := map[Ref]Object{}
		for j, row := range snapshot.rows {
			objects[Object{snapshot, row}.Ref()] = Object{replayed.snapshots[i], replayed.snapshots[i].rows[j]}
		}
		r.replayed[snapshot.watch.Name] = objects
	}
}

func (r *recorder) learnSources() {
	isChild := func(n *snapshot) bool { return n.watch.narrow != nil }
	if !slices.ContainsFunc(r.in.context.snapshots, func(n *snapshot) bool { return isChild(n) && n.watch.policy().Guards() }) {
		return
	}
	r.sources = new(redact.Redactor)
	r.settings.registerSecrets(r.sources)
	r.sources.Learn(r.in.values.used(), r.valuesPolicy())
	for _, snapshot := range r.in.context.snapshots {
		if !isChild(snapshot) {
			snapshot.registerCredentials(r.sources)
		}
	}
}

// redactWritten is not exact for a credential that only children hold. Such a one most likely comes from
// the code or from an ordinary field, and a replay then writes it in clear.
func (r *recorder) redactWritten(value string, policy redact.Policy, at ...string) (redacted string, exact bool) {
	redacted, exact = r.redactor.Apply(value, policy, at...)
	if exact && r.sources != nil {
		_, exact = r.sources.Apply(value, policy, at...)
	}
	return redacted, exact
}

func (r *recorder) operation(op operation) json.RawMessage {
	exact := true
	switch policy := r.job.policyFor(op.ref); {
	case op.changes != nil:
		policy = op.seen.snapshot.watch.policy()
		op.seen = r.replayed[op.seen.snapshot.watch.Name][op.ref]
		op.alsoSeen = slices.Clone(op.alsoSeen)
		for i, object := range op.alsoSeen {
			policy.Sensitive = append(policy.Sensitive, object.snapshot.watch.policy().Sensitive...)
			op.alsoSeen[i] = r.replayed[object.snapshot.watch.Name][op.ref]
		}
		op.changes = slices.Clone(op.changes)
		for i, change := range op.changes {
			value, known := r.redactWritten(change.value, policy, change.field.keys...)
			op.changes[i].value = value
			exact = exact && known
		}
	case policy.Guards() && (op.bodyKey == "jqFilter" || op.bodyKey == "jsonPatch"):
		exact = false // neither has the object's shape
	default:
		op.body, exact = r.redactWritten(op.body, policy)
	}
	if !exact {
		return markRedacted(encodeOperations([]operation{{name: op.name, ref: op.ref}}))
	}
	return encodeOperations([]operation{op})
}

func (r *recorder) valueStep(step valueStep) json.RawMessage {
	var exact bool
	step.value, exact = r.redactor.Apply(step.value, r.valuesPolicy(), step.keys...)
	if !exact {
		return markRedacted([]byte(`{"op":"add","path":` + encode(step.pointer()) + `}`))
	}
	return step.appendJSON(nil)
}

func markRedacted(entry []byte) json.RawMessage {
	return json.RawMessage(strings.TrimSuffix(strings.TrimSpace(string(entry)), "}") + `,"redacted":true}`)
}
