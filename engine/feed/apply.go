package feed

import (
	"time"

	"github.com/pgreactive/pgreactive/engine/store"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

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
		case store.Idle:
			if h := f.byGen[event.Gen]; h != nil {
				h.idleSince = event.Since
			}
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
		h.created = now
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
		if h.logged += event.Delta.Size() + eventBytes/4; h.logged > 2*h.size+16<<10 {
			f.heavy[h] = struct{}{}
		}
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
