package operatorcmd

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var errNotRenewed = errors.New("the Lease has not been renewed for " + renewDeadline.String())

// A lease is the Lease for one time as the leader. It follows the elector's requests, because the elector itself
// gives up only after it has tried for renewDeadline, even if another holds the Lease or this process has been frozen.
type lease struct {
	context.Context
	resourcelock.Interface
	lose context.CancelCauseFunc
	// renewed is when the last renewal was sent, and nil before the first. A standby waits for leaseDuration from a later moment.
	renewed atomic.Pointer[time.Time]
}

func newLease(lock resourcelock.Interface) *lease {
	l := &lease{Interface: lock}
	l.Context, l.lose = context.WithCancelCause(context.Background())
	return l
}

// IsHeld also asks the wall clock, since the monotonic one may stand still while the machine is suspended.
func (l *lease) IsHeld() bool {
	renewed := l.renewed.Load()
	if renewed != nil && max(time.Since(*renewed), time.Since(renewed.Round(0))) >= renewDeadline {
		l.lose(errNotRenewed)
	}
	return renewed != nil && l.Err() == nil
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() && l.IsHeld() {
		l.lose(fmt.Errorf("the holder of the Lease is now %q", record.HolderIdentity))
	}
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Create(ctx, record) })
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Update(ctx, record) })
}

func (l *lease) renew(request func() error) error {
	sent := time.Now()
	err := request()
	if err == nil {
		l.IsHeld() // a renewal that comes too late does not help, since another may have led meanwhile
		l.renewed.Store(&sent)
		time.AfterFunc(renewDeadline-time.Since(sent), func() { l.IsHeld() })
	}
	return err
}
