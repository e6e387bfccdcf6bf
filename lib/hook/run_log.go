package hook

import (
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/fielddiff"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// maxLoggedLocally keeps a large run within what the tools let it print. They show all its changes themselves.
const maxLoggedLocally = 1000

// logger keeps stdout for the operations when they have no file.
func (p *process) logger() *slog.Logger {
	stream := p.stderr
	if p.getenv(protocol.OperationsPath) != "" {
		shrinkPipe(p.stdout)
		stream = p.hidingSecrets(p.stdout)
	}
	// UTC spares each run the loading of a time zone.
	return slog.New(slog.NewJSONHandler(stream, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Value.Kind() == slog.KindTime {
			return slog.Time(a.Key, a.Value.Time().UTC())
		}
		return a
	}}))
}

// isUnderHooksetOperator holds if the operator logs the writes that the server has taken, and the problems when they change.
func (in *Input) isUnderHooksetOperator() bool { return in.seesOwnWrites && in.sandbox == "" }

// logOutcome takes the reason for which the operations are withheld, if they are.
func (a *attempt) logOutcome(withheld string) {
	log, valueMessage := a.in.Log, "changed a value"
	switch {
	case withheld == recording.DryRun:
		a.logOperations("dry run: would apply an operation")
		valueMessage = "dry run: would change a value"
	case withheld == recording.Deferred:
		log.Info("left operations to the next run", "count", len(a.out.operations))
	case withheld != "":
		return
	case !a.in.isUnderHooksetOperator():
		a.logOperations(protocol.RequestedMessage)
	}
	for _, step := range a.out.values.steps {
		log.Info(valueMessage, "op", step.op(), "path", step.pointer())
	}
	if !a.in.seesOwnWrites { // otherwise they are in the notes
		a.logProblems()
	}
}

func (a *attempt) logOperations(message string) {
	if len(a.out.operations) == 0 {
		return
	}
	masker := a.maskerOfWrites()
	var ref Ref
	var policies []redact.Policy
	hides := func(keys []string) bool {
		for _, policy := range policies {
			if policy.Hides(keys) {
				return true
			}
		}
		return false
	}
	for i := range a.out.operations {
		if i == maxLoggedLocally && a.in.sandbox != "" {
			a.in.Log.Info("further operations are not logged", "count", len(a.out.operations)-i)
			return
		}
		op := &a.out.operations[i]
		if op.ref.Kind != ref.Kind || op.ref.APIVersion != ref.APIVersion {
			ref = op.ref
			policies = a.job.policiesFor(ref)
		}
		changes := fielddiff.List{Hides: hides, Sweep: masker.Sweep}
		op.listChanges(&changes, len(policies) > 0)
		attributes := []any{"operation", op.name, "object", op.ref.String(), "changes", json.RawMessage(changes.JSON())}
		if changes.Omitted > 0 {
			attributes = append(attributes, "omitted", changes.Omitted)
		}
		a.in.Log.Info(message, attributes...)
	}
}

// policiesFor returns those that name credentials in an object's kind.
func (j *Job) policiesFor(ref Ref) (policies []redact.Policy) {
	if policy := redact.ForObjects(ref.APIVersion, ref.Kind, nil, nil); policy.Guards() {
		policies = append(policies, policy)
	}
	for i := range j.Watches {
		if watch := &j.Watches[i]; watch.Kind == ref.Kind && len(watch.Sensitive) > 0 {
			policies = append(policies, watch.policy())
		}
	}
	return policies
}

// maskerOfWrites also knows the credentials that the run has made up, such as a password for a new Secret.
func (a *attempt) maskerOfWrites() *redact.Redactor {
	var masker *redact.Redactor
	if a.review != nil {
		masker = a.review.masker(a)
	} else {
		masker = a.out.sharedMasker()
	}
	ofValues := redact.ForValues(redact.AllValues, a.job.PublicValues.narrowedKeys())
	masker.Learn(a.in.values.used(), ofValues)
	for _, step := range a.in.values.steps {
		masker.Learn(step.value, ofValues, step.keys...)
	}
	for i := range a.out.operations {
		op := &a.out.operations[i]
		for _, policy := range a.job.policiesFor(op.ref) {
			masker.Learn(op.body, policy)
			for _, change := range op.changes {
				masker.Learn(change.value, policy, change.field.keys...)
			}
		}
	}
	return masker
}

// listChanges has old values only for an Update, and none of its changes for a delete or a jq filter of the author's.
func (op *operation) listChanges(changes *fielddiff.List, hasCredentials bool) {
	for _, change := range op.changes {
		before := fielddiff.Unknown
		if op.seen.slotCovering(change.field) >= 0 {
			before = op.seen.within(change.field).Raw
		}
		if change.whereKey != "" {
			changes.AddRemoval(change.field.keys, change.whereKey, change.value)
		} else {
			changes.Add(change.field.keys, before, change.value)
		}
	}
	switch {
	case op.name == "Create" || op.name == "CreateIfNotExists":
		changes.Add(nil, "", op.body)
	case op.bodyKey == "object" || op.bodyKey == "mergePatch":
		changes.Add(nil, fielddiff.Unknown, op.body)
	case op.listSteps != nil:
		op.listSteps(op, changes, hasCredentials)
	}
}

func listPatchSteps(op *operation, changes *fielddiff.List, hasCredentials bool) {
	for _, step := range gjson.Parse(op.body).Array() {
		value := member(step, "value").Raw
		if hasCredentials { // a pointer has indexes, which a policy lacks
			value = `"` + mask + `"`
		}
		if member(step, "op").Str != "test" {
			changes.Add(strings.Split(member(step, "path").Str[1:], "/"), fielddiff.Unknown, value)
		}
	}
}
