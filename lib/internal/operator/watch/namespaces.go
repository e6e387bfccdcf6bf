package watch

import (
	"context"

	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// namespaces are those with a binding's labels.
type namespaces struct {
	store   *store
	changes chan struct{}
}

// watchNamespaces returns once it has their first list.
func watchNamespaces(ctx context.Context, m *Manager, selector *metav1.LabelSelector) (_ *namespaces, err error) {
	from := source{resource: corev1.SchemeGroupVersion.WithResource("namespaces"), kind: "Namespace"}
	if from.labelSelector, err = kubeevents.FormatLabelSelector(selector); err != nil {
		return nil, err
	}
	n := &namespaces{store: m.acquire(from), changes: make(chan struct{}, 1)}
	n.store.mutex.Lock()
	n.store.observers = append(n.store.observers, n)
	n.store.mutex.Unlock()
	return n, n.store.awaitFirstList(ctx)
}

func (n *namespaces) changed(*object, string) {
	select {
	case n.changes <- struct{}{}:
	default:
	}
}

func (n *namespaces) removed(o *object) { n.changed(o, "") }

func (n *namespaces) names() (names []string) {
	n.store.mutex.Lock()
	defer n.store.mutex.Unlock()
	for key := range n.store.objects {
		names = append(names, key.Name)
	}
	return names
}

func (n *namespaces) close() {
	n.store.mutex.Lock()
	defer n.store.mutex.Unlock()
	n.store.stopTelling(n)
	n.store.manager.release(n.store)
}

// followNamespaces treats the objects of a namespace that gains or loses the labels as added or deleted,
// as the server does with an object that enters or leaves a selector.
func (m *monitor) followNamespaces() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.namespaces.changes:
		}
		departed := m.openViews()
		for _, namespace := range m.namespaces.names() {
			if departed[namespace] == nil {
				for _, v := range m.open(namespace) {
					v.announce()
				}
			}
			delete(departed, namespace)
		}
		for namespace := range departed {
			m.close(namespace)
		}
	}
}
