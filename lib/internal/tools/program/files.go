package program

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// maxOutput bounds each file that a hook writes. It holds guarded writes to over 100,000 objects.
const maxOutput = 64 << 20

// files are the folder of one run.
type files struct {
	runfiles.Files
	variables []string // NAME=PATH

	// reviewType and request are set for a webhook run.
	reviewType string
	request    gjson.Result
}

// prepare writes the files that an operator gives a run.
func prepare(in Inputs, sandbox string) (files, error) {
	given := map[string][]byte{protocol.ContextPath: in.Context, protocol.NotesPath: nil}
	if in.Values != nil {
		given[protocol.ValuesPath] = in.Values
		given[protocol.ConfigValuesPath] = in.Values
		given[protocol.ValuesPatchPath] = nil
		given[protocol.ConfigValuesPatchPath] = nil
	}
	if in.Replay != nil {
		given[protocol.ReplayPath] = in.Replay
	}
	created, err := runfiles.Create(in.Dir, "", given)
	prepared := files{Files: created, variables: append(created.Variables(), protocol.Sandbox+"="+sandbox)}
	if contextType := gjson.GetBytes(in.Context, "0.type").Str; protocol.IsReview(contextType) {
		prepared.reviewType = contextType
		prepared.request = gjson.GetBytes(in.Context, "0.review.request")
	}
	return prepared, err
}

var outputFiles = []string{
	protocol.OperationsPath, protocol.MetricsPath, protocol.ValuesPatchPath, protocol.NotesPath, protocol.AdmissionPath, protocol.ConversionPath,
}

// checkOutputs refuses a file that could not be read to its end within the limit.
func (f files) checkOutputs() error {
	for _, variable := range outputFiles {
		info, err := os.Stat(f.Files[variable])
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("it has replaced %s by something that is not a file", info.Name())
		case info.Size() > maxOutput:
			return fmt.Errorf("its %s is larger than the limit of %d MiB", info.Name(), maxOutput>>20)
		}
	}
	return nil
}

// awaitOversize returns before a running hook can fill the disk, or else when ctx ends.
func (f files) awaitOversize(ctx context.Context) error {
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
