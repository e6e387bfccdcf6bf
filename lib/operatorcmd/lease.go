package operatorcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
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

type lease struct {
	lock       resourcelock.Interface
	setLeading func(float64)
}

func newLease(stock *shelloperator.ShellOperator, namespace, name string) (*lease, error) {
	for _, hookName := range stock.HookManager.GetHookNames() {
		if operator.HasWebhookWithSnapshots(stock.HookManager.GetHook(hookName).Config) {
			return nil, fmt.Errorf("--leader-elect cannot be used with %s: its webhook reads snapshots, and a standby has none", hookName)
		}
	}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return nil, fmt.Errorf("--lease=%q: %s", name, problems[0])
	}
	host, _ := os.Hostname() // it only tells people which pod leads
	namespace = cmp.Or(namespace, strings.TrimSpace(stock.KubeClient.DefaultNamespace()))
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, name,
		resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()}, stock.KubeClient.RestConfig(), renewDeadline)
	l := &lease{lock, func(value float64) { stock.MetricStorage.GaugeSet(leaderGauge, value, nil) }}
	l.setLeading(0)
	return l, err
}

// lead waits for the Lease, unless the operator is stopped first, and holds it until work returns. If the
// Lease is lost, work is still running, and the process must end at once.
func (l *lease) lead(stopped context.Context, work func()) error {
	acquired, ended, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	// Not ReleaseOnCancel: after a failed renewal it makes one more request, while the hooks would go on writing.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l.lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(acquired) },
			OnStoppedLeading: func() { close(ended) },
		},
	})
	if err != nil {
		return err
	}
	election, endElection := context.WithCancel(context.Background())
	defer endElection()
	log.Info("waiting for the Lease", "lease", l.lock.Describe(), "identity", l.lock.Identity())
	go elector.Run(election)
	go func() {
		defer close(done)
		select {
		case <-acquired:
			log.Info("leading", "lease", l.lock.Describe())
			l.setLeading(1)
			work()
		case <-stopped.Done():
		}
	}()
	select {
	case <-ended:
		return fmt.Errorf("the Lease %s is lost", l.lock.Describe())
	case <-done:
	}
	endElection()
	<-ended
	l.setLeading(0)
	if err := l.release(); err != nil {
		log.Warn("cannot give up the Lease, so a standby must wait for it to expire", log.Err(err))
	}
	return nil
}

func (l *lease) release() error {
	ctx := context.Background() // the lock's client has a timeout
	record, _, err := l.lock.Get(ctx)
	if err != nil || record.HolderIdentity != l.lock.Identity() {
		return err
	}
	record.HolderIdentity = ""
	return l.lock.Update(ctx, *record)
}
