package refresh

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/pgreactive/pgreactive/engine/subscription"
)

// MaxJobs is how many sessions re-runs can occupy.
const MaxJobs = 12

const (
	// Runs that are known to be slow get only some of the sessions, and one shape only some more at a time.
	slowRun      = 100 * time.Millisecond
	maxSlowJobs  = 6
	maxShapeJobs = 3
	// A job that has run for overdue may have to make way for a quicker one. The oldest never do, so that all get done.
	overdue       = 250 * time.Millisecond
	protectedJobs = 4
	// A batch of runs aims at batchTime, and has at most maxBatch views.
	batchTime = 20 * time.Millisecond
	maxBatch  = 250
)

// scheduler decides which views run next, so that a slow query delays no quick one.
type scheduler struct {
	// waiting are the shapes that have a queue. Slow views have a queue of their own.
	waiting map[*shape]struct{}
	slow    []*view
	// running is oldest first.
	running []*job
	// finished jobs have views that the next tick will catch up.
	finished []*job
	// lookingAgain is true while a timer is set for views that found no room.
	lookingAgain bool
}

func (s *scheduler) count(counts func(*job) bool) (count int) {
	for _, j := range s.running {
		if counts(j) {
			count++
		}
	}
	return count
}

// enqueue puts a view that is due in line, as soon as it may run. The line of a failing shape would only grow.
func (l *Leader) enqueue(v *view) {
	if !v.due || v.queued || v.running() || !v.shape.valid {
		return
	}
	if wait := time.Until(v.notBefore); wait > 0 {
		l.postAfter(wait, func() { l.enqueue(v) })
		return
	}
	if v.queued = true; v.runTime <= slowRun {
		v.shape.queue, l.jobs.waiting[v.shape] = append(v.shape.queue, v), struct{}{}
		return
	}
	// Quickest first, but coarsely, so that those of like cost take turns.
	cost := func(v *view) int { return bits.Len64(uint64(v.runTime)) / 2 }
	at, _ := slices.BinarySearchFunc(l.jobs.slow, cost(v), func(queued *view, own int) int { return cmp.Or(cmp.Compare(cost(queued), own), -1) })
	l.jobs.slow = slices.Insert(l.jobs.slow, at, v)
}

// startJobs must follow a flush, because a job compares its rows with the feed's.
func (l *Leader) startJobs() {
	jobs := &l.jobs
	for s := range jobs.waiting {
		crowding := func(j *job) bool { return j.shape == s && time.Since(j.started) < overdue }
		for s.valid && len(s.queue) > 0 && len(jobs.running) < MaxJobs && jobs.count(crowding) < maxShapeJobs {
			if views := s.takeBatch(); len(views) > 0 {
				l.startJob(s, views)
			}
		}
		if len(s.queue) == 0 || !s.valid {
			delete(jobs.waiting, s)
		} else if len(jobs.running) == MaxJobs {
			l.preempt(0)
			break
		}
	}
	for len(jobs.slow) > 0 {
		v := jobs.slow[0]
		if len(jobs.running) == MaxJobs || jobs.count(func(j *job) bool { return j.slow || time.Since(j.started) > overdue }) >= maxSlowJobs {
			l.preempt(v.runTime)
			break
		}
		switch jobs.slow = jobs.slow[1:]; {
		case !v.shape.valid:
			v.shape.queue = append(v.shape.queue, v)
		case v.due:
			l.startJob(v.shape, []*view{v})
		}
	}
	if len(jobs.waiting)+len(jobs.slow) > 0 && !jobs.lookingAgain {
		jobs.lookingAgain = true
		l.postAfter(overdue/4, func() { jobs.lookingAgain = false })
	}
}

// preempt stops the jobs that have already run far longer than a waiting view is known to take.
func (l *Leader) preempt(wanted time.Duration) {
	for _, j := range l.jobs.running[min(protectedJobs, len(l.jobs.running)):] {
		if time.Since(j.started) > max(overdue, 4*wanted) {
			j.preempt()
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
