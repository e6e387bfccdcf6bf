package hook

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/overlay"
)

// A child's origin is "installation NAME" if Keep has made it, and "owner KIND NAMESPACE/NAME UID" if Own has.
const installationPrefix = "installation "

func originField() Path { return Field("metadata", "annotations", originAnnotation) }

func originOf(child Object) string {
	return member(child.Get(Field("metadata", "annotations")), originAnnotation).Str
}

// ownerPrefix is an origin without the uid, which a restored owner does not keep.
func (p parent) ownerPrefix() string { return "owner " + p.ref.String() + " " }

func (f *family) originFor(owner parent) string {
	if owner.uid == "" {
		return installationPrefix + f.out.settings.installationName()
	}
	return owner.ownerPrefix() + owner.uid
}

// addOrigin leaves the origin of an object that another installation has made and may delete.
func (r *reconciliation) addOrigin(m *manifest) {
	if m.watch.installed || r.out.in.replay.isOfEarlierRelease() {
		return
	}
	origin := r.originFor(r.owner)
	if r.owner.uid == "" {
		if child, exists := r.existing(m.ref); exists {
			origin = cmp.Or(originOf(child), origin)
		}
	}
	overlay.Members(m.content, "metadata", "annotations")[originAnnotation] = origin
}

// mayDelete takes one of the owner's children. For Keep the label says too little: an orphan has it too, and so
// has what another installation keeps.
func (r *reconciliation) mayDelete(child Object) bool {
	return r.owner.uid != "" || originOf(child) == r.originFor(r.owner) || child.snapshot.watch.installed || r.out.in.replay.isOfEarlierRelease()
}

// adoption returns the changes that make a wanted object the owner's child, or none if it is someone else's.
func (r *reconciliation) adoption(object Object) []Change {
	controller, label, origin := controllerOf(object), hookOf(object), originOf(object)
	switch {
	case r.owner.uid == "":
		return nil
	case controller == r.owner.uid && label == "":
		return []Change{Set(Field("metadata", "labels", ownerLabel), r.out.hook)}
	case controller != "" || label != r.out.hook:
		return nil
	case origin == r.originFor(r.owner) || (origin == "" && r.mayHaveMade(object)):
		// The owner may be on its way out with --cascade=orphan, which its snapshot does not show yet. A reference
		// would then get the object deleted. So this run leaves an origin without a uid, and the next one adopts.
		return []Change{Set(originField(), r.owner.ownerPrefix())}
	case !strings.HasPrefix(origin, r.owner.ownerPrefix()):
		return nil
	}
	references := []json.RawMessage{json.RawMessage(encode(r.owner.reference()))}
	for reference := range object.List(ownersField()) {
		if reference.Get("uid").Str != r.owner.uid {
			references = append(references, json.RawMessage(reference.Raw))
		}
	}
	return []Change{Set(ownersField(), references), Set(originField(), r.originFor(r.owner))}
}

// mayHaveMade is for an orphan without an origin, as earlier releases leave it. It goes only to an owner in its own
// namespace, since a tenant can give a cluster-scoped owner any name, and never if Keep may have made it.
func (r *reconciliation) mayHaveMade(orphan Object) bool {
	ref, owner := orphan.Ref(), r.owner.ref
	labels, _ := decoded(orphan.Get(Field("metadata", "labels"))).(map[string]any)
	isKept := func(w Watch) bool {
		return w.narrow != nil && w.owner == "" && w.isOfKind(ref) && w.selects(ref, labels)
	}
	if owner.Namespace == "" || slices.ContainsFunc(r.out.job.Watches, isKept) {
		return false
	}
	// Of several owners it is the one with the longest name that starts the orphan's.
	r.out.noteRead(r.owners, read{})
	names, name := r.owners.inNamespace(owner.Namespace), ref.Name
	for names[name] == nil && strings.Contains(name, "-") {
		name = name[:strings.LastIndex(name, "-")]
	}
	return len(names) == 1 || name == owner.Name
}

func controllerOf(object Object) (uid string) {
	return controllerIn(object.raw(object.slot(ownersField())))
}

func controllerIn(references string) (uid string) {
	gjson.Parse(references).ForEach(func(_, reference gjson.Result) bool {
		if reference.Get("controller").Bool() {
			uid = reference.Get("uid").Str
		}
		return true
	})
	return uid
}

func hookOf(object Object) string {
	return member(object.Get(Field("metadata", "labels")), ownerLabel).Str
}
