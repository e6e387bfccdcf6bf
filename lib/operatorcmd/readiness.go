package operatorcmd

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/operator"
)

const contactTimeout = 5 * time.Second

// readiness answers the probe. It stays ready if the API server goes away later, so that a standby keeps answering webhooks.
type readiness struct {
	// webhooks is nil until the API server has answered.
	webhooks   atomic.Pointer[operator.Webhooks]
	isStopping atomic.Bool
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	switch webhooks := r.webhooks.Load(); {
	case r.isStopping.Load():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case webhooks == nil:
		http.Error(w, "starting, or waiting for the API server", http.StatusServiceUnavailable)
	case webhooks.Problem() != "":
		http.Error(w, webhooks.Problem(), http.StatusServiceUnavailable)
	default:
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// awaitContact keeps a pod that cannot reach the API server from passing for a standby, and from replacing a pod that works.
func (r *readiness) awaitContact(stopped context.Context, server rest.Interface, webhooks *operator.Webhooks) {
	for {
		err := server.Get().AbsPath("/version").Timeout(contactTimeout).Do(stopped).Error()
		if err == nil {
			r.webhooks.Store(webhooks)
			return
		}
		select {
		case <-stopped.Done():
			return
		case <-time.After(retryPeriod):
			log.Warn("not ready: the API server has not answered", log.Err(err))
		}
	}
}
