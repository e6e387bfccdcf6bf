package hook

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/fielddiff"
	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// Output collects what a run asks for. The operator applies operations in order after the hook has
// exited; hookset-operator may patch different objects at once. One that fails does not stop the rest,
// but fails the run; see [Job.Blocking].
//
// A write that does not hold backs off. Once the same operations for an object have been sent five times in short
// succession, they wait for 2 to 25 seconds between tries, and the gauge hookset_stalled_writes counts the object.
//
// Only [Output.Update] checks that its object is still as the hook saw it. Prefer it.
// Objects and patches are anything that encoding/json marshals to an object; see [Document].
type Output struct {
	operations []operation
	values     *values
	gauges     []gauge

	waits *waits
	// due is when the next run is needed, or zero. isUnfinished is set if it is needed for work that this one has left.
	due          time.Time
	isUnfinished bool
	// postponed are the objects to which nothing is written in this run.
	postponed map[Ref]bool
	// runAt is the earliest time that RunAt has got, differences are those of children, and recordedWaits those on
	// which the outputs depend. reconciled has a reconcileRecord for each Reconcile. All are for recordings.
	runAt         time.Time
	differences   []string
	recordedWaits []backoff.Recorded
	reconciled    map[string]json.RawMessage
	// panics are those in the calls of a Reconcile.
	panics []string
	// problems are the objects that are not as wanted.
	problems []protocol.Problem

	hook     string
	job      *Job
	settings *Settings
	in       *Input
	// ledgers hold the features' state. Their types are not named here, so that a hook without them links none.
	ledgers []ledger

	// isCall is set in the Output of one call of a Reconcile, and reads are then what the call has looked up.
	isCall bool
	reads  []read
	// isClosed is set after a call in its Output, and during the calls in that of Run.
	isClosed bool
	// callGauges adds the gauges of the calls to those of Run, and unconfirmed counts the writes that skipped objects wait for.
	callGauges  func([]gauge) []gauge
	unconfirmed int
}

func (out *Output) checkOpen() {
	if out.isClosed {
		abort("the function of a Reconcile must use only the Output that it is given, and a Tally from that, and only until it returns")
	}
}

// PatchOptions adjust the three plain patches. The operator ignores them on other operations.
type PatchOptions struct {
	// Subresource is patched in place of the object, as "status" is.
	Subresource string
	// IgnoreMissingObject makes a missing object no error.
	IgnoreMissingObject bool
}

// A PatchStep is one step of an RFC 6902 patch. Path and From are JSON pointers.
type PatchStep struct {
	Op   string `json:"op"`
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	// Value is always written, because the operator demands one even for "remove".
	Value any `json:"value"`
}

type operation struct {
	name    string
	ref     Ref
	options PatchOptions

	bodyKey, body string // the object or patch, as JSON

	seen    Object // for Update, whose filter is written late
	changes []Change
	// alsoSeen is the same object in other bindings, from which merged Updates have decided.
	alsoSeen []Object
	// intent, if set, says what a write is for, where its values may differ from try to try.
	intent string

	// listSteps is set for a JSON patch, so that a hook without one does not link it.
	listSteps func(op *operation, changes *fielddiff.List, hasCredentials bool)

	generatesName bool
	// isRounded is set if a jq filter must refuse an object with a large integer.
	isRounded bool
}

// Create creates an object, and fails if it exists.
func (out *Output) Create(object any) { out.create("Create", object) }

// CreateIfNotExists creates an object, and leaves an existing one alone.
func (out *Output) CreateIfNotExists(object any) { out.create("CreateIfNotExists", object) }

// CreateOrUpdate creates an object or replaces it whole, finalizers included.
func (out *Output) CreateOrUpdate(object any) { out.create("CreateOrUpdate", object) }

// Delete deletes an object and its dependents, and holds the queue for 1 to 20 seconds meanwhile.
//
// Under hookset-operator, each of the three deletes lapses for an object of a snapshot that has been replaced,
// or whose watched fields have changed. The stock operator deletes whatever has the name.
func (out *Output) Delete(ref Ref) { out.add(operation{name: "Delete", ref: ref}) }

// DeleteInBackground deletes an object without waiting for it or its dependents.
func (out *Output) DeleteInBackground(ref Ref) {
	out.add(operation{name: "DeleteInBackground", ref: ref})
}

// DeleteNonCascading deletes an object and leaves its dependents.
func (out *Output) DeleteNonCascading(ref Ref) {
	out.add(operation{name: "DeleteNonCascading", ref: ref})
}

// MergePatch applies an RFC 7386 patch, which must not be empty.
func (out *Output) MergePatch(ref Ref, patch any, options PatchOptions) {
	body := encode(patch)
	if body[0] != '{' || body == "{}" {
		abort("the merge patch for %s must be an object that is not empty", ref)
	}
	out.add(operation{name: "MergePatch", ref: ref, options: options, bodyKey: "mergePatch", body: body})
}

