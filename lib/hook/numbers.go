package hook

import (
	"fmt"

	"github.com/hookset/hookset/lib/internal/core/numbers"
)

// The stock operator passes snapshots and operations through float64, which rounds an integer past 2^53.
// Under it, the library refuses to read or write one.

const whyRounded = "an integer past 2^53, which the operator would round; only hookset-operator keeps it"

// checkExact takes the JSON of a field.
func (o Object) checkExact(field Path, raw string) error {
	if o.snapshot.isRounded && numbers.AnyLarge(raw) {
		return fmt.Errorf("%s of %s holds %s", field, o.Ref(), whyRounded)
	}
	return nil
}

// checkAllExact takes watched fields, or parts of them.
func (o Object) checkAllExact(fields Fields) error {
	for _, field := range fields {
		slot := o.slotCovering(field)
		if slot < 0 || !numbers.AnyLarge(o.raw(slot)) {
			continue
		}
		raw := string(o.appendWatched(nil, slot))
		if err := o.checkExact(field, lookup(raw, field.keys[len(o.snapshot.fields[slot].keys):]).Raw); err != nil {
			return err
		}
	}
	return nil
}

// appendNumberCheck follows a jq filter. The stock operator would store the rounded object even if the filter changed nothing.
func (op *operation) appendNumberCheck(filter []byte) []byte {
	if !op.isRounded || hasNoLargeIntegers(op.ref) {
		return filter
	}
	filter = append(filter, "|if "...)
	if op.options.Subresource == "status" {
		filter = append(filter, ".status|"...) // the server takes nothing else
	}
	return appendRefusal(append(filter, numbers.NoneLargeInJQ+" then ."...), "the object holds "+whyRounded)
}

// hasNoLargeIntegers spares the operator a search of the objects that hooks write most.
func hasNoLargeIntegers(ref Ref) bool {
	return isConfigMapOrSecret(ref) || (ref.APIVersion == "v1" && ref.Kind == "Node") || ref.APIVersion == "certificates.k8s.io/v1"
}
