package realcluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// stateFlags fit an API server to a part of a cluster's objects, and to having no controllers.
var stateFlags = []string{
	"--storage-media-type=application/json",
	// Otherwise a foreground deletion, such as the operator's Delete, would wait for the garbage collector.
	"--enable-garbage-collector=false",
	// These ask for objects that a state seldom has, or add what only a controller takes away.
	"--disable-admission-plugins=Priority,RuntimeClass,TaintNodesByCondition,StorageObjectInUseProtection",
	webhooksOff,
	// No Node has such an address, so kubectl exec and logs cannot reach the kubelets of a dump.
	"--kubelet-preferred-address-types=None",
}

// A Cluster is a Server that holds a user's objects. It is not safe for concurrent use.
type Cluster struct {
	*Server
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	store   store

	// served are the kinds at the last discovery, and defined are those that a CRD had then.
	served  []kind
	defined []memcluster.Kind
	// permissive holds the versions of each kind whose CRD was made here.
	permissive map[schema.GroupKind][]string
	granted    []memcluster.Object
	mirror
	upkeep
}

// Open starts an empty cluster. Sync keeps shown up to date with it.
func Open(ctx context.Context, shown *memcluster.Cluster) (*Cluster, error) {
	server, err := Start(ctx, stateFlags...)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Server: server, store: newStore(server.path(etcdSocket)), permissive: map[schema.GroupKind][]string{},
		mirror: newMirror(shown), upkeep: upkeep{terminating: map[string]bool{}},
	}
	if err := c.connect(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) connect(ctx context.Context) error {
	config, err := c.restConfig(Admin)
	if err != nil {
		return err
	}
	config.UserAgent = "hookctl"
	if c.typed, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	return c.discover(ctx)
}

// Close leaves nothing behind.
func (c *Cluster) Close() {
	c.store.close()
	c.Stop()
}

// await waits for something that the API server does by itself, and soon.
func await(ctx context.Context, what string, isDone func() (bool, error)) error {
	deadline := time.After(time.Minute)
	for {
		if done, err := isDone(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return fmt.Errorf("gave up waiting for %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
