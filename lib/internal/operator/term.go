package operator

import (
	"context"
	"errors"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	"github.com/flant/shell-operator/pkg/hook/types"
	"github.com/flant/shell-operator/pkg/metrics"
	schedulemanager "github.com/flant/shell-operator/pkg/schedule_manager"

	"github.com/hookset/hookset/lib/internal/operator/watch"
)

// runGrace is how long the runs under way may go on at a stop, as in the stock operator.
const runGrace = 10 * time.Second

var errStopped = errors.New("the operator has stopped its hooks")

// A Lease is the right to run hooks and to write. Its context ends when that right is lost.
type Lease interface {
	context.Context
	// IsHeld looks at the clock, since a process that was frozen has yet to learn that its context has ended.
	IsHeld() bool
}

// NoLease is always held.
var NoLease Lease = noLease{context.Background()}

type noLease struct{ context.Context }

func (noLease) IsHeld() bool { return true }

// A term is the time from a Start until the Lease is lost or the process ends. Nothing that it has seen or queued outlasts it.
type term struct {
	*Operator
	lease       Lease
	watches     *watch.Manager
	schedules   schedulemanager.ScheduleManager
	hookMetrics *metricsstorage.MetricStorage
	health      *health
	writer      *writer
	queues      *queues
	// earlier has the queues of the term before, which may still be ending.
	earlier *queues
	// starts has the hooks that start on their own. Each channel is closed when its hook has started.
	starts map[string]chan struct{}
	// startedUp is closed when the last onStartup run has ended.
	startedUp   chan struct{}
	lastStartup string
	// routingEnded is closed when no more events are put into the queues.
	routingEnded chan struct{}

	// No run starts after stopping has ended, and the end of running kills those under way.
	stopping, running context.Context
	stop              context.CancelFunc
	kill              context.CancelCauseFunc
}

func (o *Operator) newTerm(schedules schedulemanager.ScheduleManager) *term {
	var bindings []types.OnKubernetesEventConfig
	for _, h := range o.hooks() {
		bindings = append(bindings, h.Config.OnKubernetesEvents...)
	}
	return &term{
		Operator: o, schedules: schedules, queues: newQueues(o.stock, o.logger), starts: map[string]chan struct{}{},
		health: newHealth(o.hooks()), startedUp: make(chan struct{}), routingEnded: make(chan struct{}),
		hookMetrics: metricsstorage.NewMetricStorage(metricsstorage.WithNewRegistry(), metricsstorage.WithLogger(o.logger.Named("hook-metric-storage"))),
		// The log is that of Load, as for the stock operator's watches.
		watches: watch.NewManager(watch.Options{Kinds: o.stock.KubeClient, Server: o.reader, Bindings: bindings, Metrics: o.stock.MetricStorage, Logger: log.Default()}),
	}
}

// Start returns once the first tasks are in their queues. When the Lease is lost, the hooks are killed and nothing more is written.
func (o *Operator) Start(lease Lease) (err error) {
	t := o.current.Load()
	if t.earlier != nil {
		t.earlier.working.Wait()
		t.earlier = nil
	}
	t.lease = lease
	t.running, t.kill = context.WithCancelCause(lease)
	t.stopping, t.stop = context.WithCancel(t.running)
	if t.writer, err = o.newWriter(t.running, lease); err != nil {
		return err
	}
	for _, h := range o.hooks() {
		h.HookController.InitKubernetesBindings(h.Config.OnKubernetesEvents, t.watches, o.logger)
		h.HookController.InitScheduleBindings(h.Config.Schedules, t.schedules)
	}
	if o.statusMap.Name != "" {
		t.recallProblems()
		t.queues.working.Go(t.publishStatus)
	}
	t.schedules.Start() // first, since its cron could miss a schedule that is added while it starts
	t.queueStart()
	for _, q := range t.queues.byName {
		t.queues.working.Go(func() { t.work(q) })
	}
	context.AfterFunc(lease, t.watches.Stop)
	go t.queueEvents()
	t.queues.working.Go(func() { t.queues.reportLengths(t.stopping) })
	return nil
}

// Stop starts no further run. When it returns, the hooks have been killed, no write is in flight, and none will follow.
func (o *Operator) Stop() {
	t := o.current.Load()
	t.stop()
	idle := make(chan struct{})
	go func() {
		t.queues.working.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-t.running.Done():
	case <-time.After(runGrace):
	}
	t.writer.close()
	t.kill(errStopped)
	if t.lease.Err() == nil {
		return // the process is ending, and webhooks need the snapshots until then
	}
	<-t.routingEnded
	t.schedules.Stop()
	t.queues.remove()
	for _, binding := range t.watches.Bindings {
		o.stock.MetricStorage.GaugeSet(metrics.KubeSnapshotObjects, 0, binding.Monitor.Metadata.MetricLabels)
	}
	next := o.newTerm(schedulemanager.NewScheduleManager(context.Background(), o.logger.Named("schedule-manager")))
	next.earlier = t.queues
	o.current.Store(next)
}

// await reports false if the operator stops first.
func (o *term) await(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-o.stopping.Done():
		return false
	}
}
