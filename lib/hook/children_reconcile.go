package hook

import (
	"cmp"
	"fmt"
)

// A reconciliation is one call of Own or Keep.
type reconciliation struct {
	*family
	owner  parent
	wanted map[Ref]bool
	// missing holds, without their names, the wanted objects with data that are no children yet, and the claims that are not bound.
	missing map[Ref]bool
	// noted are the finished Jobs as the owner lists them, and finished as it should.
	noted, finished map[string]finishedJob
	// Each of these holds the first message of its kind.
	taken, failed, stalled, awaited string
}

func (r *reconciliation) readAll(wanted []any) (manifests []manifest, err error) {
	for _, object := range wanted {
		var m manifest
		mistake := protect(func() error {
			m, err = readManifest(object, r.owner, r.out.hook, r.kinds)
			return nil
		})
		if mistake != nil {
			r.sound--
			if r.sound <= 0 || r.out.isCall {
				check(mistake)
			}
		}
		if err := cmp.Or(mistake, err); err != nil {
			return nil, err
		}
		if r.wanted[m.ref] {
			return nil, fmt.Errorf("%s is wanted twice", m.ref)
		}
		r.wanted[m.ref] = true
		manifests = append(manifests, m)
	}
	return manifests, nil
}

func (r *reconciliation) ensure(m manifest) {
	child, exists := r.existing(m.ref)
	isChild := r.hasChild(r.owner, m.ref)
	isUnbound := isChild && holdsData(m.ref) && m.ref.Kind == "PersistentVolumeClaim" && statusOf(child, "phase").Str != "Bound"
	if holdsData(m.ref) && (!isChild || child.Deleting() || isUnbound) {
		r.missing[withoutName(m.ref)] = true
	}
	job := r.holdExpiry(&m)
	m.addOutline()
	r.addOrigin(&m)
	switch {
	case r.waitsForNamespace(m.ref): // the Namespace's own message says why
	case r.out.in.isRounded && (m.hasLargeInteger || (isChild && child.checkAllExact(child.snapshot.fields) != nil)):
		r.fail(m.ref.String() + " holds " + whyRounded)
	case job.Outcome != "" && (!exists || child.Deleting()):
		r.checkExpired(m.ref, job)
	case !exists:
		r.create(m)
		r.await(m.ref.String() + " does not exist yet")
	case child.Deleting():
		r.await(m.ref.String() + " is being deleted, and will be created anew")
	case !isChild:
		r.adopt(child)
	case m.isOnce:
		r.letExpire(child, m)
		r.noteOutcome(child, job)
		r.checkReady(child)
	case r.repair(child, m):
		r.noteOutcome(child, job)
		r.checkReady(child)
	}
}

func (r *reconciliation) create(m manifest) {
	r.out.CreateIfNotExists(m.toCreate(r.owner))
	if m.isOnce { // its content may differ at each try
		r.out.operations[len(r.out.operations)-1].intent = "once"
	}
}

func (r *reconciliation) adopt(object Object) {
	if changes := r.adoption(object); changes != nil {
		r.out.Update(object, changes...)
		r.await(object.Ref().String() + " is being adopted")
		return
	}
	message := object.Ref().String() + " exists and is not owned by " + r.describe(r.owner)
	r.out.in.Log.Warn(message + ", so it is left alone")
	r.taken = cmp.Or(r.taken, message)
}

// waitsForNamespace also holds for a Namespace that this run creates, since someone else may be first.
func (r *reconciliation) waitsForNamespace(ref Ref) bool {
	namespace := namespaceOf(ref)
	if !r.wanted[namespace] {
		return false
	}
	existing, _ := r.existing(namespace)
	return !r.hasChild(r.owner, namespace) || existing.Deleting()
}

func namespaceOf(ref Ref) Ref { return Ref{APIVersion: "v1", Kind: "Namespace", Name: ref.Namespace} }

func (r *reconciliation) deleteUnwanted() {
	for _, child := range r.childrenOf(r.owner) {
		ref := child.Ref()
		if r.wanted[ref] || child.Deleting() || !r.mayDelete(child) || r.awaitsReplacement(ref) {
			continue
		}
		if r.owner.uid != "" || r.out.postponed == nil { // or it may be left out only because its attempt is postponed
			r.out.DeleteInBackground(ref)
		}
		r.await(ref.String() + " is no longer wanted, but still exists")
	}
}

// awaitsReplacement holds for unwanted data while a wanted object of its kind and namespace is missing or unbound,
// as after a rename. It holds too for the data in a Namespace that waits so.
func (r *reconciliation) awaitsReplacement(ref Ref) bool {
	namespace := namespaceOf(ref)
	isInOldNamespace := r.hasChild(r.owner, namespace) && !r.wanted[namespace] && r.missing[withoutName(namespace)]
	return holdsData(ref) && (r.missing[withoutName(ref)] || isInOldNamespace)
}

func withoutName(ref Ref) Ref {
	ref.Name = ""
	return ref
}

func (r *reconciliation) await(message string) { r.awaited = cmp.Or(r.awaited, message) }

func (r *reconciliation) fail(message string) {
	r.out.in.Log.Warn(message)
	r.failed = cmp.Or(r.failed, message)
}

// checkStalled takes the operations that the reconciliation has asked for. Its message holds no count and
// no time, with which each try would bring a write of the owner.
func (r *reconciliation) checkStalled(operations []operation) {
	switch op := r.out.waits.firstStalled(operations); {
	case op == nil:
	case op.changes != nil:
		r.stalled = fmt.Sprintf("%s keeps differing from what is wanted in %s: the write is refused, or a webhook or another controller undoes it", op.ref, op.changes[0].field)
	case op.bodyKey == "object":
		r.stalled = op.ref.String() + " stays missing: its creation is refused, or something deletes it again"
	default:
		r.stalled = op.ref.String() + " cannot be removed: its deletion is refused, or something creates it again"
	}
}

func (r *reconciliation) checkReady(child Object) {
	switch problem, isFailure := readinessOf(child); {
	case isFailure:
		r.failed = cmp.Or(r.failed, child.Ref().String()+" "+problem)
	case problem != "":
		r.await(child.Ref().String() + " " + problem)
	}
}

func (r *reconciliation) condition() Condition {
	switch {
	case r.taken != "":
		return notReady("NameTaken", r.taken)
	case r.failed != "":
		return notReady("Failed", r.failed)
	case r.stalled != "":
		return notReady("Stalled", r.stalled)
	case r.awaited != "":
		return notReady("Progressing", r.awaited)
	}
	return Condition{Type: "Ready", Status: "True", Reason: "Reconciled", Message: "all children are as wanted"}
}

func notReady(reason, message string) Condition {
	return Condition{Type: "Ready", Status: "False", Reason: reason, Message: message}
}
