package hook

import "slices"

// Reconcile calls a function for each object of a Watch that needs it, and adds what the calls ask for to out, in the
// snapshot's order. Call it in Run, at most once for each Watch.
//
// An object needs a call if:
//
//   - it is new, or its watched fields or its children have changed;
//   - something else that its last call has read has changed. That is each object that it has got from [Lookup] or
//     wanted in [Own], the values, and each snapshot that Run or any call has taken from in before Reconcile has returned;
//   - its [Output.RunAt], or the end of its back-off, has come;
//   - its last call has asked for writes;
//   - or a resync has come, and it is not backing off.
//
// Another object is skipped, and its gauges and lasting Events stay. The memory of this is a file in the operator's
// temporary folder. Without that file, as in a new pod, each object needs a call. A run by hand, a dry run and the run of
// a Helm binding have no memory, and so call all objects, however long that takes.
//
// An error, a panic or a misuse of the library ends only that call. All that the call has asked for is dropped, the
// failure is logged, and the object backs off as with [Output.Attempt]. If the Watch has [Watch.WithConditions], the object
// gets the condition Ready with the Status False, the Reason ReconcileFailed, and the error without credentials.
//
// Calls run at the same time; see [Job.Concurrency]. So the function must use only the Output that it is given, and must
// not change a variable outside itself: a sum or a list would also lack the objects that are skipped. It cannot call
// [Keep] or set values. A call that waits needs a timeout, since the run waits for it.
//
// No call begins later than a second after the run's first. The run then ends, its writes are made, and the next run goes
// on from new snapshots. hookset-operator starts that run at once. The stock operator starts it with the next event or
// [Job.Tick], or else with HOOKSET_RETRY. Objects that have been slow or failing go last.
//
// An object with the annotation hookset.io/paused gets no call, even if it is being deleted, and its condition Ready
// says so. The Watch needs children, conditions, or that annotation in its Fields.
func Reconcile(in *Input, out *Output, watch Watch, reconcile func(object Object, out *Output) error) {
	out.needTicks("Reconcile")
	if out.isCall {
		abort("Reconcile is called within another")
	}
	r := reconciler{in: in, out: out, objects: in.snapshotOf(watch), function: reconcile, ledger: ledgerOf(out, newReconcileLedger)}
	if slices.Contains(r.ledger.bindings, watch.Name) {
		abort("Reconcile is called twice for binding %q; do both jobs in one function", watch.Name)
	}
	r.ledger.bindings = append(r.ledger.bindings, watch.Name)
	r.children = in.childSnapshots(watch.Name)

	r.load()
	r.callAll(r.dueItems())
	r.gather()
	r.save()
	r.record()
}

// A reconciler is one call of Reconcile.
type reconciler struct {
	in       *Input
	out      *Output
	function func(Object, *Output) error
	ledger   *reconcileLedger

	objects  *snapshot
	children []*snapshot
	// items are in the snapshot's order.
	items []workItem

	memory reconcileMemory
	// path is that of the memory's file, or "" if there is none.
	path string
	// seed starts each digest, and snapshotDigests has those of whole snapshots by binding.
	seed            uint64
	snapshotDigests map[string]uint64
	// recordedCalls is nil unless a replay's recording says which objects were called.
	recordedCalls map[string]bool
}

// A workItem is one object in one run.
type workItem struct {
	*objectMemory
	object   Object
	isPaused bool
	// isRepeat is set if the object is as its last call has seen it, and that call has asked for writes.
	isRepeat bool
	// call is nil unless the object has been called.
	call *call
}
