package supervisor

import (
	"context"
	"maps"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
)

const (
	pollInterval = 10 * time.Millisecond
	// maxMismatch ends the wait for a jqFilter whose result differs each time, as with now.
	maxMismatch = 5 * time.Second
)

func awaitQueues(op *shelloperator.ShellOperator) {
	for isBusy(op) {
		time.Sleep(pollInterval)
	}
}

// isBusy counts on a task staying in its queue while it runs.
func isBusy(op *shelloperator.ShellOperator) bool {
	for _, tasks := range op.TaskQueues.GetSnapshot() {
		if tasks.Length() > 0 {
			return true
		}
	}
	return false
}

func awaitSnapshots(op *shelloperator.ShellOperator, isCurrent func(*kubeevents.MonitorConfig) bool) {
	deadline := time.Now().Add(maxMismatch)
	for _, name := range op.HookManager.GetHookNames() {
		for _, binding := range op.HookManager.GetHook(name).Config.OnKubernetesEvents {
			for time.Now().Before(deadline) && !isCurrent(binding.Monitor) {
				time.Sleep(pollInterval)
			}
		}
	}
}

// isCurrentInStock lists a binding's namespaces and objects anew, as the stock operator does at its start.
func isCurrentInStock(op *shelloperator.ShellOperator, config *kubeevents.MonitorConfig) bool {
	fresh := kubeevents.NewMonitor(context.Background(), op.KubeClient, op.MetricStorage, nil, config, nil, log.NewNop())
	watching, isStarted := asTypeOf(fresh, op.KubeEventsManager.GetMonitor(config.Metadata.MonitorId))
	if !isStarted || fresh.CreateInformers() != nil {
		return false
	}
	if fresh.NamespaceInformer != nil {
		for namespace := range fresh.NamespaceInformer.ExistedObjects {
			_, isWatched := watching.VaryingInformers.Load(namespace)
			if _, needsWatch := fresh.VaryingInformers.Load(namespace); needsWatch && !isWatched {
				return false
			}
		}
	}
	return maps.Equal(checksums(watching.Snapshot()), checksums(fresh.Snapshot()))
}

// asTypeOf is a type assertion to a type that the operator does not export.
func asTypeOf[T any](_ T, monitor kubeevents.Monitor) (T, bool) {
	typed, is := monitor.(T)
	return typed, is
}

func checksums(snapshot []eventtypes.ObjectAndFilterResult) map[string]string {
	sums := map[string]string{}
	for _, item := range snapshot {
		sums[item.Metadata.ResourceId] = item.Metadata.Checksum
	}
	return sums
}
