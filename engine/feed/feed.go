// Package feed holds what the leader has published, and hands it to streams, each at its own pace.
package feed

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/store"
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

// Apply takes events that are stored, in order. Streams see all of them or none.
func (f *Feed) Apply(events []store.Event) {
	now := time.Now()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for i := range events {
		switch event := &events[i]; event.Kind {
		case store.Described:
			f.describe(event.Subscription, now)
		case store.Dropped:
			f.drop(event.Gen, event.Cause)
		case store.Snapshot:
			f.snapshot(event, now)
		case store.Delta, store.Invalidated, store.Health:
			f.change(event, now)
		case store.Replied:
		}
	}
}

func (f *Feed) entry(version int64, now time.Time) *entry {
	if f.byVersion[version] == nil {
		f.byVersion[version] = &entry{results: map[string]*history{}}
		f.byVersion[version].used.Store(now.UnixNano())
	}
	return f.byVersion[version]
}

func (f *Feed) describe(described *subscription.Subscription, now time.Time) {
	owner := f.entry(described.Version, now)
	owner.subscription, f.byID[described.QueryID] = described, owner
	for _, h := range owner.results {
		h.wake() // its streams must be admitted again
	}
}

func (f *Feed) snapshot(event *store.Event, now time.Time) {
	h := f.byGen[event.Gen]
	switch {
	case h == nil:
		// Pruning can leave a history's first event ahead of its subscription's.
		h = &history{Position: Position{Gen: event.Gen}, owner: f.entry(event.Head.Version, now), head: event.Head, key: event.Head.Binding.Key()}
		h.used.Store(now.UnixNano())
		h.restart(event.Seq, event.Rows, HistoryLost)
		f.byGen[h.Gen], h.owner.results[h.key] = h, h
	case event.Seq == h.Seq+1 && event.Cause != "":
		h.restart(event.Seq, event.Rows, OverflowReason(event.Cause))
	case event.Seq > h.Seq:
		h.restart(event.Seq, event.Rows, HistoryLost)
	}
	h.status, h.logged = event.Status, 0
	delete(f.heavy, h)
	h.wake()
}

func (f *Feed) change(event *store.Event, now time.Time) {
	h := f.byGen[event.Gen]
	if h == nil { // its start was pruned, so its drop follows
		return
	}
	if event.Kind == store.Health {
		h.status = event.Status
	} else {
		h.advance(event, now)
		f.untidy[h] = struct{}{}
	}
	if h.logged += event.Delta.Size() + eventBytes/4; h.logged > 2*h.size+16<<10 {
		f.heavy[h] = struct{}{}
	}
	h.wake()
}

func (f *Feed) drop(gen int64, cause string) {
	if owner := f.byVersion[-gen]; owner != nil {
		for _, h := range owner.results {
			f.drop(h.Gen, cause)
		}
		delete(f.byVersion, -gen)
		if owner.subscription != nil && f.byID[owner.subscription.QueryID] == owner {
			delete(f.byID, owner.subscription.QueryID)
		}
	} else if h := f.byGen[gen]; h != nil {
		delete(f.byGen, gen)
		delete(f.untidy, h)
		delete(f.heavy, h)
		if h.owner.results[h.key] == h {
			delete(h.owner.results, h.key)
		}
		h.restart(h.Seq, nil, HistoryLost) // a stalled stream must not keep the rows alive
		h.dropped = cause
		h.wake()
	}
}

// Retain drops all but the given gens, after a gap in the events.
func (f *Feed) Retain(gens map[int64]bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for version := range f.byVersion {
		if !gens[-version] {
			f.drop(-version, string(HistoryLost))
		}
	}
	for gen := range f.byGen {
		if !gens[gen] {
			f.drop(gen, string(HistoryLost))
		}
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
