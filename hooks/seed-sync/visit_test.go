package main

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// delayed answers each read of an object after a while.
type delayed struct {
	cluster
	delay time.Duration
}

func (d delayed) get(ctx context.Context, k kind, namespace, name string) (object, error) {
	select {
	case <-time.After(d.delay):
		return d.cluster.get(ctx, k, namespace, name)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func visitTo(t *testing.T, delay time.Duration, earlier note) *visit {
	m, s := oneSeed(false)
	c := delayed{&sandboxCluster{path: filepath.Join(t.TempDir(), "a.json")}, delay}
	return &visit{master: m, seed: s, note: earlier, now: time.Now(), connect: func(*seed) (cluster, error) { return c, nil }}
}

// The clock of synctest is simulated, so these times are exact.
func TestNewFinalizerWaitsForNoSeedThatWasFailing(t *testing.T) {
	const timeout = 10 * time.Second
	synctest.Test(t, func(t *testing.T) {
		took := func(visits ...*visit) time.Duration {
			start := time.Now()
			visitAll(visits, timeout)
			return time.Since(start)
		}
		newSeed := func(earlier note) *visit {
			v := visitTo(t, 0, earlier)
			v.seed.held = false
			return v
		}
		hanging := visitTo(t, time.Hour, note{})
		if got := took(hanging, newSeed(note{})); got != timeout || !hanging.note.Slow {
			t.Errorf("a seed that begins to hang got %s, and left %+v", got, hanging.note)
		}

		again, slowButWell := visitTo(t, time.Hour, hanging.note), visitTo(t, time.Second, note{})
		if got := took(again, slowButWell, newSeed(note{})); got != 2*time.Second || !slowButWell.synced {
			t.Errorf("took %s, and the working seed gave %v", got, slowButWell.err)
		}
		if again.failure() != hanging.failure() || !again.note.Slow {
			t.Errorf("a seed that was cut short reports %q", again.failure())
		}

		justAsked := newSeed(note{Request: request{State: "x", First: time.Now(), Last: time.Now()}})
		if got := took(visitTo(t, time.Hour, hanging.note), justAsked); got != 0 {
			t.Errorf("a snapshot from just before the finalizer cost %s", got)
		}

		recovered, refused := visitTo(t, time.Second, hanging.note), newSeed(note{Request: request{State: "x", Last: time.Now()}})
		took(recovered, refused)
		if !recovered.synced || recovered.note.Slow {
			t.Errorf("a refused finalizer starved a seed that has recovered: %v", recovered.err)
		}
	})
}
