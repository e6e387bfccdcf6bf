package operatorcmd

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/hookset/hookset/lib/internal/operator"
)

// These are the times of Kubernetes' own controllers.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// leaderGauge is 1 on the leader, and 0 on a standby.
const leaderGauge = "hookset_operator_leader"

type election struct {
	lock       resourcelock.Interface
	setLeading func(float64)
}

func newElection(stock *shelloperator.ShellOperator, namespace, name string) (*election, error) {
	for _, hookName := range stock.HookManager.GetHookNames() {
		if operator.HasWebhookWithSnapshots(stock.HookManager.GetHook(hookName).Config) {
			return nil, fmt.Errorf("--leader-elect cannot be used with %s: its webhook reads snapshots, and a standby has none", hookName)
		}
	}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return nil, fmt.Errorf("--lease=%q: %s", name, problems[0])
	}
	host, _ := os.Hostname() // it only tells people which pod leads
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, name,
		resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()}, stock.KubeClient.RestConfig(), renewDeadline)
	e := &election{lock, func(value float64) { stock.MetricStorage.GaugeSet(leaderGauge, value, nil) }}
	e.setLeading(0)
	return e, err
}

// run calls work each time that it gets the Lease, until the operator is stopped. work must return when the Lease is lost.
func (e *election) run(stopped context.Context, work func(operator.Lease) error) error {
	for stopped.Err() == nil {
		if err := e.lead(stopped, work); err != nil {
			return err
		}
	}
	if err := e.release(); err != nil {
		log.Warn("cannot give up the Lease, so a standby must wait for it to expire", log.Err(err))
	}
	return nil
}

// lead waits for the Lease, unless the operator is stopped first, and renews it until work returns.
func (e *election) lead(stopped context.Context, work func(operator.Lease) error) error {
	held := newLease(e.lock)
	acquired, ended := make(chan struct{}), make(chan struct{})
	// Not ReleaseOnCancel, which would also follow a failed renewal, while writes may be in flight.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: held, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(acquired) },
			OnStoppedLeading: func() {
				held.lose(errNotRenewed)
				close(ended)
			},
		},
	})
	if err != nil {
		return err
	}
	log.Info("waiting for the Lease", "lease", e.lock.Describe(), "identity", e.lock.Identity())
	go elector.Run(held)
	select {
	case <-acquired:
		log.Info("leading", "lease", e.lock.Describe())
		e.setLeading(1)
		err = work(held)
		e.setLeading(0)
	case <-held.Done():
	case <-stopped.Done():
	}
	if held.Err() != nil {
		log.Error("the Lease "+e.lock.Describe()+" is lost, so the hooks have stopped", log.Err(context.Cause(held)))
	}
	held.lose(nil)
	<-ended
	return err
}

func (e *election) release() error {
	ctx := context.Background() // the lock's client has a timeout
	record, _, err := e.lock.Get(ctx)
	if err != nil || record.HolderIdentity != e.lock.Identity() {
		return err
	}
	record.HolderIdentity = ""
	return e.lock.Update(ctx, *record)
}
