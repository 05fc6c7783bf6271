package refresh

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/rerun"
	"github.com/pgreactive/pgreactive/engine/result"
)

// auditShare is the part of the time that the audit may take.
const auditShare = 100

// auditor compares results with fresh runs, in the background. It finds the writes that skip triggers.
// A run shares the snapshot of a tick, so that any difference is a real one, and the views need not pause.
type auditor struct {
	running   bool
	notBefore time.Time
	// waiting is a run that needs the next tick's snapshot, and shared one that has it.
	waiting, shared *auditRun
}

type auditRun struct {
	views    []*view
	snapshot chan string
	imported chan struct{}
	// states holds each view's published result in that snapshot; no gen if it was not following changes.
	states chan []feed.State
}

// auditRound is how far the audit has got with a shape.
type auditRound struct {
	at time.Time
	// writes is the count of written rows at the last run, and began at the first of the round.
	writes, began int64
	left          []*view
	// runTime is what one view last took.
	runTime time.Duration
}

// startAudit picks the shape that has waited longest among those whose tables have been written.
func (l *Leader) startAudit(writes map[uint32]int64) {
	for _, s := range l.shapes {
		if s.key.Notify { // callers can come and go faster than the audit looks
			s.audit.left = slices.DeleteFunc(s.audit.left, func(v *view) bool { return len(v.outputs) == 0 })
		}
	}
	if !l.Audit || l.audit.running || time.Now().Before(l.audit.notBefore) {
		return
	}
	var chosen *shape
	var chosenWrites int64
	for _, s := range l.shapes {
		if !s.valid || l.polled(s) || s.runTime == 0 {
			continue
		}
		var written int64
		for _, input := range s.query.Inputs {
			written += writes[input.Table.OID]
		}
		// Where a write can skip the triggers, every result is looked at after it. Elsewhere the audit rests when writers do.
		due := written != s.audit.writes && !s.key.Notify
		if s.query.Skippable() {
			due = len(s.audit.left) > 0 || written != s.audit.began
		}
		if due && (chosen == nil || s.audit.at.Before(chosen.audit.at)) {
			chosen, chosenWrites = s, written
		}
	}
	if chosen == nil {
		return
	}
	round, count := &chosen.audit, 1
	if round.at, round.writes = time.Now(), chosenWrites; len(round.left) == 0 {
		round.began, round.left = chosenWrites, slices.Collect(maps.Values(chosen.views))
	}
	if round.runTime > 0 {
		count = min(max(int(time.Second/auditShare/round.runTime), 1), maxBatch)
	}
	if count = min(count, len(round.left)); count > 0 {
		l.runAudit(chosen, round.left[:count])
		round.left = round.left[count:]
	}
}

// auditSoon has a view that stores no rows looked at, so that a later look has something to compare with.
func (l *Leader) auditSoon(v *view) {
	if s := v.shape; l.Audit && s.key.Notify && s.query.Skippable() && !l.polled(s) {
		s.audit.left = append(s.audit.left, v)
	}
}

func (l *Leader) runAudit(s *shape, views []*view) {
	run := &auditRun{views: views, snapshot: make(chan string, 1), imported: make(chan struct{}), states: make(chan []feed.State, 1)}
	batch := &rerun.Batch{Query: s.query, Want: rerun.Rows}
	if s.key.Notify {
		batch.Want = rerun.Digest
	}
	for _, v := range views {
		batch.Runs = append(batch.Runs, &rerun.Run{Binding: v.binding})
	}
	l.audit.running = true
	l.spawn(func(ctx context.Context) {
		batch.Begin = func(conn *pgx.Conn) error {
			defer close(run.imported)
			l.post(func() {
				l.audit.waiting = run
				l.tickSoon()
			})
			select {
			case id := <-run.snapshot:
				return pg.Exec(ctx, conn, pg.BeginSnapshot, pg.Statement{SQL: "SET TRANSACTION SNAPSHOT " + pg.Literal(id), Once: true})
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		var wrong, missed []*view
		if err := l.Runner.Run(ctx, batch); err == nil {
			wrong, missed = run.compare(ctx, batch)
		} else if !errors.Is(err, rerun.ErrSchemaChanged) {
			missed = views
		}
		l.post(func() {
			l.audit.running, l.audit.notBefore = false, time.Now().Add(batch.Took*auditShare)
			s.audit.left, s.audit.runTime = append(s.audit.left, missed...), batch.Took/time.Duration(len(views))
			for _, v := range wrong {
				l.repair(v, batch.Query.Plan.Ambiguous)
			}
		})
	})
}

func (r *auditRun) compare(ctx context.Context, batch *rerun.Batch) (wrong, missed []*view) {
	var states []feed.State
	select {
	case states = <-r.states:
	case <-ctx.Done():
		return nil, nil
	}
	for i, run := range batch.Runs {
		if states[i].Gen == 0 {
			continue // it is being run anyway
		}
		if !run.Done {
			missed = append(missed, r.views[i])
			continue
		}
		if differs(r.views[i], states[i], run) {
			wrong = append(wrong, r.views[i])
		}
	}
	return wrong, missed
}

// audited is what the audit last saw of a view in notify mode. Only the audit's worker touches it.
type audited struct {
	at     feed.Position
	digest uint64
}

func differs(v *view, published feed.State, run *rerun.Run) bool {
	switch {
	case run.Failure != nil && run.Failure.SQLState == pg.QueryCanceled:
		return false
	case v.shape.key.Notify:
		changed := v.audited.at == published.Position && v.audited.digest != run.Digest
		if v.audited = (audited{published.Position, run.Digest}); changed {
			v.audited.at.Seq++ // the repair's own invalidation must not hide the next write
		}
		return changed
	case run.Failure != nil:
		return true
	}
	// Without sort keys, tied rows cannot be told from misplaced ones.
	delta := result.Diff(published.Rows(), run.Layout.Settle(run.Rows), run.Layout.Sort != nil)
	return !delta.Empty()
}

// repair does not count a result for which SQL leaves a choice, because the difference may be a tie.
func (l *Leader) repair(v *view, ambiguous bool) {
	if len(v.outputs) > 0 && !ambiguous {
		l.Metrics.auditRepairs.Inc()
		l.Logger.Warn("the audit found a write that no trigger saw, and is repairing the result", zap.String("query_id", v.outputs[0].subscriber.QueryID))
	}
	l.rerun(v)
}

// shareSnapshot gives the tick's snapshot to the run that waits for it.
func (a *auditor) shareSnapshot(ctx context.Context, conn *pgx.Conn) error {
	run := a.waiting
	if run == nil {
		return nil
	}
	a.waiting, a.shared = nil, run
	err := pg.Exec(ctx, conn, pg.Statement{SQL: "SELECT pg_export_snapshot()", Row: func(values [][]byte) error {
		run.snapshot <- string(values[0])
		return nil
	}})
	select {
	case <-run.imported:
	case <-time.After(tickLockTimeout): // the import will fail, and the audit tries again
	}
	return err
}

// shareState tells the run what was published in the snapshot that it shares.
func (a *auditor) shareState(published *feed.Feed) {
	if a.shared == nil {
		return
	}
	states := make([]feed.State, len(a.shared.views))
	for i, v := range a.shared.views {
		if v.live() {
			states[i], _ = published.State(v.outputs[0].Gen)
		}
	}
	a.shared.states <- states
	a.shared = nil
}
