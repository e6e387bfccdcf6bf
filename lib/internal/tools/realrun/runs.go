package realrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/cleanup"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/realoperator"
)

// runs are the hooks that run now, at most one for each of the operator's queues.
type runs struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	ended   chan endedRun
	// active counts those that have not been taken from ended.
	active int
}

type endedRun struct {
	realoperator.Run
	contexts []byte
	// cause says in a few words what the hook was given.
	cause string
	// seen are the objects of its events.
	seen    []memcluster.Object
	log     program.Log
	outputs program.Outputs
	err     error
}

func newRuns(ctx context.Context) *runs {
	r := &runs{ended: make(chan endedRun)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

func (r *runs) stop() {
	r.cancel()
	r.running.Wait()
}

func (e *engine) begin(run realoperator.Run) {
	// The copies keep the goroutine from what a step or a restart changes.
	r, launch, p, sandbox := e.runs, e.Launch, e.hooks[run.Hook].Program, e.Sandbox
	r.active++
	r.running.Go(func() {
		ended := endedRun{Run: run}
		ended.err = ended.execute(r.ctx, launch, p, sandbox)
		select {
		case r.ended <- ended:
		case <-r.ctx.Done():
			run.Finish(true)
		}
	})
}

func (r *endedRun) execute(ctx context.Context, launch program.Launch, p program.Program, sandbox string) error {
	contexts, err := os.ReadFile(r.ContextPath)
	if err != nil {
		return err
	}
	r.contexts = contexts
	r.cause = causeOf(contexts)
	for _, object := range gjson.GetBytes(contexts, "#.object").Array() {
		if fields, isObject := object.Value().(map[string]any); isObject {
			r.seen = append(r.seen, &unstructured.Unstructured{Object: fields})
		}
	}
	dir, removeDir, err := cleanup.TempDir()
	if err != nil {
		return err
	}
	defer removeDir()
	files, err := program.Prepare(dir, program.Inputs{Context: contexts, Sandbox: sandbox})
	if err != nil {
		return err
	}
	if r.log, err = launch.Run(ctx, p, files); err != nil {
		return err
	}
	r.outputs, err = files.Outputs(p.Name)
	return err
}

func (r *endedRun) binding() string { return gjson.GetBytes(r.contexts, "0.binding").Str }

// writeOutputs copies a run's files to those of the operator.
func (r *endedRun) writeOutputs() (err error) {
	for path, content := range map[string][]byte{
		r.OperationsPath: r.outputs.RawOperations, r.MetricsPath: r.outputs.RawMetrics,
		r.AdmissionPath: r.outputs.RawAdmission, r.ConversionPath: r.outputs.RawConversion,
	} {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return err
}

// causeOf names the first of a run's binding contexts, and counts the rest.
func causeOf(contexts []byte) string {
	first := gjson.GetBytes(contexts, "0.[binding,type,watchEvent,object.kind,object.metadata.name]").Array()
	var words []string
	for _, word := range first {
		if word.Str != "Event" {
			words = append(words, word.Str)
		}
	}
	cause := strings.Join(words, " ")
	if count := gjson.GetBytes(contexts, "#").Int(); count > 1 {
		cause += fmt.Sprintf(", and %d more", count-1)
	}
	return cause
}

// handBack gives a run's outputs to the operator, or tells it of the failure that it returns.
func (e *engine) handBack(ctx context.Context, run endedRun) error {
	h := e.hooks[run.Hook]
	e.runs.active--
	for _, o := range run.seen {
		e.NoteSeen(o)
	}
	if run.err == nil {
		run.err = e.passOutputs(ctx, h, run)
	}
	h.unreported = append(h.unreported, endedRun{cause: run.cause, log: run.log, outputs: program.Outputs{Operations: run.outputs.Operations}, err: run.err})
	h.noteWrites(run)
	run.Finish(run.err != nil)
	return run.err
}

func (e *engine) passOutputs(ctx context.Context, h *hookState, run endedRun) error {
	e.NoteOutputs(h.Name, run.outputs)
	if err := e.defineWritten(ctx, run.outputs.Operations); err != nil {
		return err
	}
	kindOf := func(apiVersion, name string) (memcluster.Kind, bool, error) {
		return e.cluster.Kind(ctx, apiVersion, name)
	}
	if err := h.checkRole(run.outputs.Operations, kindOf); err != nil {
		return err
	}
	return run.writeOutputs()
}

func (h *hookState) checkRole(operations []operation.Operation, kindOf func(apiVersion, name string) (_ memcluster.Kind, served bool, _ error)) error {
	if h.role == nil {
		return nil
	}
	for i, op := range operations {
		subject := op.Entry().Subject()
		kind, served, err := kindOf(subject.GetAPIVersion(), subject.GetKind())
		if err == nil && served {
			err = h.role.Check(op, kind)
		}
		if err != nil {
			return fmt.Errorf("operation %d (%s) fails: %w", i+1, objectpatch.NewFromOperationSpec(op.OperationSpec).Description(), err)
		}
	}
	return nil
}

// reported returns the run that a Succeeded or Failed is about, with the operator's own error if it has one.
// With runs in several queues, that is the oldest one that has ended in the same way.
func (e *engine) reported(h *hookState, report realoperator.Report) (run endedRun) {
	hookHasFailed := report.Kind == realoperator.Failed && report.Cause == ""
	if i := slices.IndexFunc(h.unreported, func(run endedRun) bool { return (run.err != nil) == hookHasFailed }); i >= 0 {
		run = h.unreported[i]
		h.unreported = slices.Delete(h.unreported, i, i+1)
	}
	if report.Kind == realoperator.Failed && run.err == nil {
		run.err = errors.New(cmp.Or(e.explainEscalation(report.Cause, run.outputs.Operations), "the operator gives no cause"))
	}
	return run
}
