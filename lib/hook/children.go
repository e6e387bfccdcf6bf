package hook

import (
	"slices"
	"strings"
)

// The functions here are no methods of Output, because a program that calls methods by reflection, as
// client-go does, links every exported method.

// Own makes the owner's children be exactly the wanted objects, each of a kind that is given to
// [Watch.WithChildren]. A wanted object is anything that encoding/json marshals to a manifest. Its name and
// namespace default to the owner's, and its status and null fields are ignored.
//
//   - A missing child is created, with the label hookset.io/owner and an owner reference. Kubernetes
//     deletes it when the owner goes.
//   - A child that differs is repaired with a guarded write, as by [Output.Update]. A field that an
//     earlier run has set and this one does not is removed. What others have added stays, also in
//     lists whose elements have a name or another key, such as containers, env and ports.
//   - A ConfigMap, Secret or role binding that no update can change is replaced. The first two stay
//     until the API server has accepted their replacement under a trial name.
//   - A Job with ttlSecondsAfterFinished runs once: its owner notes that it has finished, before it can expire.
//   - A wanted object is adopted if the owner is its controller already, or if it was the child of an owner
//     of this name and has lost its reference, as in a restore from a backup.
//   - A child that is not wanted is deleted. If someone replaces it between the snapshot and
//     the delete, hookset-operator leaves the replacement, and the stock operator deletes that.
//
// Any other object without that label and owner reference is never written, and nothing is written into a wanted
// Namespace until that is a child. Call Own at most once a run for each owner. The children of an owner
// for which it is not called, or that is [Object.Deleting], stay as they are.
//
// The result is a condition of the type Ready, for [Output.SetCondition]. Its Reason is one of:
//
//   - Reconciled, the only one with the Status True: every child is as wanted, and ready by the rules of
//     kstatus, with the few differences that docs/reference/children.md lists;
//   - Progressing: that is not so yet;
//   - Stalled: a child has been written five times or more, and the write does not hold; see [Output];
//   - Failed: a child has failed, as a Job can, or cannot be made as wanted;
//   - NameTaken: a foreign object has the name of a wanted one;
//   - Invalid: a wanted object cannot be a child, as in another namespace, and so no child is written;
//   - Deleting: the owner is;
//   - Paused, with the Status Unknown: the owner has the annotation hookset.io/paused, and so no child is written.
//
// A wanted object whose kind or fields no child's Watch has fails the call of a [Reconcile]. Elsewhere it is
// Invalid, unless every owner has one: the mistake is then most likely the hook's, and the run fails.
func Own(out *Output, owner Object, wanted ...any) Condition {
	p := parentOf(owner)
	if owner.isPaused() {
		return pausedCondition()
	}
	if out.postponed[owner.Ref()] {
		return notReady("Progressing", "an attempt for "+owner.Ref().String()+" is postponed")
	}
	if owner.Deleting() {
		return notReady("Deleting", owner.Ref().String()+" is being deleted")
	}
	return out.familyOf(owner.snapshot).keep(p, wanted)
}

// Once marks a wanted object, for [Own] or [Keep], that is created if it is missing and then never repaired,
// such as a Job or a Secret with a generated password. Like any child, it is deleted when it is no longer wanted.
func Once(wanted any) any { return createdOnce{wanted} }

type createdOnce struct{ object any }

// Children returns the owner's existing children, in the order of their Watches and snapshots.
func Children(out *Output, owner Object) []Object {
	p := parentOf(owner)
	return out.familyOf(owner.snapshot).childrenOf(p)
}

// IsChild reports whether an object exists and is the owner's, so that [Own] may write it. Ask before
// you act on an object by other means, as when you put something into a Namespace that an owner names.
func IsChild(out *Output, owner Object, object Ref) bool {
	p := parentOf(owner)
	f := out.familyOf(owner.snapshot)
	if !slices.ContainsFunc(f.kinds, func(kind *snapshot) bool { return kind.watch.isOfKind(object) }) {
		abort("IsChild is asked about the apiVersion %q and the kind %q, for which there is no child's Watch", object.APIVersion, object.Kind)
	}
	return f.hasChild(p, object)
}

func parentOf(owner Object) parent {
	if watch := &owner.snapshot.watch; !watch.hasChildren {
		abort("Own, Children or IsChild is called for an object of binding %q, which lacks WithChildren", watch.Name)
	}
	if owner.UID() == "" {
		abort("%s has no uid, which an owner needs", owner.Ref())
	}
	return parent{owner.Ref(), owner.UID(), owner}
}

