// Package operator is hookset-operator: shell-operator's hook manager, queues and schedules, with its own
// watches and its own handling of tasks, processes and webhooks. A hook sees the same files under both,
// and the metrics are the same. The log tells of writes and failures, and of other runs only at the level debug.
package operator

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/app"
	"github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/hook/config"
	"github.com/flant/shell-operator/pkg/hook/types"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// An Operator takes the place of the Start and Shutdown of shell-operator. After a lost Lease and a Stop, it can start again.
type Operator struct {
	// OnOutcome, if it is set before Start, hears of each Outcome before the task leaves its queue.
	OnOutcome func(Outcome)

	settings *app.Config
	limits   Limits
	stock    *shelloperator.ShellOperator
	// merger has the queues of stock, and no logger, since it would log each merge at the level info.
	merger *shelloperator.ShellOperator
	logger *log.Logger
	// reader is the watches' connection.
	reader   rest.Interface
	refusals *refusals
	// descriptions are by the hooks' names.
	descriptions map[string]description
	// These are unset unless the operator is to log its writes, to publish its status, and to record scripts.
	writeLines  *lineBuffer
	writeLog    *slog.Logger
	statusMap   k8stypes.NamespacedName
	recordDir   string
	recordLimit int64
	// current is the term that has started, or the one that will start next.
	current atomic.Pointer[term]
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
func New(stock *shelloperator.ShellOperator, settings *app.Config, logger *log.Logger, limits Limits) (_ *Operator, err error) {
	// Otherwise managedFields would be under this executable's name, and change with the operator.
	app.KubeClientFieldManager = protocol.ShellOperator
	if err := os.Setenv(protocol.ExactNumbers, "true"); err != nil { // for every run, a webhook's too
		return nil, err
	}
	o := &Operator{OnOutcome: func(Outcome) {}, settings: settings, limits: limits, stock: stock, logger: logger, refusals: newRefusals(stock.KubeClient)}
	o.merger = shelloperator.NewBareShellOperator(context.Background(), shelloperator.WithLogger(log.NewNop()))
	o.merger.TaskQueues = stock.TaskQueues
	config := dynamic.ConfigFor(stock.KubeClient.RestConfig())
	config.DisableCompression = true // within a cluster it costs more time than it saves
	if o.reader, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, err
	}
	o.current.Store(o.newTerm(stock.ScheduleManager))
	return o, nil
}

func (o *Operator) hooks() (hooks []*hook.Hook) {
	for _, name := range o.stock.HookManager.GetHookNames() {
		hooks = append(hooks, o.stock.HookManager.GetHook(name))
	}
	return hooks
}

// HookMetrics serves the hooks' own metrics. They go with the Lease, since the next leader has newer ones.
func (o *Operator) HookMetrics(response http.ResponseWriter, request *http.Request) {
	o.current.Load().hookMetrics.Handler().ServeHTTP(response, request)
}

// IsCurrent reports whether a binding's snapshot has the versions that the server has.
func (o *Operator) IsCurrent(binding *kubeevents.MonitorConfig) bool {
	return o.current.Load().watches.IsCurrent(binding)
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
