package refresh

import (
	"slices"
	"time"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/store"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// view is one result as it is computed. Subscriptions with the same query and values share it.
type view struct {
	shape   *shape
	binding subscription.Binding
	outputs []*output

	// ready is true once a run has succeeded under the shape's present query.
	ready bool
	// table is nil if every change that matters re-runs the query.
	table    *result.Table
	operands [][]result.Cell

	// due is true if it must be run again, and queued if it is in line for that.
	due, queued bool
	notBefore   time.Time
	// alone keeps it out of batches, after one of them failed.
	alone bool
	// job is running it or, if finished, has left it changes to catch up on.
	job     *job
	runTime time.Duration
	timer   *time.Timer

	// failure is why the last run failed.
	failure  *fault.Error
	failures int
	// currentAt is when it was last known to be current, while it lags.
	currentAt time.Time
	// reflects is the last tick all of whose commits its last run saw.
	reflects int64
	audited  audited
}

// live reports whether the view reflects the last tick, and will follow the next.
func (v *view) live() bool {
	return v.ready && !v.due && (v.job == nil || (v.job.finished && len(v.job.changes) == 0))
}

func (v *view) running() bool { return v.job != nil && !v.job.finished }

// attach connects an output to the view that computes it.
func (l *Leader) attach(o *output) {
	s, binding := o.subscriber.shape, o.subscriber.form.Bind(o.binding)
	v := s.views[binding.Key()]
	if v == nil {
		v = &view{shape: s, binding: binding}
		s.views[binding.Key()] = v
	}
	o.view, v.outputs = v, append(v.outputs, o)
	if o.Gen == 0 && v.live() && !l.polled(s) && len(v.outputs) > 1 {
		// A small result is simply copied from another subscription's.
		first := v.outputs[0]
		if state, found := l.Feed.State(first.Gen); found && state.Seq == first.Seq && state.Size <= maxInlineBytes {
			l.publishSnapshot(o, l.opening(o.newHead(s.query), state.Rows()))
			return
		}
	}
	l.rerun(v)
	if behind := o.status.Behind; !behind.IsZero() { // as an earlier leader said
		v.currentAt = minTime(v.currentAt, behind)
	}
}

func (l *Leader) detach(o *output) {
	v := o.view
	if v == nil {
		return
	}
	o.view, v.outputs = nil, slices.DeleteFunc(v.outputs, func(other *output) bool { return other == o })
	if len(v.outputs) > 0 {
		return
	}
	if v.shape.valid {
		v.shape.router.remove(v)
	}
	if v.timer != nil {
		v.timer.Stop()
	}
	v.job, v.due, v.ready, v.table = nil, false, false, nil
	delete(v.shape.views, v.binding.Key())
	delete(l.lagging, v)
}

// rerun has the whole query run again for a view, in a snapshot taken after this call.
func (l *Leader) rerun(v *view) {
	if v.due || len(v.outputs) == 0 {
		return
	}
	l.lag(v)
	v.due = true
	l.enqueue(v)
}

// lag notes that a view stops following changes.
func (l *Leader) lag(v *view) {
	if _, already := l.lagging[v]; !already {
		l.lagging[v], v.currentAt = struct{}{}, l.readAt
	}
}

// rerunAfter replaces the view's timer.
func (l *Leader) rerunAfter(v *view, delay time.Duration) {
	if v.timer != nil {
		v.timer.Stop()
	}
	v.timer = l.postAfter(delay, func() { l.rerun(v) })
}

// reportLag tells the streams of views that have lagged for a while, and returns
// when all other views were last known to be current.
func (l *Leader) reportLag(asOf time.Time) time.Time {
	tolerated := time.Now().Add(-2*time.Second - l.PollInterval)
	for v := range l.lagging {
		switch {
		case v.live() && !l.polled(v.shape):
			delete(l.lagging, v)
		case v.currentAt.Before(tolerated):
			for _, o := range v.outputs {
				if o.status.Error == nil {
					l.publishStatus(o, store.Status{Behind: v.currentAt})
				}
			}
		case v.currentAt.Before(asOf):
			asOf = v.currentAt
		}
	}
	return asOf
}

// caughtUp notes that a view follows changes again.
func (l *Leader) caughtUp(v *view) {
	if !v.live() || l.polled(v.shape) {
		return
	}
	delete(l.lagging, v)
	for _, o := range v.outputs {
		l.publishStatus(o, store.Status{})
	}
}
