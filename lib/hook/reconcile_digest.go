package hook

import (
	"fmt"
	"os"
	"slices"

	"github.com/hookset/hookset/lib/internal/core/backoff"
)

// digestOfProgram covers what all calls depend on: the executable, the settings and the values.
func (r *reconciler) digestOfProgram() uint64 {
	digest := backoff.Sum(0, r.in.values.document, fmt.Sprint(r.out.settings.values))
	if executable, err := os.Executable(); err == nil {
		if info, err := os.Stat(executable); err == nil {
			digest = backoff.Sum(digest, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
	}
	return digest
}

// digestOf leaves out the status of an object that has failed, whose condition would otherwise end the back-off.
func (r *reconciler) digestOf(object Object, m *objectMemory) uint64 {
	var digest uint64
	if m.Error != "" {
		digest = r.seed ^ r.out.digestOf(object)
	} else {
		digest = r.objects.addRows(r.seed, object.row)
	}
	for _, kind := range r.children {
		digest = kind.addRows(backoff.Sum(digest, ""), kind.controlledBy(object.UID())...)
	}
	for _, at := range m.Reads {
		digest = r.addRead(backoff.Sum(digest, ""), at)
	}
	return digest
}

func (r *reconciler) addRead(digest uint64, at read) uint64 {
	n := r.in.context.snapshot(at.Binding)
	switch {
	case n == nil:
		return digest
	case at.Name != "":
		return n.addRows(digest, n.inNamespace(at.Namespace)[at.Name])
	case at.Controller != "" && n.watch.narrow != nil:
		return n.addRows(digest, n.controlledBy(at.Controller)...)
	}
	if _, isKnown := r.snapshotDigests[at.Binding]; !isKnown {
		r.snapshotDigests[at.Binding] = n.addRows(0, n.rows...)
	}
	return digest ^ r.snapshotDigests[at.Binding]
}

// readsOf leaves out the object's own children, which each digest covers. A snapshot from Input counts for all calls,
// since that does not know who asks, and one call may pass on what it has read.
func (r *reconciler) readsOf(object Object, call *Output) (reads []read) {
	isListed := map[read]bool{}
	for _, n := range r.in.context.snapshots {
		if n.isRead.Load() {
			reads = append(reads, read{Binding: n.watch.Name})
			isListed[read{Binding: n.watch.Name}] = true
		}
	}
	for _, at := range call.reads {
		if !isListed[at] && !isListed[read{Binding: at.Binding}] && !r.isOfChildren(object, at) {
			reads = append(reads, at)
		}
		isListed[at] = true
	}
	return reads
}

func (r *reconciler) isOfChildren(owner Object, at read) bool {
	if !slices.Contains(r.children, r.in.context.snapshot(at.Binding)) {
		return false
	}
	child, exists := r.objectAt(at)
	return at.Controller == owner.UID() || (exists && controllerOf(child) == owner.UID())
}
