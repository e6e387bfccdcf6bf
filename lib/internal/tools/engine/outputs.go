package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	sdk "github.com/deckhouse/module-sdk/pkg"
	"github.com/flant/addon-operator/pkg/utils"
	operatorhook "github.com/flant/shell-operator/pkg/hook"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
)

// outputs are a run's files as the operators' own parsers read them.
type outputs struct {
	rawOperations, rawMetrics []byte

	operations  []sdk.PatchCollectorOperation
	valuesPatch utils.ValuesPatch
	metrics     []operatorhook.MetricOperation
}

func (run invocation) outputs(hook string) (o outputs, err error) {
	read := func(name string) []byte {
		content, readErr := os.ReadFile(filepath.Join(run.dir, name))
		if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
		return content
	}
	o.rawOperations, o.rawMetrics = read("operations.json"), read("metrics.json")
	rawPatch := read("values-patch.json")
	if err != nil {
		return o, err
	}
	if o.operations, err = objectpatch.ParseOperations(o.rawOperations); err != nil {
		return o, fmt.Errorf("the operator would refuse its operations: %w", err)
	}
	if o.metrics, err = operatorhook.MetricOperationsFromBytes(o.rawMetrics, hook); err == nil {
		err = operatorhook.ValidateOperations(o.metrics)
	}
	if err != nil {
		return o, fmt.Errorf("the operator would refuse its metrics: %w", err)
	}
	patch, err := utils.ValuesPatchFromBytes(rawPatch)
	if err != nil {
		// The parser's own error quotes the whole patch.
		return o, errors.New("addon-operator would refuse its values patch, which is not a JSON patch")
	}
	o.valuesPatch = *patch
	return o, nil
}
