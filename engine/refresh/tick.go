package refresh

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// tick reads the log, and in the same snapshot refreshes the slices that the changes touch.
func (l *Leader) tick(ctx context.Context, asks []*ask) error {
	started := time.Now()
	l.ticks++
	l.rung, l.nextTick = false, time.Time{}
	var log capture.Batch
	if err := log.Read(ctx, l.conn, l.cursor); err != nil {
		return err
	}
	l.cursor = log.Snapshot
	l.upkeep.cleaner.note(&log)
	t := &transaction{conn: l.conn, started: started, checks: map[*shape]*check{}}
	if err := l.receive(ctx, log.Messages, asks, t); err != nil {
		return err
	}
	if err := l.audit.shareSnapshot(ctx, l.conn); err != nil {
		return err
	}
	routed := l.route(log.Changes)
	if err := t.probe(ctx, routed); err != nil {
		return err
	}
	for v, work := range routed.works {
		switch {
		case v.shape.key.Notify && v.ready:
			l.publishInvalidation(v)
		case work.whole || !t.add(work, l.Runner.Limits.RowBytes):
			l.rerun(v)
		}
	}
	if err := t.run(ctx); err != nil {
		return err
	}
	l.conclude(t)
	l.readAt = started
	if err := l.flush(ctx); err != nil {
		return err
	}
	if len(t.batches) > 0 {
		l.Metrics.observe(subscription.Incremental, time.Since(started))
	}
	l.audit.shareState(l.Feed)
	l.startJobs()
	pause, poll, err := l.doorbell.After(ctx, l.conn, &log)
	if poll && l.nextTick.IsZero() {
		l.nextTick = time.Now().Add(pause)
	}
	return err
}

// conclude applies what a tick has read, unless DDL came in between.
func (l *Leader) conclude(t *transaction) {
	for s, check := range t.checks {
		if !check.valid && !check.blocked && s.valid {
			l.invalidate(s)
		}
	}
	for _, b := range t.batches {
		usable := b.err == nil && t.checks[b.shape].valid
		if b.shape.budget.learn(b); b.err != nil {
			l.Logger.Debug("a refresh gave way to a re-run", zap.String("sqlstate", pg.Code(b.err)), zap.Int("results", len(b.works)))
		}
		for _, work := range b.works {
			if !usable || work.whole || !l.apply(work) {
				l.rerun(work.view)
			}
		}
	}
	for _, j := range l.jobs.finished {
		for _, v := range j.views {
			if v.job == j {
				v.job = nil
				l.caughtUp(v)
			}
		}
	}
	l.jobs.finished = nil
	for _, a := range t.asks {
		// Its table is locked, perhaps by a migration that has committed.
		if v := a.view(); v != nil && t.checks[v.shape] != nil && t.checks[v.shape].blocked {
			l.rerun(v)
		}
	}
}

// apply replaces a view's slices and publishes the difference. It returns false if only a re-run will do.
func (l *Leader) apply(w *work) bool {
	table := w.view.table
	if w.operands != nil {
		w.view.shape.router.set(w.view, w.operands)
	}
	for key, texts := range w.ranks {
		table.Rank(key, texts)
	}
	for key, slice := range w.slices {
		table.Replace(key.scope, key.key, slice.rows)
	}
	delta, ok := table.Commit()
	if !ok || delta.Size() > l.MaxDeltaBytes || table.Size() > l.Runner.Limits.ResultBytes {
		return false
	}
	l.upkeep.recomputes++
	if !delta.Empty() {
		for _, o := range w.view.outputs {
			l.publishDelta(o, delta)
		}
	}
	return true
}
