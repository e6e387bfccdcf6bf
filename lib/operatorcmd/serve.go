package operatorcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof" // on http.DefaultServeMux, which only --pprof-port serves
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/app"
	"github.com/flant/shell-operator/pkg/metrics"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator"
)

// serve returns nil once a signal has stopped the operator.
func serve(o options, settings *app.Config, logger *log.Logger) error {
	if o.limits.ParallelWrites < 1 {
		return fmt.Errorf("--parallel-writes is %d, and must be at least 1", o.limits.ParallelWrites)
	}
	if o.limits.HookTimeout <= 0 {
		return fmt.Errorf("--hook-timeout is %s, and must be above 0", o.limits.HookTimeout)
	}
	// Most of the memory is the watches' objects. They are text without pointers, which costs a collection little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
	pages, ready := http.NewServeMux(), new(readiness)
	if err := listenForProbes(settings.App, pages, ready, o.pprofPort); err != nil {
		return err
	}
	flushTraces, err := startTracing()
	if err != nil {
		return err
	}
	defer flushTraces()

	stock, err := operator.Load(settings, logger)
	if err != nil {
		return err
	}
	op, err := operator.New(stock, settings, logger, o.limits)
	if err != nil {
		return err
	}
	if err := op.RecordScripts(); err != nil {
		return fmt.Errorf("bad setting %s: %w", protocol.RecordLimit, err)
	}
	op.DescribeHooks(context.Background())
	op.LogWritesTo(os.Stdout)
	namespace := cmp.Or(settings.App.Namespace, strings.TrimSpace(stock.KubeClient.DefaultNamespace()))
	op.PublishStatusIn(types.NamespacedName{Namespace: namespace, Name: o.status})
	var election *election
	if o.leaderElect {
		if election, err = newElection(stock, namespace, o.lease); err != nil {
			return err
		}
	}
	webhooks, err := op.ServeWebhooks(o.declared)
	if err != nil {
		return err
	}
	signalled, stopListening := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stopListening()
	context.AfterFunc(signalled, stopListening) // a second signal ends the process at once
	serveMetrics(pages, stock, op)
	go webhooks.Check(signalled)
	go ready.awaitContact(signalled, stock.KubeClient.Discovery().RESTClient(), webhooks)

	var stopping sync.WaitGroup
	stopping.Go(func() {
		<-signalled.Done()
		logger.Info("stopping")
		ready.isStopping.Store(true)
		webhooks.Drain()
	})
	work := func(lease operator.Lease) error {
		working, stop := context.WithCancel(lease)
		defer stop()
		defer context.AfterFunc(signalled, stop)()
		if !webhooks.AwaitConversions(working) {
			return nil
		}
		if err := op.Start(lease); err != nil {
			return err
		}
		<-working.Done()
		op.Stop()
		return nil
	}
	if election == nil {
		err = work(operator.NoLease)
	} else {
		err = election.run(signalled, work)
	}
	if err != nil {
		return err
	}
	stopping.Wait()
	return nil
}

func listenForProbes(settings app.AppSettings, pages *http.ServeMux, ready *readiness, pprofPort uint16) error {
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	pages.Handle("GET /readyz", ready)
	pages.Handle("GET /{$}", ready) // which manifests for the stock operator probe
	err := listen(settings.ListenAddress+":"+settings.ListenPort, pages)
	if pprofPort != 0 {
		err = errors.Join(err, listen("127.0.0.1:"+strconv.Itoa(int(pprofPort)), http.DefaultServeMux))
	}
	return err
}

func listen(address string, pages http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := http.Server{Handler: pages, ReadTimeout: 90 * time.Second}
	go func() { log.Fatal("cannot serve "+address, log.Err(server.Serve(listener))) }()
	return nil
}

func serveMetrics(pages *http.ServeMux, stock *shelloperator.ShellOperator, op *operator.Operator) {
	pages.Handle("GET /metrics", stock.MetricStorage.Handler())
	pages.HandleFunc("GET /metrics/hooks", op.HookMetrics)
	go func() {
		for ; ; time.Sleep(10 * time.Second) {
			stock.MetricStorage.CounterAdd(metrics.LiveTicks, 1, nil)
		}
	}()
}
