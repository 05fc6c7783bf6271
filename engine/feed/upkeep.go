package feed

import (
	"slices"
	"time"

	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Tidy frees what streams can no longer use. Call it about once a second.
func (f *Feed) Tidy() {
	now := time.Now()
	var bloated []State
	f.mutex.Lock()
	for h := range f.untidy {
		if h.trim(now); h.snapshot != nil && now.Sub(h.snapshot.made) > 2*time.Second {
			h.snapshot = nil
		}
		if len(h.pending) > 0 && (h.pendingSize > h.size/2+16<<10 || len(h.recent) == 0) {
			bloated = append(bloated, h.state())
		}
		if len(h.recent) == 0 && h.snapshot == nil {
			delete(f.untidy, h)
		}
	}
	f.mutex.Unlock()
	for _, state := range bloated {
		f.Rebase(state.Position, state.Rows())
	}
}

// Heavy returns the gens that should get a checkpoint.
func (f *Feed) Heavy() (gens []int64) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	for h := range f.heavy {
		gens = append(gens, h.Gen)
	}
	return gens
}

// Everything returns all subscriptions, and the states of their results by version.
func (f *Feed) Everything() (subscriptions []*subscription.Subscription, states map[int64][]State) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	states = map[int64][]State{}
	for _, owner := range f.byID {
		subscriptions = append(subscriptions, owner.subscription)
	}
	for _, h := range f.byGen {
		states[h.head.Version] = append(states[h.head.Version], h.state())
	}
	return subscriptions, states
}

func (h *history) touch(now time.Time) {
	h.used.Store(now.UnixNano())
	h.owner.used.Store(now.UnixNano())
}

// Touch records that callers, here or on another replica, are using the given gens.
func (f *Feed) Touch(gens ...int64) {
	now := time.Now()
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	for _, gen := range gens {
		if h := f.byGen[gen]; h != nil {
			h.touch(now)
		}
	}
}

// mortal visits the subscriptions of which something can expire.
func (f *Feed) mortal(visit func(*entry)) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	for _, owner := range f.byID {
		if owner.subscription.IsTemplate() || owner.subscription.ExpireAfter > 0 {
			visit(owner)
		}
	}
}

// Used returns the gens that can expire, and that this replica's callers have used since the given time.
func (f *Feed) Used(since time.Time) []int64 {
	gens := []int64{}
	f.mortal(func(owner *entry) {
		for _, h := range owner.results {
			if len(h.cursors) > 0 || h.used.Load() >= since.UnixNano() {
				gens = append(gens, h.Gen)
			}
		}
	})
	return gens
}

// Usage is what the leader should publish or do about things that nobody uses.
type Usage struct {
	// Idle holds the results that have fallen idle, and since when; with a zero time, those that are in use again.
	Idle map[int64]time.Time
	// Lapsed are the results of templates that nobody has used for too long.
	Lapsed  []int64
	Expired []*subscription.Subscription
}

// Usage allows grace for the news of other replicas' callers. What is not known to be idle counts as used when the term began.
func (f *Feed) Usage(linger, grace time.Duration, began time.Time) Usage {
	now, usage := time.Now(), Usage{Idle: map[int64]time.Time{}}
	latest := func(used int64, others ...time.Time) time.Time {
		return slices.MaxFunc(append(others, time.Unix(0, used)), time.Time.Compare)
	}
	f.mortal(func(owner *entry) {
		for _, h := range owner.results {
			if len(h.cursors) > 0 {
				h.touch(now)
			}
			switch last := latest(h.used.Load(), h.created, began); {
			case !owner.subscription.IsTemplate():
			case h.idleSince.IsZero():
				if now.Sub(last) > grace+min(linger, time.Second) {
					usage.Idle[h.Gen] = last
				}
			case h.used.Load() > h.idleSince.UnixNano():
				usage.Idle[h.Gen] = time.Time{}
			case now.Sub(h.idleSince) > linger+grace && now.Sub(began) > grace:
				usage.Lapsed = append(usage.Lapsed, h.Gen)
			}
		}
		if after := owner.subscription.ExpireAfter; after > 0 && now.Sub(latest(owner.used.Load(), began)) > after+grace {
			usage.Expired = append(usage.Expired, owner.subscription)
		}
	})
	return usage
}
