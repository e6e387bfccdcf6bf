package operator

import (
	"context"
	"net/http"
	"sync"

	kubeclient "github.com/flant/kube-client/client"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// A writer is the connection through which runs write.
type writer struct {
	// ctx ends the hooks' processes and the requests in flight.
	ctx      context.Context
	lease    Lease
	kinds    *kubeclient.Client
	server   rest.Interface
	refusals *refusals
	parallel int
	// turns has a channel for each object with a JQPatch under way, which is closed at its end.
	turns sync.Map
	due   duePatches

	// open is held for reading by each request.
	open     sync.RWMutex
	isClosed bool
}

func (o *Operator) newWriter(ctx context.Context, lease Lease) (_ *writer, err error) {
	w := &writer{ctx: ctx, lease: lease, kinds: o.stock.KubeClient, refusals: o.refusals, parallel: o.limits.ParallelWrites}
	config := dynamic.ConfigFor(o.stock.KubeClient.RestConfig())
	config.QPS = o.settings.ObjectPatcher.KubeClientQPS
	config.Burst = o.settings.ObjectPatcher.KubeClientBurst
	config.Timeout = o.settings.ObjectPatcher.KubeClientTimeout
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{w, next} })
	w.server, err = rest.UnversionedRESTClientFor(config)
	return w, err
}

// close waits for the requests in flight. Later ones fail.
func (w *writer) close() {
	w.open.Lock()
	defer w.open.Unlock()
	w.isClosed = true
}

// A fence checks the Lease at the last moment before a request is sent: after the rate limit, and again for each retry.
type fence struct {
	*writer
	next http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	f.open.RLock()
	defer f.open.RUnlock()
	if f.isClosed || !f.lease.IsHeld() {
		return nil, errStopped
	}
	return f.next.RoundTrip(request)
}

// WrappedRoundTripper is for client-go, which looks through wrappers when it ends a request.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }
