package realoperator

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
	// pollInterval is well below the time that a task spends in a queue, so none passes unseen.
	pollInterval = 2 * time.Millisecond
	// eventDelay is for an event that leaves a snapshot as it was, such as a deletion just after a creation.
	eventDelay = 75 * time.Millisecond
	// maxMismatch ends the wait for a jqFilter whose result differs each time, as with now.
	maxMismatch = 5 * time.Second
)

// awaitSettled runs in the operator. It returns when the queues are empty, and every binding has seen
// all that the API server has.
func awaitSettled(op *shelloperator.ShellOperator) {
	idleSince := time.Now()
	for {
		checked := make(chan bool, 1)
		if !isBusy(op) {
			go func() {
				isCurrent := snapshotsAreCurrent(op)
				time.Sleep(eventDelay)
				checked <- isCurrent
			}()
			isCurrent, stayedIdle := watchQueues(op, checked)
			if stayedIdle && (isCurrent || time.Since(idleSince) > maxMismatch) {
				return
			}
			if stayedIdle {
				continue
			}
		}
		time.Sleep(10 * pollInterval)
		idleSince = time.Now()
	}
}

// watchQueues waits for the check, and says whether a task was queued meanwhile.
func watchQueues(op *shelloperator.ShellOperator, checked <-chan bool) (isCurrent, stayedIdle bool) {
	stayedIdle = true
	for {
		select {
		case isCurrent = <-checked:
			return isCurrent, stayedIdle && !isBusy(op)
		case <-time.After(pollInterval):
			stayedIdle = stayedIdle && !isBusy(op)
		}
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

// snapshotsAreCurrent lists each binding's objects anew, as the operator does at its start.
func snapshotsAreCurrent(op *shelloperator.ShellOperator) bool {
	for _, name := range op.HookManager.GetHookNames() {
		for _, binding := range op.HookManager.GetHook(name).Config.OnKubernetesEvents {
			watching := op.KubeEventsManager.GetMonitor(binding.Monitor.Metadata.MonitorId)
			fresh := kubeevents.NewMonitor(context.Background(), op.KubeClient, op.MetricStorage, binding.Monitor, nil, log.NewNop())
			if watching == nil || fresh.CreateInformers() != nil || !maps.Equal(checksums(watching.Snapshot()), checksums(fresh.Snapshot())) {
				return false
			}
		}
	}
	return true
}

func checksums(snapshot []eventtypes.ObjectAndFilterResult) map[string]string {
	sums := map[string]string{}
	for _, item := range snapshot {
		sums[item.Metadata.ResourceId] = item.Metadata.Checksum
	}
	return sums
}
