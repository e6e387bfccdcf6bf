package jq

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"
)

// ErrStopped is the error of a filter that ran too long or took too much memory. It quotes nothing.
var ErrStopped = errors.New("the jq filter was stopped")

const (
	maxMemory     = 512 << 20
	checkInterval = 50 * time.Millisecond
)

// withLimits costs the usual filter only a timer, since that one has ended before the first check.
func withLimits(ctx context.Context, timeout time.Duration) (_ context.Context, release func()) {
	ctx, stop := context.WithCancelCause(ctx)
	watcher := time.AfterFunc(checkInterval, func() { stop(awaitLimit(ctx, timeout)) })
	return ctx, func() {
		watcher.Stop()
		stop(nil)
	}
}

func awaitLimit(ctx context.Context, timeout time.Duration) error {
	deadline := time.After(timeout - checkInterval)
	checks := time.Tick(checkInterval)
	ceiling := liveHeap() + maxMemory
	for liveHeap() < ceiling {
		select {
		case <-ctx.Done():
			return nil
		case <-deadline:
			return fmt.Errorf("%w at the timeout of %s", ErrStopped, timeout)
		case <-checks:
		}
	}
	return fmt.Errorf("%w at the limit of %d MiB of memory", ErrStopped, maxMemory>>20)
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
