package operatorcmd

import (
	"context"
	"fmt"
	"testing"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

type willingLock struct{ resourcelock.Interface }

func (willingLock) Update(context.Context, resourcelock.LeaderElectionRecord) error { return nil }

// While the process was frozen, another may have led and given the Lease up again.
func TestRenewalThatComesTooLateEndsTheTerm(t *testing.T) {
	l := newLease(willingLock{})
	held := []bool{l.IsHeld()}
	for _, age := range []time.Duration{0, renewDeadline} {
		l.renewed.Store(new(time.Now().Add(-age)))
		tooltest.Must(t, l.Update(t.Context(), resourcelock.LeaderElectionRecord{}))
		held = append(held, l.IsHeld())
	}
	tooltest.Equal(t, held, "[false true false]")
	tooltest.Equal(t, context.Cause(l), fmt.Sprint(errNotRenewed))
}
