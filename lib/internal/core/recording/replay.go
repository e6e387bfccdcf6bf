package recording

import "encoding/json"

// Circumstances are what a replay must know besides the run's inputs.
type Circumstances struct {
	// ExactNumbers is set if the operator has kept large integers exact.
	ExactNumbers bool `json:"exactNumbers,omitempty"`
	// Fields has what each binding has watched. A narrowed list has a path for each of its keys.
	Fields map[string][][]string `json:"fields,omitempty"`
	// Differences are the fields in which children have differed from what was wanted, as in "Secret a/b data.user".
	// A replay cannot always tell, since it does not have their credentials.
	Differences []string `json:"differences,omitempty"`
	// Reconciled says, by binding, which objects a hook.Reconcile has called, and what it has remembered of the others.
	Reconciled map[string]json.RawMessage `json:"reconciled,omitempty"`
}

// A Replay is what a hook on the library is told about the recording that it runs on.
type Replay struct {
	FormatVersion int `json:"formatVersion"`
	// IsByHook is set if a hook has made the recording, and no person.
	IsByHook bool `json:"isByHook"`
	// Before format 4, Differences names whole objects: those that the run has written.
	Circumstances
}
