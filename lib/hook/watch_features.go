package hook

import (
	"errors"
	"slices"
)

// features are what the With methods and Owned have added to a Watch. Their code is reached only through
// those methods, so the linker leaves it out of a hook that calls none. For the same reason their paths
// and tables are functions: a package variable would be built at the start of every run.
type features struct {
	// extensions add fields, permissions and bindings once the Watch is final.
	extensions []extension

	conditions, events, hasChildren bool
	finalizer                       string
	// lastingReason is that of the Events from WithLastingEvents.
	lastingReason string

	// narrow is set for a child's Watch, and owner is then a binding's name, or "" for the hook itself.
	narrow           func(w *Watch, filter string) string
	owner, ownerKind string
	// childFields are those that Owned has added.
	childFields Fields
	// installed is set if an installation brings the objects.
	installed bool

	// passive is set for a Watch that only webhooks read, and inRequest for the objects of a request.
	passive, inRequest bool
}

// An extension may change its Watch, and add to the job's Watches and Writes.
type extension func(*Job, *Watch) error

// A ledger is what one feature has gathered in a run.
type ledger interface {
	// close adds the operations that wait for the end of Run.
	close(*Output)
}

// ledgerOf returns the run's one ledger of a type, which starts as empty.
func ledgerOf[L ledger](out *Output, empty func() L) L {
	out.checkOpen()
	for _, existing := range out.ledgers {
		if found, is := existing.(L); is {
			return found
		}
	}
	added := empty()
	out.ledgers = append(out.ledgers, added)
	return added
}

func (out *Output) closeLedgers() {
	for _, ledger := range out.ledgers {
		ledger.close(out)
	}
	if out.callGauges != nil {
		out.gauges = out.callGauges(out.gauges)
	}
	out.mergeUpdates()
}

func deletionField() Path   { return Field("metadata", "deletionTimestamp") }
func generationField() Path { return Field("metadata", "generation") }

func (j *Job) extend() {
	j.Watches = slices.Clone(j.Watches)
	j.Writes = slices.Clip(j.Writes)
	for i := 0; i < len(j.Watches); i++ { // the list grows by the children's Watches
		watch := j.Watches[i]
		for _, extend := range watch.extensions {
			if err := extend(j, &watch); err != nil {
				abort("binding %q: %w", watch.Name, err)
			}
		}
		j.Watches[i] = watch
	}
}

func (w Watch) with(extend extension) Watch {
	w.extensions = append(slices.Clip(w.extensions), func(j *Job, w *Watch) error {
		if w.SkipUID {
			return errors.New("children, conditions, Events and finalizers need the uid that SkipUID leaves out")
		}
		if err := slices.Concat(w.Fields, w.Unguarded).validate(); err != nil {
			return err
		}
		return extend(j, w)
	})
	return w
}

func (w Watch) permitSubresource(subresource, verb string) Permission {
	permission := w.Permit(verb)
	permission.Subresource = subresource
	return permission
}

// need watches fields whole, also where the hook has narrowed a list in them.
func (w *Watch) need(fields ...Path) {
	for _, needed := range fields {
		w.Fields = w.Fields.widenedIn(needed)
		w.Unguarded = w.Unguarded.widenedIn(needed)
		if !slices.ContainsFunc(w.Fields, needed.equal) {
			w.Fields = append(w.Fields, needed)
		}
	}
}

// needAnnotation watches an annotation of the library's that holds no credential.
func (w *Watch) needAnnotation(annotation Path) {
	w.need(annotation)
	w.Public = append(slices.Clip(w.Public), annotation)
	w.OptionalFields = append(slices.Clip(w.OptionalFields), annotation)
}

// needMark watches an annotation that only the library writes.
func (w *Watch) needMark(annotation Path) {
	w.needAnnotation(annotation)
	w.Unguarded = append(w.Unguarded, annotation)
}

func (f Fields) widenedIn(whole Path) Fields {
	f = slices.Clone(f)
	for i, field := range f {
		if whole.covers(field) {
			f[i] = Field(field.keys...)
		}
	}
	return f
}
