// Package feed holds what the leader has published, and hands it to streams, each at its own pace.
package feed

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Unsubscribed is the cause of a drop that ends its streams. Any other is an OverflowReason.
const Unsubscribed = "UNSUBSCRIBED"

// Feed is one replica's copy of all subscriptions and results.
type Feed struct {
	mutex     sync.RWMutex
	byID      map[string]*entry
	byVersion map[int64]*entry
	byGen     map[int64]*history
	// untidy histories hold something that time makes useless.
	untidy map[*history]struct{}
	// heavy histories have stored more in events than a new snapshot would take.
	heavy map[*history]struct{}
	// asOf is when all results that say nothing else were last known to be current, in Unix nanoseconds.
	asOf atomic.Int64
}

// entry is one version of a subscription.
type entry struct {
	subscription *subscription.Subscription
	results      map[string]*history
	used         atomic.Int64
}

// New returns an empty feed.
func New() *Feed {
	return &Feed{
		byID: map[string]*entry{}, byVersion: map[int64]*entry{}, byGen: map[int64]*history{},
		untidy: map[*history]struct{}{}, heavy: map[*history]struct{}{},
	}
}

// SetAsOf records when the results were last known to be current.
func (f *Feed) SetAsOf(asOf time.Time) { f.asOf.Store(max(asOf.UnixNano(), f.asOf.Load())) }

// AsOf returns it.
func (f *Feed) AsOf() time.Time { return time.Unix(0, f.asOf.Load()) }

func (f *Feed) asOfResult(h *history) time.Time {
	if asOf := f.AsOf(); h.status.Behind.IsZero() || asOf.Before(h.status.Behind) {
		return asOf
	}
	return h.status.Behind
}

// Subscription returns the current version of a subscription, or nil.
func (f *Feed) Subscription(queryID string) *subscription.Subscription {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	if owner := f.byID[queryID]; owner != nil {
		return owner.subscription
	}
	return nil
}

// State returns the present state of a history.
func (f *Feed) State(gen int64) (State, bool) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	if h := f.byGen[gen]; h != nil {
		return h.state(), true
	}
	return State{}, false
}

// Rebase offers the rows of a result at a position, which saves computing them and may free older copies.
func (f *Feed) Rebase(at Position, rows []result.Row) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if h := f.byGen[at.Gen]; h != nil {
		if applied := int64(len(h.pending)) - (h.Seq - at.Seq); applied >= 0 && at.Seq >= h.restartSeq {
			h.rebase(rows, int(applied))
		}
	}
}

// snapshotOf returns a function that builds the present snapshot. It needs the write lock; the function needs none.
func (f *Feed) snapshotOf(h *history) func() *Event {
	if h.snapshot == nil {
		state, event := h.state(), h.event(Snapshot)
		h.snapshot = &sharedSnapshot{made: time.Now(), event: sync.OnceValue(func() *Event {
			if event.Rows = state.Rows(); len(state.pending) > 0 {
				f.Rebase(state.Position, event.Rows)
			}
			return event
		})}
		f.untidy[h] = struct{}{}
	}
	return h.snapshot.event
}

// Snapshot returns the present snapshot of a history, or nil.
func (f *Feed) Snapshot(gen int64) *Event {
	build := func() *Event { return nil }
	f.mutex.Lock()
	if h := f.byGen[gen]; h != nil {
		build = f.snapshotOf(h)
	}
	f.mutex.Unlock()
	return build()
}