// JSONPatch applies at least one step of an RFC 6902 patch.
func (out *Output) JSONPatch(ref Ref, steps []PatchStep, options PatchOptions) {
	if len(steps) == 0 {
		abort("the JSON patch for %s has no steps", ref)
	}
	for _, step := range steps {
		if step.Op == "" || !strings.HasPrefix(step.Path, "/") {
			abort("a step of the JSON patch for %s needs an Op, and a Path that starts with a slash", ref)
		}
	}
	out.add(operation{name: "JSONPatch", ref: ref, options: options, bodyKey: "jsonPatch", body: encode(steps), listSteps: listPatchSteps})
}

// JQPatch replaces an object by the result of a jq filter. The filter is passed on as it is, so keep outside
// text out of it. If the filter fails, the stock operator logs the whole object. So for a Secret, or a kind
// with [Watch.Sensitive] fields, the library catches the failure and gives a fixed reason.
func (out *Output) JQPatch(ref Ref, filter string, options PatchOptions) {
	if filter == "" {
		abort("the jq patch for %s has no filter", ref)
	}
	op := operation{name: "JQPatch", ref: ref, options: options, bodyKey: "jqFilter"}
	op.isRounded = out.in.isRounded && !out.in.replay.isOfEarlierRelease()
	enclosed := "(" + filter + "\n)" // it may end with a comment
	if out.job.policyFor(ref).Guards() && !out.in.replay.isOfEarlierRelease() {
		const catchHalts = `def halt_error: error; def halt_error(_): error; `
		const isOneObject = `length==1 and (try (.[0]|[.apiVersion,.kind]|all(type=="string" and .!="")) catch false)`
		const reason = "the filter fails, or gives no single object; the cause is withheld, since it can quote a credential"
		filter = string(appendRefusal([]byte(catchHalts+"[try "+enclosed+" catch null]|if "+isOneObject+" then .[0]"), reason))
		enclosed = filter
	}
	if suffix := op.appendNumberCheck(nil); suffix != nil {
		filter = enclosed + string(suffix)
	}
	op.body = encode(filter)
	out.add(op)
}

func (out *Output) create(name string, object any) {
	body := encode(object)
	parsed := gjson.Parse(body)
	metadata := member(parsed, "metadata")
	ref := Ref{
		member(parsed, "apiVersion").Str, member(parsed, "kind").Str,
		member(metadata, "namespace").Str, member(metadata, "name").Str,
	}
	generatesName := ref.Name == "" && name == "Create"
	if generatesName {
		ref.Name = member(metadata, "generateName").Str
	}
	out.add(operation{name: name, ref: ref, bodyKey: "object", body: body, generatesName: generatesName})
}

func (out *Output) add(op operation) {
	out.checkOpen()
	if op.ref.APIVersion == "" || op.ref.Kind == "" || op.ref.Name == "" {
		abort("operation %s needs an apiVersion, a kind and a name, but has %q", op.name, op.ref)
	}
	if out.in.isRounded && op.bodyKey != "jqFilter" && numbers.AnyLarge(op.body) {
		abort("operation %s of %s holds %s", op.name, op.ref, whyRounded)
	}
	if count := len(out.operations); count == cap(out.operations) {
		// It doubles, where append would copy a long list many times over.
		out.operations = append(make([]operation, 0, 2*count+1), out.operations...)
	}
	out.operations = append(out.operations, op)
}

// encodeOperations writes one JSON document a line.
func encodeOperations(operations []operation) []byte {
	var all bytes.Buffer // which doubles, where append would copy a long output many times over
	var dst []byte
	for _, op := range operations {
		dst = append(dst[:0], '{')
		dst = appendUnlessEmpty(dst, "operation", op.name)
		if op.bodyKey != "object" {
			dst = appendUnlessEmpty(dst, "apiVersion", op.ref.APIVersion)
			dst = appendUnlessEmpty(dst, "kind", op.ref.Kind)
			dst = appendUnlessEmpty(dst, "namespace", op.ref.Namespace)
			dst = appendUnlessEmpty(dst, "name", op.ref.Name)
		}
		dst = appendUnlessEmpty(dst, "subresource", op.options.Subresource)
		if op.options.IgnoreMissingObject {
			dst = append(dst, `,"ignoreMissingObject":true`...)
		}
		if op.changes != nil {
			dst = op.appendGuardedJQ(appendKey(dst, "jqFilter"))
		} else if op.body != "" {
			dst = append(appendKey(dst, op.bodyKey), op.body...)
		}
		if all.Len() == 0 {
			const slack, longestUsual = 64, 2048 // a large run's operations are much alike
			all.Grow(len(operations) * min(len(dst)+slack, longestUsual))
		}
		all.Write(append(dst, "}\n"...))
	}
	return all.Bytes()
}

func appendUnlessEmpty(dst []byte, key, text string) []byte {
	if text == "" {
		return dst
	}
	return gjson.AppendJSONString(appendKey(dst, key), text)
}

func appendKey(dst []byte, key string) []byte {
	dst = append(appendComma(dst), '"')
	dst = append(dst, key...)
	return append(dst, `":`...)
}
