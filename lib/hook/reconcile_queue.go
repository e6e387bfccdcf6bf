package hook

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// A lane has objects that are called together. A run's writes wait for all of its calls, so a call that is likely to
// hang must not share a run with the writes of an earlier lane.
type lane int

const (
	healthyLane lane = iota
	// slowLane has the objects whose last call was slow, and those that have waited behind a slow call. They may hang for the same reason.
	slowLane
	failingLane
)

const (
	defaultConcurrency = 8
	// longestPutOff keeps a steady flow of writes from starving the later lanes.
	longestPutOff = 5 * time.Second
	// watchLag is how long the stock operator's snapshots are given to show a write.
	watchLag = 5 * time.Second
	// sameResync is how long after a resync that the clock has shown, the schedule's own run may still come.
	sameResync = 10 * time.Second
)

func (m *objectMemory) lane() lane {
	switch {
	case m.Failures > 0:
		return failingLane
	case m.MayBeSlow:
		return slowLane
	}
	return healthyLane
}

// isAwaitingWrites holds while a snapshot may lack the writes of the last call only because it lags.
func (m *objectMemory) isAwaitingWrites(now time.Time) bool {
	return m.Writes > 0 && now.Before(m.SeenBy)
}

// dueItems returns the objects that need a call, in the order in which they get it.
func (r *reconciler) dueItems() (due []*workItem) {
	isFirst, isResync := r.memory.NextResync.IsZero(), r.beginResync()
	for i := range r.items {
		item := &r.items[i]
		switch {
		case item.isPaused:
		case r.in.replay != nil:
			if r.wasCalled(item) {
				due = append(due, item)
			}
		case r.queue(item, isFirst, isResync):
			due = append(due, item)
		}
	}
	if !isFirst {
		promoteOldest(due, r.in.now)
	}
	slices.SortStableFunc(due, func(a, b *workItem) int {
		return cmp.Or(cmp.Compare(a.lane(), b.lane()), compareFlags(a.IsRoutine, b.IsRoutine), a.QueuedAt.Compare(b.QueuedAt))
	})
	return due
}

// promoteOldest lets one routine object queue up with the others, a steady flow of which would starve all.
func promoteOldest(due []*workItem, now time.Time) {
	var oldest *workItem
	for _, item := range due {
		if item.IsRoutine && (oldest == nil || item.QueuedAt.Before(oldest.QueuedAt)) {
			oldest = item
		}
	}
	if oldest != nil {
		oldest.IsRoutine = false
		oldest.QueuedAt = now
	}
}

// compareFlags puts false first.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// beginResync goes by the clock too, because the operator folds the waiting runs of a group into the last one.
func (r *reconciler) beginResync() bool {
	m, now := &r.memory, r.in.now
	isResync := !m.NextResync.IsZero() && (!now.Before(m.NextResync) || (r.in.TriggeredBy(resyncBinding) && now.Sub(m.LastResync) > sameResync))
	if isResync {
		m.LastResync = now
	}
	if isResync || m.NextResync.IsZero() {
		const never = 24 * 365 * time.Hour
		m.NextResync = earliest(r.out.settings.nextOf(resyncSetting, now), now.Add(never))
	}
	return isResync
}

// queue reports whether an object needs a call. One that needs it only for a resync, or because nothing is remembered
// of any object, is routine, and goes after those that someone waits for.
func (r *reconciler) queue(item *workItem, isFirst, isResync bool) bool {
	now := r.in.now
	if item.Failures > 0 && item.OwnDigest != r.out.digestOf(item.object) {
		item.Failures = 0
		item.Error = ""
	}
	digest := r.digestOf(item.object, item.objectMemory)
	hasChanged := item.Digest != digest
	item.isRepeat = !hasChanged && item.Writes > 0
	isDue := item.isRepeat || (!item.Due.IsZero() && !now.Before(item.Due))
	isNeeded := hasChanged || (isDue && !item.isAwaitingWrites(now))
	switch {
	case item.IsQueued:
		item.IsRoutine = item.IsRoutine && !isNeeded
	case isNeeded || (isResync && item.Error == ""):
		item.IsQueued = true
		item.QueuedAt = now
		item.IsRoutine = isFirst || !isNeeded
		if isFirst {
			item.Digest = digest // so that a change shows, and moves it ahead
		}
	}
	return item.IsQueued
}

// callAll takes the lanes one after another, for as long as the run may.
func (r *reconciler) callAll(due []*workItem) {
	r.out.isClosed = true
	isOthersTurn := r.isOthersTurn()
	rest := due
	for len(rest) > 0 && !isOthersTurn && !r.putsOff(rest[0].lane()) {
		end := slices.IndexFunc(rest, func(item *workItem) bool { return item.lane() != rest[0].lane() })
		if end < 0 {
			end = len(rest)
		}
		called := r.callLane(rest[:end])
		rest = rest[called:]
		if called < end {
			break
		}
	}
	r.out.isClosed = false
	r.repeatRecordedFailures(due)
	r.leave(due[:len(due)-len(rest)], rest, isOthersTurn)
}

// callLane returns how many of the items it has called.
func (r *reconciler) callLane(items []*workItem) (called int) {
	slots := make(chan struct{}, cmp.Or(r.out.job.Concurrency, defaultConcurrency))
	var running sync.WaitGroup
	defer running.Wait()
	for i, item := range items {
		slots <- struct{}{}
		if r.isLate() {
			return i
		}
		item.call = r.newCall()
		running.Go(func() {
			defer func() { <-slots }()
			item.call.run(item.object, r.function)
		})
	}
	return len(items)
}

func (r *reconciler) isLate() bool { return r.path != "" && r.out.isLate() }

// putsOff reports whether a lane must wait for a later run, so that the new writes of healthy objects are made first.
func (r *reconciler) putsOff(next lane) bool {
	if next == healthyLane || r.path == "" {
		return false
	}
	m, now := &r.memory, r.in.clock()
	hasWrites := slices.ContainsFunc(r.items, func(item workItem) bool {
		if item.call == nil {
			return item.Failures == 0 && item.isRepeat && item.isAwaitingWrites(now)
		}
		return !item.isRepeat && item.call.countWrites() > 0
	})
	m.PutOffSince = earliest(m.PutOffSince, now)
	if hasWrites && now.Sub(m.PutOffSince) < longestPutOff {
		return true
	}
	m.PutOffSince = time.Time{}
	return false
}

// leave notes what the next run must know about the objects that this one has not called.
func (r *reconciler) leave(called, rest []*workItem, isOthersTurn bool) {
	if len(rest) == 0 {
		r.memory.PutOffSince = time.Time{}
		return
	}
	if slices.ContainsFunc(called, func(item *workItem) bool { return item.call.isSlow() }) {
		for _, item := range rest {
			item.MayBeSlow = true
		}
	}
	isStarved := len(called) == 0 && !isOthersTurn && r.isLate()
	if isStarved {
		r.out.noteStarved(r.objects.watch.Name)
	}
	if len(called) > 0 || isOthersTurn || isStarved {
		r.out.continueAtOnce()
	}
}

// isOthersTurn holds if a Reconcile is still to come that the last run has left without time.
func (r *reconciler) isOthersTurn() bool {
	starved := r.out.starvedBindings()
	return !slices.Contains(starved, r.objects.watch.Name) &&
		slices.ContainsFunc(starved, func(binding string) bool { return !slices.Contains(r.ledger.bindings, binding) })
}
