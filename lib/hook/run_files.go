package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unsafe"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// maxFileSize is over five times the context of 5,000 Nodes with full objects.
const maxFileSize = 512 << 20

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() > maxFileSize {
		return "", errTooLarge
	}
	// A pipe has no size, so the limit is applied while reading too.
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(file, maxFileSize+1)); err != nil {
		return "", err
	}
	if buffer.Len() > maxFileSize {
		return "", errTooLarge
	}
	// Nothing writes to the buffer again, and a copy would double the hook's memory.
	return strings.TrimPrefix(unsafe.String(unsafe.SliceData(buffer.Bytes()), buffer.Len()), "\ufeff"), nil
}

// outputs are the contents of the files that the operator reads after a run.
type outputs struct {
	operations, valuesPatch, metrics []byte

	responseVariable string // empty unless it is a webhook run
	response         []byte
}

// writeOutputs prints last, because what is printed cannot be taken back if a file fails.
func (p *process) writeOutputs(o outputs) error {
	var printed []byte
	for _, output := range []struct {
		variable string
		content  []byte
	}{{protocol.OperationsPath, o.operations}, {protocol.ValuesPatchPath, o.valuesPatch}, {protocol.MetricsPath, o.metrics}, {o.responseVariable, o.response}} {
		if o.response != nil && len(output.content) == 0 {
			continue // a client is waiting, and the operator's files are empty
		}
		if path := p.getenv(output.variable); path != "" {
			if err := writeFile(path, output.content); err != nil {
				return fmt.Errorf("%s: %w", output.variable, err)
			}
		} else if output.variable != protocol.MetricsPath {
			printed = append(printed, output.content...)
		}
	}
	if len(printed) == 0 {
		return nil
	}
	_, err := p.stdout.Write(printed)
	return err
}

// writeFile truncates only a file that is not empty. The operator's are, and after a truncation
// ext4 starts writing to disk at close, which costs more than the rest of a small run.
func writeFile(path string, content []byte) error {
	flags := os.O_WRONLY | os.O_CREATE
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		flags |= os.O_TRUNC
	} else if err == nil && len(content) == 0 {
		return nil
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (p *process) clearOutputs() {
	for _, variable := range []string{protocol.OperationsPath, protocol.ValuesPatchPath, protocol.MetricsPath, protocol.AdmissionPath, protocol.ConversionPath} {
		if path := p.getenv(variable); path != "" {
			_ = os.Truncate(path, 0) // best effort: the exit status already tells the operator to ignore it
		}
	}
}
