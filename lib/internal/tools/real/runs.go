package real

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
)

// reconcileInterval is how long a hook may wait for the end of a Pod or a Namespace that it has deleted.
const reconcileInterval = 300 * time.Millisecond

// A queue is what is known of one hook's runs under the operator.
type queue struct {
	hook *program.Hook
	// unreported are the runs that have ended, of which the operator has not spoken yet.
	unreported []program.Run
	// failure is that of the last run, if the hook will try again.
	failure error
	// lastWrites are the operations of the last run, and earlierWrites those of the run before it.
	lastWrites, earlierWrites []program.Operation
}

func (q *queue) isReport(binding string) bool {
	return binding != "" && binding == q.hook.Description.ReportBinding
}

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
	call supervisor.Run
	run  program.Run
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

// A listener hears what serve does. An error ends the serving.
type listener interface {
	tick(ctx context.Context) error
	beforeRun(ctx context.Context, h *program.Hook) error
	afterRun(run program.Run) error
	hear(ctx context.Context, report supervisor.Report) (done bool, _ error)
}

// serve makes the runs that the operator asks for, until the listener is done.
func (e *Engine) serve(ctx context.Context, l listener) (err error) {
	ticks := time.Tick(reconcileInterval)
	for done := false; !done && err == nil; {
		// Without an operator, these stay nil and never fire.
		var calls <-chan supervisor.Run
		var ends <-chan endedRun
		var reports <-chan supervisor.Report
		if e.operator != nil {
			calls = e.operator.Runs
			ends = e.runs.ended
			reports = e.operator.Reports
		}
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-ticks:
			err = l.tick(ctx)
		case call := <-calls:
			if err = l.beforeRun(ctx, e.queues[call.Hook].hook); err == nil {
				e.begin(call)
			}
		case ended := <-ends:
			err = l.afterRun(e.handBack(ctx, ended))
		case report := <-reports:
			done, err = l.hear(ctx, report)
		}
	}
	return err
}

func (e *Engine) begin(call supervisor.Run) {
	// The copies keep the goroutine from what a step or a restart changes.
	r, launch, h := e.runs, e.sim.Launch, e.queues[call.Hook].hook
	r.active++
	r.running.Go(func() {
		select {
		case r.ended <- endedRun{call, execute(r.ctx, launch, h, call)}:
		case <-r.ctx.Done():
			call.Finish(true)
		}
	})
}

func execute(ctx context.Context, launch program.Launch, h *program.Hook, call supervisor.Run) program.Run {
	contexts, err := os.ReadFile(call.ContextPath)
	if err != nil {
		return program.Run{Hook: h, Err: err}
	}
	return launch.Run(ctx, h, program.Inputs{Context: contexts, Rounded: !launch.HooksetOperator})
}

// handBack gives a run's outputs to the operator, or tells it of the failure.
func (e *Engine) handBack(ctx context.Context, ended endedRun) program.Run {
	run, q := ended.run, e.queues[ended.call.Hook]
	e.runs.active--
	for _, object := range gjson.GetBytes(run.Context, "#.object").Array() {
		e.journal.Guard(kube.DecodeObject([]byte(object.Raw)))
	}
	sent := e.journal.WithoutRefused(run)
	run.Err = sent.Err
	if run.Err == nil {
		run.Err = e.defineWritten(ctx, sent.Operations)
	}
	if run.Err == nil {
		run.Err = e.passOutputs(sent, ended.call, e.cluster.Kinds)
	}
	q.unreported = append(q.unreported, run)
	q.noteWrites(sent)
	ended.call.Finish(run.Err != nil)
	return run
}

// passOutputs copies a run's files to those of the operator, unless the hook lacks a right.
func (e *Engine) passOutputs(run program.Run, call supervisor.Run, kinds *kube.Resolver) (err error) {
	if e.checksRights {
		for i, op := range run.Operations {
			if err := run.Hook.CheckRights(op, kinds); err != nil {
				return fmt.Errorf("operation %d (%s) fails: %w", i+1, op.Description(), err)
			}
		}
	}
	for path, content := range map[string][]byte{
		call.OperationsPath: run.RawOperations, call.MetricsPath: run.RawMetrics,
		call.AdmissionPath: run.RawAdmission, call.ConversionPath: run.RawConversion,
	} {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return err
}
