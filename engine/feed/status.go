package feed

import (
	"slices"

	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Counts returns the number of subscriptions and of results.
func (f *Feed) Counts() (subscriptions, results int) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	return len(f.byID), len(f.byGen)
}

// IDs returns the query ids that follow the given one, in order.
func (f *Feed) IDs(after string) (ids []string) {
	f.mutex.RLock()
	for id := range f.byID {
		if id > after {
			ids = append(ids, id)
		}
	}
	f.mutex.RUnlock()
	slices.Sort(ids)
	return ids
}

// Status returns a subscription with its counters.
func (f *Feed) Status(queryID string) (subscription.Status, bool) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	owner := f.byID[queryID]
	if owner == nil {
		return subscription.Status{}, false
	}
	status := subscription.Status{Subscription: *owner.subscription, Results: int64(len(owner.results)), AsOf: f.AsOf()}
	for _, h := range owner.results {
		status.Rows += int64(h.count)
		status.Changes += h.Seq
		status.Streams += int64(len(h.cursors))
		if asOf := f.asOfResult(h); asOf.Before(status.AsOf) {
			status.AsOf = asOf
		}
		// One caller's failure is not the template's.
		if status.Error == nil && !status.IsTemplate() {
			status.Error = h.status.Error
		}
	}
	return status, true
}
