package program

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorhook "github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// Outputs are a run's files, as they are and as the operators' own parsers read them.
type Outputs struct {
	RawOperations, RawMetrics []byte

	Operations  []Operation
	ValuesPatch ValuesPatch
	Metrics     []operatorhook.MetricOperation
	Response
}

// outputs reads what a hook has written.
func (f files) outputs(hook string) (Outputs, error) {
	if err := f.checkOutputs(); err != nil {
		return Outputs{}, err
	}
	rawOperations, operationsErr := f.Read(protocol.OperationsPath)
	rawMetrics, metricsErr := f.Read(protocol.MetricsPath)
	rawPatch, patchErr := f.Read(protocol.ValuesPatchPath)
	if err := errors.Join(operationsErr, metricsErr, patchErr); err != nil {
		return Outputs{}, err
	}
	operations, err := parseOperations(rawOperations)
	if err != nil {
		return Outputs{}, err
	}
	if _, err := runfiles.Decode[struct{}](rawMetrics); errors.Is(err, runfiles.ErrTooMany) {
		return Outputs{}, fmt.Errorf("its metrics file is refused: %w", err)
	}
	metrics, err := operatorhook.MetricOperationsFromBytes(rawMetrics, hook)
	if err == nil {
		err = operatorhook.ValidateOperations(metrics)
	}
	if err != nil {
		return Outputs{}, fmt.Errorf("the operator would refuse its metrics: %w", err)
	}
	patch, err := ParseValuesPatch(rawPatch)
	if err != nil {
		return Outputs{}, err
	}
	response, err := f.response()
	if err != nil {
		return Outputs{}, err
	}
	return Outputs{
		RawOperations: rawOperations, RawMetrics: rawMetrics,
		Operations: operations, ValuesPatch: patch, Metrics: metrics, Response: response,
	}, nil
}

func (f files) notes() *protocol.Notes {
	if f.checkOutputs() != nil {
		return nil
	}
	return f.Notes()
}

// Series writes a metric as name or name{label="value"}.
func Series(name string, labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", key, labels[key]))
	}
	if len(pairs) == 0 {
		return name
	}
	return name + "{" + strings.Join(pairs, ",") + "}"
}
