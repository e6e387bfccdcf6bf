package program

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// maxOutput bounds each file that a hook writes. It holds guarded writes to over 100,000 objects.
const maxOutput = 64 << 20

const (
	operationsFile  = "operations.json"
	metricsFile     = "metrics.json"
	valuesPatchFile = "values-patch.json"
	withheldFile    = "withheld.json"
	admissionFile   = "admission-response.json"
	conversionFile  = "conversion-response.json"
)

// Inputs are what a run is given.
type Inputs struct {
	Context []byte
	// Values is nil under shell-operator.
	Values []byte
	// ShowWithheld asks a hook built on lib/hook for the writes that it keeps from the operator.
	ShowWithheld bool
	// Sandbox is a folder from Sandbox.
	Sandbox string
}

// Files are the folder of one run.
type Files struct {
	dir       string
	variables []string // NAME=PATH

	// reviewType and request are set for a webhook run.
	reviewType string
	request    gjson.Result
}

// Sandbox makes the folder of hook.Input.Sandbox for the runs in dir.
func Sandbox(dir string) (string, error) {
	sandbox := filepath.Join(dir, "sandbox")
	// Not MkdirAll, which would bring back a dir that a signal has removed.
	if err := os.Mkdir(sandbox, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return sandbox, nil
}

// Prepare writes the files that an operator gives a run.
func Prepare(dir string, in Inputs) (Files, error) {
	type file struct {
		variable, name string
		content        []byte
	}
	wanted := []file{
		{protocol.ContextPath, "context.json", in.Context},
		{protocol.OperationsPath, operationsFile, nil},
		{protocol.MetricsPath, metricsFile, nil},
		{protocol.AdmissionPath, admissionFile, nil},
		{protocol.ValidatingPath, admissionFile, nil},
		{protocol.ConversionPath, conversionFile, nil},
	}
	if in.Values != nil {
		wanted = append(wanted,
			file{protocol.ValuesPath, "values.json", in.Values},
			file{protocol.ValuesPatchPath, valuesPatchFile, nil},
			file{protocol.ConfigValuesPath, "config-values.json", in.Values},
			file{protocol.ConfigValuesPatchPath, "config-values-patch.json", nil})
	}
	if in.ShowWithheld {
		wanted = append(wanted, file{protocol.WithheldPath, withheldFile, nil})
	}
	files := Files{dir: dir, variables: []string{protocol.Sandbox + "=" + in.Sandbox}}
	if contextType := gjson.GetBytes(in.Context, "0.type").Str; protocol.IsReview(contextType) {
		files.reviewType = contextType
		files.request = gjson.GetBytes(in.Context, "0.review.request")
	}
	for _, f := range wanted {
		path := filepath.Join(dir, f.name)
		if err := os.WriteFile(path, f.content, 0o600); err != nil {
			return Files{}, err
		}
		files.variables = append(files.variables, f.variable+"="+path)
	}
	return files, nil
}

// checkOutputs refuses a file that could not be read to its end within the limit.
func (f Files) checkOutputs() error {
	for _, name := range []string{operationsFile, metricsFile, valuesPatchFile, withheldFile, admissionFile, conversionFile} {
		info, err := os.Stat(filepath.Join(f.dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("it has replaced %s by something that is not a file", name)
		case info.Size() > maxOutput:
			return fmt.Errorf("its %s is larger than the limit of %d MiB", name, maxOutput>>20)
		}
	}
	return nil
}

// awaitOversize returns before a running hook can fill the disk, or else when ctx ends.
func (f Files) awaitOversize(ctx context.Context) error {
	checks := time.Tick(50 * time.Millisecond)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-checks:
		}
		if err := f.checkOutputs(); err != nil {
			return err
		}
	}
}

// read takes a file that the hook has removed for an empty one.
func (f Files) read(name string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
