package hook

import (
	"fmt"
	"slices"
)

// Own and Keep are no methods of Output, because a program that calls methods by reflection, as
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
//   - A child that is not wanted is deleted. The operator's delete has no precondition: if the object
//     is replaced between the snapshot and the delete, its replacement is deleted.
//
// An object without that label and owner reference is never written. Call Own at most once a run for
// each owner. The children of an owner for which it is not called, or that is [Object.Deleting], stay as they are.
//
// The result is a condition of the type Ready, for [Output.SetCondition]. Its Reason is one of:
//
//   - Reconciled, the only one with the Status True: every child is as wanted, each Deployment, StatefulSet
//     and DaemonSet has rolled out, and no child has a Ready condition that is not True;
//   - Progressing: that is not so yet;
//   - NameTaken: a foreign object has the name of a wanted one;
//   - Invalid: a wanted object cannot be a child, as in another namespace, and so no child is written;
//   - Deleting: the owner is.
func Own(out *Output, owner Object, wanted ...any) Condition {
	if watch := &owner.snapshot.watch; !watch.hasChildren {
		abort("Own is called for an object of binding %q, which lacks WithChildren", watch.Name)
	}
	if owner.UID() == "" {
		abort("%s has no uid, which an owner needs", owner.Ref())
	}
	if owner.Deleting() {
		return notReady("Deleting", owner.Ref().String()+" is being deleted")
	}
	return out.familyOf(owner.snapshot.watch.Name).keep(parent{owner.Ref(), owner.UID()}, wanted)
}

// Keep is [Own] for the objects that the hook itself owns, whose Watches are [Watch.Owned].
// They have the label and no controlling owner reference, may be in any namespace, and outlast the hook.
// One call names all of them: any other object that those Watches see with the hook's label is deleted.
func Keep(out *Output, wanted ...any) Condition {
	f := out.familyOf("")
	if len(f.kinds) == 0 {
		abort("Keep is called, but no Watch is Owned")
	}
	return f.keep(parent{}, wanted)
}

// A parent is an owner. The zero value is the hook itself.
type parent struct {
	ref Ref
	uid string
}

// A family is what exists of the children of one Watch, or of the hook itself.
type family struct {
	out      *Output
	kinds    []*snapshot
	existing map[Ref]Object
	// children are the hook's own, by their owner's uid.
	children map[string][]Object
	kept     map[parent]bool
}

// familyLedger has each family by its owners' binding.
type familyLedger map[string]*family

func (familyLedger) close(*Output) {}

func (out *Output) familyOf(binding string) *family {
	families := ledgerOf(out, func() familyLedger { return familyLedger{} })
	if f := families[binding]; f != nil {
		return f
	}
	f := &family{out: out, existing: map[Ref]Object{}, children: map[string][]Object{}, kept: map[parent]bool{}}
	for _, kind := range out.in.context.snapshots {
		if kind.watch.narrow != nil && kind.watch.owner == binding {
			f.add(kind)
		}
	}
	families[binding] = f
	return f
}

func (f *family) add(kind *snapshot) {
	f.kinds = append(f.kinds, kind)
	for object := range f.out.in.Snapshot(kind.watch) {
		if _, repeated := f.existing[object.Ref()]; repeated {
			continue
		}
		f.existing[object.Ref()] = object
		if uid, isOurs := f.ownerOf(object); isOurs {
			f.children[uid] = append(f.children[uid], object)
		}
	}
}

// ownerOf needs the label too, since other controllers may keep children for the same owner.
func (f *family) ownerOf(object Object) (uid string, isOurs bool) {
	for _, reference := range object.Get(ownersField()).Array() {
		if reference.Get("controller").Bool() {
			uid = reference.Get("uid").Str
		}
	}
	return uid, member(object.Get(Field("metadata", "labels")), ownerLabel).Str == f.out.hook
}

func (f *family) keep(owner parent, wanted []any) Condition {
	if f.kept[owner] {
		abort("Own or Keep is called twice for one owner, so each call would delete the children of the other")
	}
	f.kept[owner] = true
	manifests, isWanted, err := f.readAll(owner, wanted)
	if err != nil {
		f.out.in.Log.Warn("cannot keep children: " + err.Error())
		return notReady("Invalid", err.Error())
	}
	var taken, awaited []string
	for _, m := range manifests {
		child, exists := f.existing[m.ref]
		switch {
		case !exists:
			f.out.CreateIfNotExists(m.toCreate(owner))
			awaited = append(awaited, m.ref.String()+" does not exist yet")
		case child.Deleting():
			awaited = append(awaited, m.ref.String()+" is being deleted, and will be created anew")
		case !f.owns(owner, child):
			taken = append(taken, m.ref.String()+" exists and is not owned by "+f.describe(owner))
		default:
			awaited = append(awaited, f.repair(child, m))
		}
	}
	for _, child := range f.children[owner.uid] {
		if !isWanted[child.Ref()] && !child.Deleting() {
			f.out.DeleteInBackground(child.Ref())
			awaited = append(awaited, child.Ref().String()+" is no longer wanted, but still exists")
		}
	}
	for _, message := range taken {
		f.out.in.Log.Warn(message + ", so it is left alone")
	}
	return readiness(taken, slices.DeleteFunc(awaited, func(message string) bool { return message == "" }))
}

func (f *family) readAll(owner parent, wanted []any) (manifests []manifest, isWanted map[Ref]bool, _ error) {
	isWanted = map[Ref]bool{}
	for _, object := range wanted {
		m, err := readManifest(object, owner, f.out.hook, f.kinds)
		if err != nil {
			return nil, nil, err
		}
		if isWanted[m.ref] {
			return nil, nil, fmt.Errorf("%s is wanted twice", m.ref)
		}
		isWanted[m.ref] = true
		manifests = append(manifests, m)
	}
	return manifests, isWanted, nil
}

func (f *family) owns(owner parent, child Object) bool {
	uid, isOurs := f.ownerOf(child)
	return isOurs && uid == owner.uid
}

func (f *family) describe(owner parent) string {
	if owner.uid == "" {
		return f.out.hook + " (label " + ownerLabel + ")"
	}
	return owner.ref.String()
}
