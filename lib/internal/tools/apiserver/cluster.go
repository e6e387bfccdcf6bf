package apiserver

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/kube"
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
	// Kinds are those at the last discovery.
	Kinds *kube.Resolver

	typed   kubernetes.Interface
	dynamic dynamic.Interface
	store   store

	// defined are the kinds that a CRD had at the last discovery.
	defined []kube.Kind
	// permissive holds the versions of each kind whose CRD was made here.
	permissive map[schema.GroupKind][]string
	granted    []kube.Object
	mirror
	controllers
}

// Open starts an empty cluster. Sync keeps shown up to date with it.
func Open(ctx context.Context, shown *kube.State) (*Cluster, error) {
	server, err := Start(ctx, stateFlags...)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Server: server, store: newStore(server.path(etcdSocket)), permissive: map[schema.GroupKind][]string{},
		mirror: newMirror(shown), controllers: controllers{terminating: map[string]bool{}},
	}
	if err := c.connect(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) connect(ctx context.Context) (err error) {
	config := c.restConfig(Admin)
	if c.typed, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	live, err := kube.NewLive(config)
	if err != nil {
		return err
	}
	c.Kinds = &live.Kinds
	return c.discover(ctx)
}

// Close leaves nothing behind.
func (c *Cluster) Close() {
	c.store.close()
	c.Stop()
}

// AwaitIdle returns when all earlier writes have come to their end in the watches of a client. Nothing else shows
// that no event is on its way: an object may have come and gone, and a watch has no mark for being up to date.
func (c *Cluster) AwaitIdle(ctx context.Context, client host.Server) error {
	for _, server := range []host.Server{c.etcd.Server, c.apiServer.Server, client} {
		if err := await(ctx, "the servers to deliver their events", func() (bool, error) { return server.IsIdle(), nil }); err != nil {
			return err
		}
	}
	return nil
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
		case <-time.After(10 * time.Millisecond):
		}
	}
}
