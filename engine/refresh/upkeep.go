package refresh

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/store"
)

// LeaseInterval is how often a follower says that it is there, and which results it serves.
const LeaseInterval = 3 * time.Second

// upkeep is the state of what the leader does about once a second.
type upkeep struct {
	next, began time.Time
	// invalidations and recomputes are counted since the last heartbeat.
	invalidations, recomputes int64
	followerSeen              time.Time

	catalog catalogWatch
	cleaner cleaner
}

func (u *upkeep) begin(now time.Time, prunable int64) {
	// The last leader's followers have yet to announce themselves, and its log has yet to be deleted.
	u.next, u.began, u.followerSeen = now, now, now.Add(-LeaseInterval)
	u.cleaner = cleaner{untrimmed: 1, wrote: true, deleted: vacuumRows, marks: []mark{{event: prunable}}}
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
	usage := l.Feed.Usage(l.ResultLinger, grace, l.upkeep.began)
	for gen, since := range usage.Idle {
		if o := l.outputs[gen]; o != nil {
			l.emit(store.Event{Kind: store.Idle, Gen: gen, Seq: o.Seq, Since: since})
		}
	}
	for _, gen := range usage.Lapsed {
		if o := l.outputs[gen]; o != nil {
			l.dropOutput(o, string(feed.HistoryLost))
		}
	}
	for _, s := range usage.Expired {
		l.spawn(func(ctx context.Context) {
			if _, err := store.Undefine(ctx, l.Runner.Control, s.QueryID, s.Version); err != nil && ctx.Err() == nil {
				l.Logger.Warn("cannot remove an expired subscription", zap.String("query_id", s.QueryID), zap.Error(err))
			}
		})
	}
}
