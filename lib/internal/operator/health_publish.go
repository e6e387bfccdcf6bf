package operator

import (
	"context"
	"encoding/json"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
)

const (
	statusTimeout = 5 * time.Second
	// Reports are at least statusPause apart, and a large one waits as long again for each statusBytes.
	statusPause = time.Second
	statusBytes = 20 << 10
)

// PublishStatusIn names a ConfigMap that the installation brings. It must come before Start.
func (o *Operator) PublishStatusIn(configMap types.NamespacedName) { o.statusMap = configMap }

func (o *Operator) configMaps() coreclient.ConfigMapInterface {
	return o.stock.KubeClient.CoreV1().ConfigMaps(o.statusMap.Namespace)
}

// recallProblems keeps a restart from making old problems look new.
func (o *term) recallProblems() {
	ctx, cancel := context.WithTimeout(o.stopping, statusTimeout)
	defer cancel()
	stored, err := o.configMaps().Get(ctx, o.statusMap.Name, metav1.GetOptions{})
	if err != nil {
		return // publishStatus tells of that
	}
	earlier, _ := status.Decode(stored.BinaryData[status.Key]) // a new installation has none
	for _, h := range o.hooks() {
		for _, entry := range earlier.Hooks {
			if entry.Name == o.statusName(h) {
				o.health.update(h.Name, func(own *hookHealth) bool {
					own.Earlier = entry.Problems
					return false
				})
			}
		}
	}
}

func (o *term) publishStatus() {
	for wasFailing := false; o.stopping.Err() == nil && o.lease.IsHeld(); {
		size, err := o.patchStatus()
		if err != nil && !wasFailing && o.stopping.Err() == nil {
			o.logger.Warn("cannot write the status, so hookctl status cannot show the hooks", "configMap", o.statusMap.String(), log.Err(err))
		}
		wasFailing = err != nil
		pause := statusPause * time.Duration(1+size/statusBytes)
		if wasFailing {
			awaitWithin(o.stopping.Done(), statusTimeout)
			continue
		}
		awaitWithin(o.stopping.Done(), min(pause, status.Interval))
		select {
		case <-o.health.changed:
		case <-o.watches.FailuresChanged():
		case <-time.After(status.Interval - pause):
		case <-o.stopping.Done():
		}
	}
}

func (o *term) patchStatus() (size int, _ error) {
	encoded, err := o.report().Encode()
	if err != nil {
		return 0, err
	}
	patch, err := json.Marshal(corev1.ConfigMap{BinaryData: map[string][]byte{status.Key: encoded}})
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(o.stopping, statusTimeout)
	defer cancel()
	_, err = o.configMaps().Patch(ctx, o.statusMap.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: protocol.HooksetOperator})
	return len(encoded), err
}
