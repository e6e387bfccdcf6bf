package program

import (
	"encoding/json"
	"fmt"

	"github.com/deckhouse/deckhouse/pkg/log"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"

	"github.com/hookset/hookset/lib/internal/runfiles"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// The operator's packages log to stdout unless they are told not to.
func init() { log.SetDefault(log.NewNop()) }

// An Operation is one entry of an operations file.
type Operation struct{ objectpatch.OperationSpec }

func parseOperations(file []byte) ([]Operation, error) {
	specs, err := runfiles.ParseOperations(file)
	if err != nil {
		return nil, fmt.Errorf("the operator would refuse its operations: %w", err)
	}
	operations := make([]Operation, len(specs))
	for i, spec := range specs {
		operations[i] = Operation{spec}
	}
	return operations, nil
}

// Subject returns the object that the operation creates, or else a stub of the one that it names.
func (o Operation) Subject() kube.Object { return runfiles.Subject(o.OperationSpec) }

// Description names the operation in the operator's words.
func (o Operation) Description() string {
	return objectpatch.NewFromOperationSpec(o.OperationSpec).Description()
}

// Target is as for an Entry.
func (o Operation) Target() string { return fmt.Sprint(o.Operation, " ", kube.KeyOf(o.Subject())) }

// SplitEntries returns each entry of a file that the operator has accepted, as JSON.
func SplitEntries(file []byte) []json.RawMessage {
	entries, err := runfiles.Decode[json.RawMessage](file)
	if err == nil {
		return entries
	}
	documents, _ := runfiles.Decode[any](file) // it is YAML
	for _, document := range documents {
		entry, _ := json.Marshal(document) // the operator has marshalled it too
		entries = append(entries, entry)
	}
	return entries
}