// Keep is [Own] for the objects that the hook itself owns, whose Watches are [Watch.Owned].
// They have the label and no controlling owner reference, may be in any namespace, and outlast the hook.
// One call names all of them: any other object that this installation's Keep has made is deleted.
// A Job gets no ttlSecondsAfterFinished, since only the Job itself shows that it has run.
func Keep(out *Output, wanted ...any) Condition {
	if out.isCall {
		abort("Keep is called in a Reconcile, where each call would delete the objects of the others; call it in Run")
	}
	f := out.familyOf(&snapshot{})
	if len(f.kinds) == 0 {
		abort("Keep is called, but no Watch is Owned")
	}
	return f.keep(parent{}, wanted)
}

// A parent is an owner. The zero value is the hook itself.
type parent struct {
	ref Ref
	uid string
	// object is the owner itself.
	object Object
}

// A family is what exists of the children of one Watch, or of the hook itself.
type family struct {
	out    *Output
	owners *snapshot
	kinds  []*snapshot
	kept   map[string]bool
	// sound counts the owners that are not known to want an object of the wrong shape.
	sound int
}

// familyLedger has each family by its owners' binding.
type familyLedger map[string]*family

func (familyLedger) close(*Output) {}

// familyOf takes an empty snapshot for the hook itself.
func (out *Output) familyOf(owners *snapshot) *family {
	binding := owners.watch.Name
	families := ledgerOf(out, func() familyLedger { return familyLedger{} })
	if f := families[binding]; f != nil {
		return f
	}
	f := &family{out: out, owners: owners, kinds: out.in.childSnapshots(binding), kept: map[string]bool{}, sound: len(owners.rows)}
	families[binding] = f
	return f
}

func (in *Input) childSnapshots(owners string) (kinds []*snapshot) {
	for _, kind := range in.context.snapshots {
		if kind.watch.narrow != nil && kind.watch.owner == owners {
			kinds = append(kinds, in.snapshotOf(kind.watch))
		}
	}
	return kinds
}

// existing returns an object, whoever owns it, from the first Watch that shows it.
func (f *family) existing(ref Ref) (_ Object, exists bool) {
	for _, kind := range f.kinds {
		if !kind.watch.isOfKind(ref) {
			continue
		}
		if object, exists := f.out.find(kind, ref.Namespace, ref.Name); exists {
			return object, true
		}
	}
	return Object{}, false
}

func (f *family) childrenOf(owner parent) (children []Object) {
	for _, kind := range f.kinds {
		f.out.noteRead(kind, read{Controller: owner.uid})
		for _, r := range kind.controlledBy(owner.uid) {
			child := Object{kind, r}
			first, _ := f.existing(child.Ref())
			if _, isOurs := f.ownerOf(child); isOurs && &first.row[0] == &r[0] {
				children = append(children, child)
			}
		}
	}
	return children
}

// ownerOf needs the label too, since other controllers may keep children for the same owner.
func (f *family) ownerOf(object Object) (uid string, isOurs bool) {
	uid = controllerOf(object)
	origin := originOf(object)
	isOrphan := uid == "" && origin != "" && !strings.HasPrefix(origin, installationPrefix)
	return uid, hookOf(object) == f.out.hook && !isOrphan
}

func (f *family) keep(owner parent, wanted []any) Condition {
	if f.kept[owner.uid] {
		abort("Own or Keep is called twice for one owner, so each call would delete the children of the other")
	}
	f.kept[owner.uid] = true
	r := reconciliation{family: f, owner: owner, wanted: map[Ref]bool{}, missing: map[Ref]bool{}, noted: owner.notedJobs(), finished: map[string]finishedJob{}}
	manifests, err := r.readAll(wanted)
	if err != nil {
		f.out.in.Log.Warn("cannot keep children: " + err.Error())
		return notReady("Invalid", err.Error())
	}
	earlier := len(f.out.operations)
	for _, m := range manifests {
		r.ensure(m)
	}
	r.deleteUnwanted()
	r.noteFinishedJobs()
	r.checkStalled(f.out.operations[earlier:])
	return r.condition()
}

func (f *family) hasChild(owner parent, ref Ref) bool {
	child, exists := f.existing(ref)
	if !exists {
		return false
	}
	uid, isOurs := f.ownerOf(child)
	return isOurs && uid == owner.uid
}

func (f *family) describe(owner parent) string {
	if owner.uid == "" {
		return f.out.hook + " (label " + ownerLabel + ")"
	}
	return owner.ref.String()
}
