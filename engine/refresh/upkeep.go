package refresh

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/store"
)

const (
	// LeaseInterval is how often a follower says that it is there, and which results it serves.
	LeaseInterval = 3 * time.Second
	// keepBytes cuts store.KeepEvents short.
	keepBytes = 256 << 20
	// vacuumRows is how many deleted rows are worth a VACUUM of our own.
	vacuumRows = 20_000
)

// upkeep is the state of what the leader does about once a second.
type upkeep struct {
	next, began time.Time
	// invalidations and recomputes are counted since the last heartbeat.
	invalidations, recomputes int64
	followerSeen              time.Time

	catalog catalogWatch

	// cleaning is true while a clean-up runs.
	cleaning  bool
	untrimmed int
	// wrote is true if any of the untrimmed rows is a change.
	wrote   bool
	trimmed pg.Snapshot
	// marks remember how far the events had got at earlier times.
	marks     []mark
	pruned    int64
	deleted   int64
	orphansAt time.Time
}

type mark struct {
	at           time.Time
	event, bytes int64
}

func (u *upkeep) begin(now time.Time, prunable int64) {
	// The last leader's followers have yet to announce themselves, and its log has yet to be deleted.
	u.next, u.began, u.followerSeen = now, now, now.Add(-2*LeaseInterval)
	u.untrimmed, u.wrote, u.deleted, u.marks = 1, true, vacuumRows, []mark{{event: prunable}}
}

func (u *upkeep) hasFollowers() bool { return time.Since(u.followerSeen) < 3*LeaseInterval }

func (l *Leader) keepUp(ctx context.Context) error {
	now := time.Now()
	l.upkeep.next = now.Add(min(l.PollInterval, time.Second))
	if err := l.beginCapturing(ctx); err != nil {
		return err
	}
	for _, gen := range l.Feed.Heavy() {
		if o := l.outputs[gen]; o != nil && len(l.outbox.events) < 500 {
			l.checkpoint(o)
		}
	}
	l.expire()
	asOf := l.reportLag(minTime(l.readAt, l.upkeep.catalog.checkedAt))
	if err := l.flush(ctx); err != nil {
		return err
	}
	l.Feed.SetAsOf(asOf)
	unread, err := store.Beat(ctx, l.conn, l.cursor, store.Heartbeat{
		Lag: time.Since(l.Feed.AsOf()), LastEvent: l.outbox.lastEvent, Invalidations: l.upkeep.invalidations, Recomputes: l.upkeep.recomputes,
	})
	if l.upkeep.invalidations, l.upkeep.recomputes = 0, 0; unread { // its ring may have been lost
		l.tickSoon()
	} else {
		l.readAt = now
	}
	l.watchCatalog()
	l.cleanUp(now)
	return err
}

func minTime(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// beginCapturing ends the polling that goes on while writers from before the takeover are still open.
func (l *Leader) beginCapturing(ctx context.Context) (err error) {
	if l.capturing {
		return nil
	}
	if l.capturing, err = l.takeover.Try(ctx, l.conn); l.capturing {
		for _, s := range l.shapes {
			for _, v := range s.views {
				l.rerun(v)
			}
		}
	}
	return err
}

// expire drops the results and subscriptions that nobody uses.
func (l *Leader) expire() {
	var grace time.Duration
	if l.upkeep.hasFollowers() {
		grace = LeaseInterval + time.Second
	}
	gens, expired := l.Feed.Unused(l.ResultLinger, grace, l.upkeep.began)
	for _, gen := range gens {
		if o := l.outputs[gen]; o != nil {
			l.dropOutput(o, string(feed.HistoryLost))
		}
	}
	for _, s := range expired {
		l.spawn(func(ctx context.Context) {
			if _, err := store.Undefine(ctx, l.Runner.Control, s.QueryID, s.Version); err != nil && ctx.Err() == nil {
				l.Logger.Warn("cannot remove an expired subscription", zap.String("query_id", s.QueryID), zap.Error(err))
			}
		})
	}
}

// cleanUp deletes the changes that have been read, and the events that nobody needs.
func (l *Leader) cleanUp(now time.Time) {
	u := &l.upkeep
	if last := len(u.marks) - 1; (last < 0 && l.outbox.lastEvent > u.pruned) || (last >= 0 && u.marks[last].event < l.outbox.lastEvent) {
		u.marks = append(u.marks, mark{now, l.outbox.lastEvent, l.outbox.bytes})
	}
	if u.cleaning {
		return
	}
	var statements []pg.Statement
	cursor, horizon, rows := l.cursor, u.pruned, int64(u.untrimmed)
	// A follower's lease alone is not worth a statement.
	if trim := u.untrimmed > 20 || (u.untrimmed > 0 && u.wrote); trim {
		statements, u.untrimmed, u.wrote = append(statements, capture.Trim(u.trimmed, cursor)), 0, false
	} else {
		cursor, rows = u.trimmed, 0
	}
	for len(u.marks) > 0 && (now.Sub(u.marks[0].at) > store.KeepEvents || l.outbox.bytes-u.marks[0].bytes > keepBytes) {
		horizon, u.marks = u.marks[0].event, u.marks[1:]
	}
	if horizon > u.pruned {
		statements, rows = append(statements, store.Prune(u.pruned, horizon)), rows+min(horizon-u.pruned, vacuumRows)
	}
	if now.Sub(u.orphansAt) > 5*time.Minute {
		statements, u.orphansAt = append(statements, store.PruneOrphans), now
	}
	if len(statements) == 0 {
		return
	}
	vacuum := u.deleted+rows > vacuumRows
	u.cleaning = true
	l.spawn(func(ctx context.Context) {
		err := pg.ExecOn(ctx, l.Runner.Control, statements...)
		if err == nil && vacuum {
			_ = pg.ExecOn(ctx, l.Runner.Control, store.Vacuum) // autovacuum is the fallback
		}
		l.post(func() {
			if u.cleaning = false; err != nil {
				l.Logger.Warn("cannot clean up the pgr schema", zap.Error(err))
				u.untrimmed, u.wrote = u.untrimmed+1, true
				return
			}
			if u.trimmed, u.pruned, u.deleted = cursor, horizon, u.deleted+rows; vacuum {
				u.deleted = 0
			}
		})
	})
}
