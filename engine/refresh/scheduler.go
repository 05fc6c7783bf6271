package refresh

import (
	"time"

	"github.com/pgreactive/pgreactive/engine/subscription"
)

// MaxJobs is how many sessions re-runs can occupy. Runs that are slow, or not
// known to be quick, get only some of them, so that they never hold up the quick ones.
const MaxJobs = 12

const (
	maxUnprovenJobs = 9
	maxSlowJobs     = 4
	maxShapeJobs    = 4
	slowRun         = 100 * time.Millisecond
	// A batch of runs aims at batchTime, and has at most maxBatch views.
	batchTime = 20 * time.Millisecond
	maxBatch  = 250
)

// scheduler decides which views run next.
type scheduler struct {
	// waiting are the shapes that have a queue. Slow views have a queue of their own.
	waiting map[*shape]struct{}
	slow    []*view

	running, runningSlow int
	// finished jobs have views that the next tick will catch up.
	finished []*job
}

// enqueue puts a view that is due in line, as soon as it may run.
func (l *Leader) enqueue(v *view) {
	if !v.due || v.queued || v.running() {
		return
	}
	if wait := time.Until(v.notBefore); wait > 0 {
		l.postAfter(wait, func() { l.enqueue(v) })
		return
	}
	if v.queued = true; v.runTime > slowRun {
		l.jobs.slow = append(l.jobs.slow, v)
	} else {
		v.shape.queue, l.jobs.waiting[v.shape] = append(v.shape.queue, v), struct{}{}
	}
}

// startJobs must follow a flush, because a job compares its rows with the feed's.
func (l *Leader) startJobs() {
	for s := range l.jobs.waiting {
		limit := MaxJobs
		if s.runTime == 0 || s.runTime > slowRun {
			limit = maxUnprovenJobs
		}
		// Until one run has shown its cost, a shape's views do not crowd in.
		for s.valid && len(s.queue) > 0 && l.jobs.running < limit && (s.runTime > 0 || s.running < 2) && s.running < maxShapeJobs {
			if views := s.takeBatch(); len(views) > 0 {
				l.startJob(s, views, false)
			}
		}
		if len(s.queue) == 0 || !s.valid {
			delete(l.jobs.waiting, s)
		}
	}
	for len(l.jobs.slow) > 0 && l.jobs.runningSlow < maxSlowJobs && l.jobs.running < MaxJobs {
		v := l.jobs.slow[0]
		switch l.jobs.slow = l.jobs.slow[1:]; {
		case !v.shape.valid:
			v.shape.queue = append(v.shape.queue, v)
		case v.due:
			l.startJob(v.shape, []*view{v}, true)
		}
	}
}

func (s *shape) takeBatch() (views []*view) {
	size := 1
	if s.runTime > 0 && s.query.Plan.Strategy != subscription.Poll { // a polled query may depend on its transaction
		size = min(max(int(batchTime/s.runTime), 1), maxBatch)
	}
	for len(s.queue) > 0 && len(views) < size {
		v := s.queue[0]
		if v.alone && len(views) > 0 {
			break
		}
		if s.queue = s.queue[1:]; v.due { // else it was dropped
			if views = append(views, v); v.alone {
				break
			}
		}
	}
	return views
}
