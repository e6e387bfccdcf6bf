package apiserver

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// heartbeat starts the key of the Lease that the API server renews every ten seconds.
const heartbeat = registry + "leases/kube-system/apiserver-"

var pod = schema.GroupKind{Kind: "Pod"}

// controllers stand in for those of Kubernetes, without which some writes would never end.
type controllers struct {
	revision, objects int64
	// terminating holds the namespaces that wait to be empty.
	terminating map[string]bool
}

// Activity is what has happened between two calls of Reconcile.
type Activity struct {
	// Any is also set if objects were only deleted.
	Any     bool
	Written []kube.Key
	// Acted is set if Reconcile itself has just changed something.
	Acted bool
}

// Reconcile ends the deletion of Pods and Namespaces, which would wait for ever without a kubelet and controllers,
// and keeps aggregated ClusterRoles filled.
func (c *Cluster) Reconcile(ctx context.Context) (Activity, error) {
	if revision, err := c.store.revision(ctx); err != nil || revision == c.revision {
		return Activity{}, err
	}
	written, err := c.store.writtenAfter(ctx, c.revision)
	if err != nil {
		return Activity{}, err
	}
	activity := Activity{Any: written.Count != c.objects}
	mayHaveDeleted := written.Count < c.objects
	c.revision = written.Header.Revision
	c.objects = written.Count
	kinds := c.kindsByPrefix()
	for _, entry := range written.Entries {
		if strings.HasPrefix(string(entry.Key), heartbeat) {
			continue
		}
		activity.Any = true
		if key, known := keyAt(string(entry.Key), kinds); known {
			activity.Written = append(activity.Written, key)
		}
	}
	if !activity.Any {
		return activity, nil
	}
	c.changed = true
	if mayHaveDeleted || slices.ContainsFunc(activity.Written, func(key kube.Key) bool { return key.GroupKind == clusterRole }) {
		if activity.Acted, err = c.aggregateRoles(ctx); err != nil {
			return activity, err
		}
	}
	err = c.finishDeletions(ctx, &activity)
	return activity, err
}

// kindsByPrefix takes the first of the two groups that serve the same Events.
func (c *Cluster) kindsByPrefix() map[string]kube.Kind {
	kinds := map[string]kube.Kind{}
	for _, k := range slices.Backward(c.Kinds.Served()) {
		kinds[c.prefixOf(k)] = k
	}
	return kinds
}

func keyAt(stored string, kinds map[string]kube.Kind) (kube.Key, bool) {
	for prefix, k := range kinds {
		if place, found := strings.CutPrefix(stored, prefix); found {
			key := kube.Key{GroupKind: k.GroupKind(), Name: place}
			if k.Namespaced {
				key.Namespace, key.Name, _ = strings.Cut(place, "/")
			}
			return key, true
		}
	}
	return kube.Key{}, false
}

func (c *Cluster) finishDeletions(ctx context.Context, activity *Activity) error {
	for _, key := range activity.Written {
		switch key.GroupKind {
		case kube.NamespaceKind:
			c.terminating[key.Name] = true
		case pod:
			if err := c.finishPod(ctx, key, activity); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
	for name := range c.terminating {
		waits, err := c.finishNamespace(ctx, name, activity)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
		if !waits {
			delete(c.terminating, name)
		}
	}
	return nil
}

func (c *Cluster) finishPod(ctx context.Context, key kube.Key, activity *Activity) error {
	pods := c.typed.CoreV1().Pods(key.Namespace)
	found, err := pods.Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil || found.DeletionTimestamp == nil {
		return err
	}
	activity.Acted = true
	return pods.Delete(ctx, key.Name, *metav1.NewDeleteOptions(0))
}

// finishNamespace deletes what a deleted Namespace holds. It waits while finalizers keep any of that.
func (c *Cluster) finishNamespace(ctx context.Context, name string, activity *Activity) (waits bool, _ error) {
	found, err := c.typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil || found.Status.Phase != corev1.NamespaceTerminating || len(found.Spec.Finalizers) == 0 {
		return false, err
	}
	activity.Acted = true
	if err := c.discover(ctx); err != nil {
		return true, err
	}
	for _, k := range c.oneVersionOfEach() {
		if !k.Namespaced {
			continue
		}
		client := c.dynamic.Resource(k.Resource()).Namespace(name)
		if err := client.DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}); err != nil {
			return true, err
		}
		left, err := client.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return true, err
		}
		waits = waits || len(left.Items) > 0
	}
	if waits {
		return true, nil
	}
	found.Spec.Finalizers = nil
	_, err = c.typed.CoreV1().Namespaces().Finalize(ctx, found, metav1.UpdateOptions{})
	return err != nil, err
}
