package hook

import (
	"bytes"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// scratchDir returns the operator's temporary folder, which outlasts a run. It is "" by hand and in a sandbox.
func (p *process) scratchDir() string {
	metrics := p.getenv(protocol.MetricsPath)
	if p.getenv(protocol.Sandbox) != "" || p.getenv(protocol.OperationsPath) == "" || metrics == "" || metrics == os.DevNull {
		return ""
	}
	return filepath.Dir(metrics)
}

func (p *process) keptGaugesPath() string {
	return filepath.Join(p.scratchDir(), "hookset-"+p.hook.Name+"-gauges")
}

// frameGauges adds a NUL and a checksum. The file is overwritten in place, because creating,
// truncating or renaming one adds a tenth to a small run, so a report may read it half written.
func frameGauges(gauges []byte) []byte {
	checksum := fnv.New64a()
	_, _ = checksum.Write(gauges) // a hash takes everything
	return checksum.Sum(append(bytes.Clone(gauges), 0))
}

// keepGauges leaves the gauges of a run with operations for the report to publish. The report
// cannot decide anew, since a Run with side effects of its own must not run twice at once.
func (p *process) keepGauges(a *attempt, gauges []byte) {
	if a.job.Blocking || a.settings.addonOperator || a.in.scratch == "" {
		return
	}
	if len(a.out.operations) == 0 {
		gauges = nil // this run cannot be refused, so the operator publishes them itself
	}
	file, err := os.OpenFile(p.keptGaugesPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.Write(frameGauges(gauges))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		a.in.Log.Warn("gauges will be out of date while an operation is refused", "error", err.Error())
	}
}

func (p *process) reportKeptGauges() error {
	if p.scratchDir() == "" {
		return p.writeOutputs(outputs{})
	}
	text, err := readText(p.keptGaugesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	kept := []byte(text)
	gauges, _, _ := bytes.Cut(kept, []byte{0})
	if !bytes.HasPrefix(kept, frameGauges(gauges)) {
		gauges = nil
	}
	return p.writeOutputs(outputs{metrics: gauges})
}
