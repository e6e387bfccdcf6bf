package hook

import (
	"fmt"
	"slices"
	"strings"
)

func finalizersField() Path { return Field("metadata", "finalizers") }

// WithFinalizer returns a Watch with the fields and permissions for one finalizer, such as
// "example.com/cleanup". Kubernetes keeps a deleted object until all of its finalizers are removed.
func (w Watch) WithFinalizer(name string) Watch {
	w.finalizer = name
	return w.with(func(j *Job, w *Watch) error {
		if domain, rest, _ := strings.Cut(name, "/"); domain == "" || rest == "" {
			return fmt.Errorf("finalizer %q must be a domain and a name, as in example.com/cleanup", name)
		}
		if name != w.finalizer {
			return fmt.Errorf("it has the finalizers %q and %q, but may have only one", name, w.finalizer)
		}
		w.need(finalizersField(), deletionField())
		j.Writes = append(j.Writes, w.Permit("get", "update"))
		return nil
	})
}

// HasFinalizer reports whether the object has the finalizer of its Watch. Do nothing that needs a
// cleanup before it does: the object could be deleted first.
func (o Object) HasFinalizer() bool {
	return slices.Contains(o.finalizers(), o.snapshot.watch.finalizer)
}

// AddFinalizer puts the finalizer of the object's Watch on it, with a guarded write that brings another
// run. It does nothing to an object that has the finalizer or is [Object.Deleting].
func (out *Output) AddFinalizer(object Object) {
	if !object.HasFinalizer() && !object.Deleting() {
		out.Update(object, Set(finalizersField(), append(object.finalizers(), object.snapshot.watch.finalizer)))
	}
}

// RemoveFinalizer takes the finalizer of the object's Watch off it, if it is there. Other finalizers stay.
// Call it when a snapshot shows that the cleanup is done, since an operation of the same run may be refused.
func (out *Output) RemoveFinalizer(object Object) {
	if object.HasFinalizer() {
		isOurs := func(name string) bool { return name == object.snapshot.watch.finalizer }
		out.Update(object, Set(finalizersField(), slices.DeleteFunc(object.finalizers(), isOurs)))
	}
}

func (o Object) finalizers() (names []string) {
	if watch := &o.snapshot.watch; watch.finalizer == "" {
		abort("a finalizer is used, but binding %q lacks WithFinalizer", watch.Name)
	}
	for name := range o.List(finalizersField()) {
		names = append(names, name.Str)
	}
	return names
}
