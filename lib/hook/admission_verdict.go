package hook

import "cmp"

// A Verdict is the answer of [Admission.Validate].
//
// The operator logs every message and warning. Credentials of the request's objects are masked in them,
// but not one that is short, changed or from elsewhere. So name fields, and quote no value that may be secret.
type Verdict struct {
	// Output takes operations on other objects, within the job's Writes. The operator applies them before
	// it answers, and refuses the request if one fails. They are dropped if this Verdict denies, or if the
	// request is a dry run. Another webhook may still deny, so what must follow a write belongs in a Watch.
	// A webhook cannot report gauges.
	Output *Output

	denials, warnings []string
}

// Deny refuses the request. The client sees the messages of all calls.
func (v *Verdict) Deny(message string) {
	v.denials = append(v.denials, cmp.Or(oneLine(message), "no reason is given"))
}

// Warn gives the client a warning, whether the request is allowed or not.
func (v *Verdict) Warn(message string) { v.warnings = appendWarning(v.warnings, message) }

// A Mutation is the answer of [Admission.Mutate]: a [Draft] of the request's object, whose edits become a patch.
//
// The operator logs the patch with every value in it. So setting a field that holds credentials, such
// as a Secret's data, fails the run. Never copy a credential to another field either.
type Mutation struct {
	Draft
	warnings []string
}

// Warn gives the client a warning; see [Verdict] for what it must not hold.
func (m *Mutation) Warn(message string) { m.warnings = appendWarning(m.warnings, message) }

// appendWarning takes out control characters, for which the API server would drop the warning.
func appendWarning(warnings []string, message string) []string {
	runes := []rune(message)
	for i, r := range runes {
		if r < ' ' || (r >= 0x7f && r <= 0x9f) {
			runes[i] = ' '
		}
	}
	if message = oneLine(string(runes)); message == "" {
		return warnings
	}
	return append(warnings, message)
}
