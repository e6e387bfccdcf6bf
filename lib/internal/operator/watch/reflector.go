package watch

import (
	"context"
	"errors"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/metrics"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// quiet is client-go's logger here. It would log some failures a second time, and passes over a refused connection.
var quiet = logr.Discard()

// reflect fills the store until ctx ends.
func (s *store) reflect(ctx context.Context) {
	server := s.manager.Server
	requests := &cache.ListWatch{
		// The Reflector's own context for a list never ends.
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			list, err := s.list(ctx, server)
			s.reportFailure(ctx, err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			report := func(err error) {
				// If the server cannot send the first list as events, a plain list follows.
				_, isAnswer := errors.AsType[*apierrors.StatusError](err)
				if options.SendInitialEvents == nil || !isAnswer || apierrors.IsTooManyRequests(err) {
					s.reportFailure(ctx, err)
				}
			}
			events, err := s.watch(ctx, server, options, report)
			report(err)
			if err == nil {
				s.setFailure("")
			}
			return events, err
		},
	}
	cache.NewReflectorWithOptions(requests, &object{}, s, cache.ReflectorOptions{Name: s.resource.String(), Logger: &quiet}).RunWithContext(klog.NewContext(ctx, quiet))
}

// reportFailure has the stock operator's words and error types. The Reflector tries again by itself.
func (s *store) reportFailure(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	logger, errorType := s.manager.Logger.With("kind", s.kind, "namespace", s.namespace), "fail"
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		errorType = "expired"
		logger.Debug("Watch closed", log.Err(err))
	} else {
		logger.Error("Watch Failed", log.Err(err))
		s.endFirstList(err)
		s.setFailure("the watch of " + s.kind + " fails: " + err.Error())
	}
	s.manager.Metrics.CounterAdd(metrics.KubernetesClientWatchErrorsTotal, 1, map[string]string{"error_type": errorType})
}

// endFirstList wakes those who wait for it.
func (s *store) endFirstList(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.firstListErr = err
	s.markTried()
}

// awaitFirstList returns the last failure if there is no list yet.
func (s *store) awaitFirstList(ctx context.Context) error {
	select {
	case <-s.tried:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isListed {
		return nil
	}
	return s.firstListErr
}
