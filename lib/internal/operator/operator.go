// Package operator is hookset-operator: shell-operator's hook manager, informers, queues and schedules,
// with its own handling of tasks and webhooks. A hook sees the same files under both, and the log
// and the metrics have the same words for a run.
package operator

import (
	"context"
	"os"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/app"
	"github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/config"
	"github.com/flant/shell-operator/pkg/hook/types"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	"k8s.io/client-go/dynamic"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// DefaultParallelWrites is how many patches of one run are in flight at once.
const DefaultParallelWrites = 8

// runGrace is how long the runs under way may go on at a stop, as in the stock operator.
const runGrace = 10 * time.Second

// An Operator takes the place of the Start and Shutdown of shell-operator.
type Operator struct {
	// OnOutcome, if it is set before Start, hears of each Outcome before the task leaves its queue.
	OnOutcome func(Outcome)

	settings *app.Config
	stock    *shelloperator.ShellOperator
	logger   *log.Logger
	writer   *writer
	queues   *queues
	// starts has the hooks that start on their own. Each channel is closed when its hook has started.
	starts map[string]chan struct{}
	// startedUp is closed when the last onStartup run has ended.
	startedUp   chan struct{}
	lastStartup string

	stopping context.Context
	stop     context.CancelFunc
}

// An Outcome is how a run has ended, or why a hook's watches have not started.
type Outcome struct {
	Hook, Binding string
	// Type is empty for the start of the watches.
	Type types.BindingType
	// AllowFailure is the binding's. Without it the operator tries again, and Attempt counts from 1.
	AllowFailure bool
	Attempt      int
	Err          error
}

// New takes what Load returns.
func New(stock *shelloperator.ShellOperator, settings *app.Config, logger *log.Logger, parallelWrites int) (*Operator, error) {
	// Otherwise managedFields would be under this executable's name, and change with the operator.
	app.KubeClientFieldManager = protocol.ShellOperator
	kubeevents.DefaultSyncTime = 10 * time.Millisecond // how often a binding looks whether its first list is in

	if err := os.Setenv(protocol.ExactNumbers, "true"); err != nil { // for every run, a webhook's too
		return nil, err
	}

	objects := newCache()
	watchClient, err := newWatchClient(stock.KubeClient.RestConfig(), objects)
	if err != nil {
		return nil, err
	}
	*stock.KubeClient.Dynamic().(*dynamic.DynamicClient) = *watchClient // no binding has started, and there is no setter

	o := &Operator{OnOutcome: func(Outcome) {}, settings: settings, stock: stock, logger: logger, starts: map[string]chan struct{}{}, startedUp: make(chan struct{})}
	o.stopping, o.stop = context.WithCancel(context.Background())
	o.queues = newQueues(stock, logger)
	for _, h := range o.hooks() {
		for _, binding := range h.Config.OnKubernetesEvents {
			if binding.Monitor.JqFilter != "" {
				binding.Monitor.FilterFunc = bindingFilter(binding.Monitor.JqFilter, objects)
				binding.Monitor.JqFilter = ""
			}
		}
	}
	o.writer, err = newWriter(stock.KubeClient, settings.ObjectPatcher, logger, objects, parallelWrites)
	return o, err
}

func (o *Operator) hooks() (hooks []*hook.Hook) {
	for _, name := range o.stock.HookManager.GetHookNames() {
		hooks = append(hooks, o.stock.HookManager.GetHook(name))
	}
	return hooks
}

// Start returns once the first tasks are in their queues.
func (o *Operator) Start() {
	o.stock.ScheduleManager.Start() // first, since its cron could miss a schedule that is added while it starts
	o.queueStart()
	for _, q := range o.queues.byName {
		o.queues.working.Go(func() { o.work(q) })
	}
	go o.queueEvents()
	go o.queues.reportLengths()
}

// Stop starts no further run. When it returns, no write is in flight, and none will follow.
func (o *Operator) Stop() {
	o.stop()
	idle := make(chan struct{})
	go func() {
		o.queues.working.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(runGrace):
	}
	o.writer.close()
}

// HasWebhookWithSnapshots reports whether a hook cannot answer on a standby, which watches nothing.
func HasWebhookWithSnapshots(c *config.HookConfig) bool {
	snapshots := 0
	for _, webhook := range c.KubernetesValidating {
		snapshots += len(webhook.IncludeSnapshotsFrom)
	}
	for _, webhook := range c.KubernetesMutating {
		snapshots += len(webhook.IncludeSnapshotsFrom)
	}
	for _, webhook := range c.KubernetesConversion {
		snapshots += len(webhook.IncludeSnapshotsFrom)
	}
	return snapshots > 0
}
